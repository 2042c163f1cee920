import js from "@eslint/js";
import globals from "globals";

const asText = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "What people type must stay text." }));

export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.browser }, rules: { "no-restricted-properties": ["error", ...asText] } },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
];
