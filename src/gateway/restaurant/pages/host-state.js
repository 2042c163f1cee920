// What the stand knows of its restaurant. One page shows one restaurant, and switching loads the page again, so an
// answer about another restaurant can never arrive.

import { follow } from "./api.js";

export const state = {
  id: "",
  /** Where the restaurant's routes begin. */
  path: "",
  holder: /** @type {KeyHolder} */ ({}),
  chain: /** @type {ChainMember[]} */ ([]),
  /** Nothing is drawn before the stream has filled this in. */
  stand: /** @type {StandView} */ ({}),
  /** `line`, `floor`, `bookings` or `diary`. */
  view: "line",
  /** The day that the diary is open at, or "" while it is shut. */
  date: "",
  /** The diary of that very day, or null until it has come. */
  diary: /** @type {DiaryDay | null} */ (null),
  diaryFault: "",
  /** What the host did last, and how to take it back. */
  lastAction: /** @type {{words: string, at: number, undo?: () => unknown} | null} */ (null),
};

let draw = () => {};

/** @param {() => void} drawAll */
export function drawWith(drawAll) {
  draw = drawAll;
}

export function redraw() {
  draw();
}

let stopDiary = () => {};

/**
 * @param {string} view
 * @param {string} date The day to open the diary at.
 */
export function goTo(view, date = state.date || state.stand.today) {
  state.view = view;
  const wanted = view === "diary" ? date : "";
  if (wanted !== state.date) {
    // The last day's bookings go at once, since they must not be seen under the new date while that loads.
    stopDiary();
    Object.assign(state, { date: wanted, diary: null, diaryFault: "" });
    if (wanted) stopDiary = followDiary(wanted);
  }
  redraw();
}

/** @param {string} date */
function followDiary(date) {
  const onDiary = (/** @type {DiaryDay} */ diary) => {
    state.diary = diary;
    redraw();
  };
  const onEnd = (/** @type {Problem} */ problem) => {
    Object.assign(state, { diary: null, diaryFault: problem.detail });
    redraw();
  };
  return follow(`${state.path}/diary?date=${date}`, onDiary, onEnd);
}

/** Lists each seated party once, though it may have several tables. */
export function seatedParties() {
  const parties = state.stand.floor.flatMap(({ party }) => (party?.stage === "seated" ? [party] : []));
  return [...new Map(parties.map((party) => [party.party_id, party])).values()];
}

export function knownParties() {
  const { line, reservations } = state.stand;
  const inDiary = state.diary?.reservations ?? [];
  return [...line.notified, ...line.waiting, ...seatedParties(), ...reservations, ...line.left, ...inDiary];
}

/**
 * Finds a party as it is now. Its stamp tells it from another with the same id, but changes with its phone.
 * @param {{party_id: string, link_stamp?: number}} party
 */
export function findParty({ party_id, link_stamp }) {
  const namesakes = knownParties().filter((other) => other.party_id === party_id);
  return namesakes.find((other) => other.link_stamp === link_stamp) ?? namesakes.at(0);
}

/**
 * Lists the single tables that a party has or is booked at.
 * @param {StaffParty} party
 */
export function tablesOf(party) {
  return party.table_ids ?? (party.table_id ? [party.table_id] : []);
}
