// Where a restaurant is: its time zone, and the country of its guests' phone numbers.

import { h, show } from "./dom.js";
import { menu, tick } from "./office-fields.js";

/** Browsers list these zones under names that their cities have given up. */
const RENAMED = /** @type {Record<string, string>} */ ({
  "Asia/Calcutta": "Asia/Kolkata", "Asia/Katmandu": "Asia/Kathmandu", "Asia/Rangoon": "Asia/Yangon",
  "Asia/Saigon": "Asia/Ho_Chi_Minh", "Europe/Kiev": "Europe/Kyiv", "America/Godthab": "America/Nuuk",
});
/** These codes have names, but no phone numbers of their own. */
const NOT_COUNTRIES = "AQ BV CP CQ DG EA EU EZ GS HM IC PN QO TF UM UN XA XB ZZ".split(" ");
const countryNames = new Intl.DisplayNames(["en"], { type: "region", fallback: "none" });

/** @param {string} zone */
function presentName(zone) {
  return RENAMED[zone] ?? zone;
}

function countries() {
  const letters = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
  const codes = letters.flatMap((first) => letters.map((second) => first + second));
  return codes.filter((code) => countryNames.of(code) && new Intl.Locale(`und-${code}`).region === code && !NOT_COUNTRIES.includes(code));
}

/**
 * Not every browser knows a country's zones.
 * @param {string} zone
 */
function countryOf(zone) {
  return countries().find((code) => {
    const locale = /** @type {{getTimeZones?: () => string[], timeZones?: string[]}} */ (new Intl.Locale(`und-${code}`));
    return (locale.getTimeZones?.() ?? locale.timeZones)?.map(presentName).includes(zone);
  });
}

/** A device that is set to UTC says nothing of where it is. The zone is a better guide to the country than the language is. */
function suggestion() {
  const own = presentName(Intl.DateTimeFormat().resolvedOptions().timeZone ?? "");
  const timezone = own.includes("/") && !own.startsWith("Etc/") ? own : undefined;
  const spokenIn = countries().find((code) => navigator.language.toUpperCase().endsWith(`-${code}`));
  return { timezone, phone_region: (timezone && countryOf(timezone)) ?? spokenIn };
}

/** @param {string} timeZone */
function timeThere(timeZone) {
  try {
    return `It is ${new Date().toLocaleString([], { timeZone, weekday: "long", hour: "numeric", minute: "2-digit" })} there now.`;
  } catch {
    // The gateway may know a zone that this browser does not.
    return "";
  }
}

/** @type {Topic} */
export const place = {
  title: "Time zone and country",
  pick: ({ timezone, phone_region }) => ({ timezone, phone_region }),
  describe: ({ timezone = "no time zone", phone_region }) => `${timezone}, ${(phone_region && countryNames.of(phone_region)) ?? "no country"}`,
  edit(settings, { isNew }) {
    const first = isNew ? suggestion() : settings;
    const zones = Intl.supportedValuesOf("timeZone").map(presentName).filter((zone) => zone.includes("/") && !zone.startsWith("Etc/"));
    // With the city first, typing its name finds it.
    const cityFirst = (/** @type {string} */ zone) => [zone, `${zone.split("/").at(-1)} (${zone.split("/")[0]})`.replaceAll("_", " ")];
    const sorted = (/** @type {string[][]} */ options) => options.sort((one, other) => one[1].localeCompare(other[1]));
    const zone = menu("Time zone", sorted(zones.map(cityFirst)), first.timezone, true);
    const named = countries().map((code) => [code, String(countryNames.of(code))]);
    const country = menu("Country of phone numbers", sorted(named), first.phone_region, isNew);
    const confirmed = tick("The time zone and the country are right", false);
    confirmed.input.required = true;

    let isCountryChosen = !isNew;
    country.select.oninput = () => (isCountryChosen = true);
    zone.select.oninput = () => {
      if (!isCountryChosen) country.select.value = countryOf(zone.select.value) ?? country.select.value;
      confirmed.input.checked = false;
    };
    const clockNote = h("p.note", { role: "status" });
    return {
      fields: [
        h("div.pair", {},
          h("div", {}, zone.label, clockNote),
          h("div", {}, country.label, h("p.note", {}, "A number with no + is read as one of this country."))),
        isNew && confirmed.label,
      ],
      read: () => ({ timezone: zone.select.value || undefined, phone_region: country.select.value || undefined }),
      refresh: () => show(clockNote, zone.select.value ? timeThere(zone.select.value) : "Choose a city that keeps the restaurant's time."),
    };
  },
};
