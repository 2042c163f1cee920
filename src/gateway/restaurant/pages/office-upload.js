// Reads a floor from a spreadsheet, and shows it before anything changes.

import { Refusal, upload } from "./api.js";
import { button, closeSheet, form, h, openSheet } from "./dom.js";
import { faultWords } from "./host-sign-in.js";
import { entry, menu } from "./office-fields.js";
import { floorWords, traitWords, withFile } from "./office-plan.js";
import { sentence } from "./words.js";

const EXAMPLE = "The file needs a row for each table, under the headers Table and Seats. It may also have Area, Joinable, X and Y.";
/** The gateway takes no more. It hangs up on a larger file, which can look like a lost connection. */
const MOST_BYTES = 1 << 20;
const ENCODINGS = [
  ["windows-1252", "Western European"], ["windows-1250", "Central European"], ["windows-1251", "Cyrillic"], ["windows-1253", "Greek"],
  ["windows-1254", "Turkish"], ["windows-1255", "Hebrew"], ["windows-1256", "Arabic"], ["shift_jis", "Japanese"], ["euc-kr", "Korean"],
  ["gb18030", "Simplified Chinese"], ["big5", "Traditional Chinese"], ["macintosh", "Western European, from a Mac"], ["utf-16le", "UTF-16"],
];
/** The importer asks for each of these by the name of its option on the command line. */
const QUESTIONS = [
  { parameter: "sheet", option: "--sheet", label: "Sheet with the tables", why: "The file has several sheets." },
  { parameter: "encoding", option: "--encoding", label: "Alphabet of the file", why: "The file does not say which alphabet it is written in." },
  { parameter: "table_column", option: "--column table_id=", label: "Column with the tables' names", why: "It is not clear which column names the tables." },
  { parameter: "capacity_column", option: "--column capacity=", label: "Column with the seats", why: "It is not clear which column has the seats." },
];

/**
 * @param {() => string} restaurantId
 * @param {() => Floor} present
 * @param {(floor: Floor) => void} use
 */
export function uploadButton(restaurantId, present, use) {
  const picker = /** @type {HTMLInputElement} */ (h("input", { type: "file", hidden: true, accept: ".csv,.tsv,.txt,.xlsx,.xlsm,.xls,.xlsb,.ods" }));
  picker.onchange = () => {
    const file = picker.files?.[0];
    if (file) new Upload(file, restaurantId(), present(), use, () => picker.click()).read({});
    // The same file can then be chosen again, once it has been corrected.
    picker.value = "";
  };
  return [button("Upload a spreadsheet…", () => picker.click()), picker];
}

/** @param {string} words */
function problem(words) {
  return h("p.alert", { role: "alert" }, words);
}

/**
 * The sheet's title names the file already.
 * @param {string} words
 */
function withoutSubject(words) {
  return words.replace(/^the file: /, "");
}

class Upload {
  /**
   * @param {File} file
   * @param {string} restaurant
   * @param {Floor} present
   * @param {(floor: Floor) => void} use
   * @param {() => void} chooseAnother
   */
  constructor(file, restaurant, present, use, chooseAnother) {
    this.file = file;
    this.restaurant = restaurant;
    this.present = present;
    this.use = use;
    this.another = button("Choose another file", chooseAnother);
    this.sheet = openSheet(file.name);
  }

  /** @param {Child[]} children */
  put(...children) {
    this.sheet.replaceChildren(h("div", { tabindex: -1 }, children));
    /** @type {HTMLElement} */ (this.sheet.firstElementChild).focus();
  }

  /** @param {Record<string, string>} answers */
  async read(answers) {
    if (this.file.size > MOST_BYTES) return this.refuse("it is over 1 MB. Save the sheet of tables as a file of its own", answers);
    this.put(h("p.empty", { role: "status" }, "Reading…"));
    try {
      const query = new URLSearchParams({ restaurant: this.restaurant, ...answers });
      this.preview(await upload(`/v1/floor-plans?${query}`, await this.file.arrayBuffer()), answers);
    } catch (fault) {
      this.explain(/** @type {Error} */ (fault), answers);
    }
  }

