// Chromium, and the gateway that a Rust test has started. SCREENSHOTS names a directory to keep pictures in.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import axe from "axe-core";
import { chromium } from "playwright-core";

export const { GATEWAY_URL: url, GATEWAY_KEY: key, GATEWAY_HOST_KEY: hostKey } = process.env;
export const TABLET = { width: 1180, height: 820 };
export const PHONE = { width: 390, height: 844 };

const browser = await chromium.launch({ executablePath: execFileSync("which", ["chromium"]).toString().trim() });
const faults = [];

/** A device of its own. A script error, a dialog or a request to anywhere else fails the test. */
export async function device(viewport) {
  const context = await browser.newContext({ viewport, hasTouch: true, locale: "en-GB", baseURL: url });
  await context.route((address) => address.origin !== url, (route) => faults.push(`fetched ${route.request().url()}`) && route.abort());
  const page = await context.newPage();
  page.setDefaultTimeout(90000);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`ran ${dialog.message()}`));
  page.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
  return page;
}

export async function send(event, sendersKey = key) {
  const reply = await fetch(`${url}/v1/events`, { method: "POST", headers: { Authorization: `Bearer ${sendersKey}` }, body: JSON.stringify(event) });
  assert.ok(reply.ok, await reply.text());
}

export function tap(place, name) {
  return place.getByRole("button", { name, exact: typeof name === "string" }).tap();
}

export function sees(place, words) {
  return place.getByText(words).filter({ visible: true }).first().waitFor();
}

export async function picture(page, name) {
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is wider than its screen`);
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
}

/** Fails if axe-core finds anything serious or critical in what the page shows now. */
export async function accessible(page, name) {
  // The pages' policy allows no script tag from elsewhere, so the source is evaluated instead.
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
  const found = violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`));
  assert.deepEqual(found, [], `${name} is not accessible:\n${found.join("\n")}`);
}

export async function finish() {
  await browser.close();
  assert.deepEqual(faults, []);
}
