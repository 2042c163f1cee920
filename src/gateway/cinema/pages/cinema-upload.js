// Reads a schedule from a spreadsheet, and shows it before anything changes.

import { upload } from "./api.js";
import { compare, plannedList, schedule } from "./cinema-planned.js";
import { contentOf, eventForm, faultWords, filePicker, pathOf } from "./cinema-requests.js";
import { button, closeSheet, form, h, openSheet, show } from "./dom.js";
import { entry, menu } from "./office-fields.js";
import { counted, sentence } from "./words.js";

const EXAMPLE = "The file needs a row for each show, under headers such as Film, Screen, Date, Time, Minutes and Price.";
/** The importer asks for each of these by the name of its option on the command line. */
const QUESTIONS = [
  { parameter: "sheet", option: "--sheet", label: "Name of the sheet with the shows" },
  { parameter: "encoding", option: "--encoding", label: "Encoding, such as windows-1252" },
  { parameter: "year", option: "--year", label: "Year of the dates" },
  {
    parameter: "date_format", option: "--date-format", label: "Order of the dates",
    options: [["%d/%m/%Y", "Day, month, year"], ["%m/%d/%Y", "Month, day, year"]],
  },
  { parameter: "clock", option: "--clock", label: "A time such as 7:30 is", options: [["pm", "In the evening"], ["24h", "In the morning"]] },
];

/**
 * Leaves out the advice that is for the command line.
 * @param {string} words
 */
function forPeople(words) {
  return sentence(words.replace(/^the file: /i, "").replace(/;[^;]*--.*/, "").replace("base_price", "the price").replace("screen_id", "the screen").replace(/\.?$/, "."));
}

/**
 * @param {NamedCinema} cinema
 * @param {(planned: PlannedShow[]) => void} onSent
 */
export function uploadButton(cinema, onSent) {
  const picker = filePicker(".csv,.tsv,.txt,.xlsx,.xlsm,.xls,.xlsb,.ods", (file) => new Upload(cinema, file, onSent, () => picker.click()).read());
  return [button("Upload a spreadsheet…", () => picker.click()), picker];
}

class Upload {
  answers = /** @type {Record<string, string>} */ ({});

  /**
   * @param {NamedCinema} cinema
   * @param {File} file
   * @param {(planned: PlannedShow[]) => void} onSent
   * @param {() => void} chooseAnother
   */
  constructor(cinema, file, onSent, chooseAnother) {
    this.cinema = cinema;
    this.file = file;
    this.onSent = onSent;
    this.another = button("Choose another file", chooseAnother);
    this.sheet = openSheet(file.name);
  }

  /** @param {Child[]} children */
  put(...children) {
    const content = h("div", { tabindex: -1 }, children);
    this.sheet.replaceChildren(content);
    content.focus();
  }

  async read() {
    this.put(h("p.empty", { role: "status" }, "Reading…"));
    try {
      /** @type {{rows: {line: number, show?: NewShow, error?: string}[], notes: string[]}} */
      const { rows, notes } = await upload(pathOf(this.cinema, `schedules?${new URLSearchParams(this.answers)}`), await contentOf(this.file));
      /** @type {PlannedShow[]} */
      const planned = rows.map(({ line, show: it, error }) => ({ line, show: it, state: error ? "refused" : "ready", words: error ? forPeople(error) : "New" }));
      await compare(this.cinema, planned);
      const said = [...notes, ...rows.map((row) => row.error)].join("\n");
      this.list(planned, [notes.map((note) => h("p.note", {}, forPeople(note))), this.questions(said)]);
    } catch (fault) {
      const words = faultWords(fault);
      this.put(
        h("p.alert", { role: "alert" }, `This file has not been read. ${forPeople(words)}`), this.questions(words), h("p.note", {}, EXAMPLE),
        h("div.actions", {}, this.another, button("Try again", () => this.read())));
    }
  }

  /**
   * Asks what the importer has asked for, and lets earlier answers be changed.
   * @param {string} said
   */
  questions(said) {
    const open = QUESTIONS.filter(({ option, parameter }) => said.includes(option) || this.answers[parameter]);
    const fields = open.map(({ parameter, label, options }) =>
      (options ? menu(label, options, this.answers[parameter]) : entry(label, { value: this.answers[parameter] })));
    const again = () => {
      const typed = fields.map((it, place) => [open[place].parameter, ("select" in it ? it.select : it.input).value.trim()]);
      this.answers = Object.fromEntries(typed.filter(([, value]) => value));
      return this.read();
    };
    return open.length > 0 && form(again, h("div.toolbar", {}, fields.map((it) => it.label), h("button", {}, "Read it again")));
  }

  /**
   * @param {PlannedShow[]} planned
   * @param {Child} [about] How the file was read.
   */
  list(planned, about) {
    const ready = planned.filter((row) => row.state === "ready").length;
    const table = h("div", {}, plannedList(this.cinema, planned));
    const send = async () => {
      try {
        await schedule(this.cinema, planned);
        this.list(planned);
      } finally {
        // Some batches may have gone through before one failed.
        show(table, plannedList(this.cinema, planned));
        this.onSent(planned);
      }
    };
    const advice = planned.some((row) => row.state === "refused")
      && h("p.note", {}, "Correct the rows with a problem, and upload the whole sheet again. No show is added twice.");
    this.put(about, eventForm(this.cinema, send, [table, advice], this.another,
      ready > 0 ? h("button.primary", {}, `Schedule ${counted(ready, "show")}`) : button("Done", closeSheet, "primary")));
  }
}