  /** @param {Record<string, string>} answers */
  startAgain(answers) {
    return Object.keys(answers).length > 0 && button("Answer again", () => this.read({}));
  }

  /**
   * @param {string} reason
   * @param {Record<string, string>} answers
   */
  refuse(reason, answers) {
    this.put(
      problem(`This file cannot be used. ${sentence(reason)}.`), h("p.note", {}, EXAMPLE),
      h("div.actions", {}, this.startAgain(answers), this.another));
  }

  /**
   * @param {Error} fault
   * @param {Record<string, string>} answers
   */
  explain(fault, answers) {
    if (!(fault instanceof Refusal) || fault.problem.status === 401) {
      return this.put(problem(faultWords(fault)), h("div.actions", {}, this.another, button("Try again", () => this.read(answers), "primary")));
    }
    const detail = withoutSubject(fault.problem.detail);
    const question = QUESTIONS.find(({ option }) => detail.includes(option));
    if (!question) {
      const reason = detail.replace(/; --column .*/, "").replace("table_id", "the table's name").replace("capacity", "the number of seats");
      return this.refuse(reason, answers);
    }
    // The importer quotes the names that there are, and of a long list only the first.
    const names = [...detail.matchAll(/"((?:[^"\\]|\\.)+)"/g)].map(([, name]) => name.replace(/\\(["\\])/g, "$1"));
    const options = question.parameter === "encoding" ? ENCODINGS : [...new Set(names)].map((name) => [name, name]);
    const isListed = options.length > 0 && !/" and \d+ more/.test(detail) && !names.includes(answers[question.parameter]);
    const asked = isListed ? menu(question.label, options, "", true) : entry(question.label, { required: true });
    const answer = () => this.read({ ...answers, [question.parameter]: ("select" in asked ? asked.select : asked.input).value });
    this.put(form(answer,
      problem(question.why), asked.label, h("p.note", {}, EXAMPLE),
      h("div.actions", {}, this.startAgain(answers), this.another, h("button.primary", {}, "Read the file"))));
  }

  /**
   * @param {FloorPreview} file
   * @param {Record<string, string>} answers
   */
  preview(file, answers) {
    const next = withFile(this.present, file);
    const before = new Map(this.present.tables.map((table) => [table.id, table.capacity]));
    const gone = [...before.keys()].filter((id) => !next.tables.some((table) => table.id === id));
    const row = (/** @type {PlanTable} */ { id, capacity }) => {
      const change = before.size > 0 && before.get(id) !== capacity && (before.has(id) ? ` (was ${before.get(id)})` : " (new)");
      return h("tr", {}, h("th", { scope: "row" }, h("bdi", {}, id)), h("td", {}, String(capacity), change), h("td", {}, traitWords(next, id)));
    };
    const use = () => {
      closeSheet();
      this.use(next);
    };
    this.put(
      h("p.lead", {}, floorWords(next.tables)),
      gone.length > 0 && h("p.alert", {}, `These tables are not in the file, and will be removed: ${gone.join(", ")}.`),
      file.notes.map((note) => h("p.note", {}, `${sentence(withoutSubject(note))}.`)),
      h("div.preview", { role: "group", "aria-label": "Tables in the file", tabindex: 0 }, h("table", {},
        h("thead", {}, h("tr", {}, ["Table", "Seats", "Details"].map((title) => h("th", { scope: "col" }, title)))),
        h("tbody", {}, next.tables.map(row)))),
      h("p.note", {}, "Nothing changes for guests until you save."),
      h("div.actions", {}, this.startAgain(answers), button("Cancel", closeSheet), button("Use this floor", use, "primary")));
  }
}
