// A stay at a hotel: its dates, its rooms, and their numbers once the guest has checked in.

import { h, loadStyles } from "./dom.js";
import { ownStays, roomsAddress, stayTerms, stayWords, trail, zoneNote } from "./hotel-parts.js";
import { followPurchase } from "./purchase.js";
import { feature, money } from "./words.js";

const HEADINGS = { expected: "", in_house: "You are checked in", left: "You have checked out", no_show: "The hotel has marked you as not arrived" };

/** @param {Stay} stay */
function details(stay) {
  const line = (/** @type {StayRooms} */ { room_type, quantity, prices }) => {
    const price = prices.reduce((sum, night) => sum + night, 0);
    return h("li", {}, h("span.places", {}, `${quantity} × ${feature(room_type)}`), !stay.is_synced && h("span", {}, price ? money(price, stay) : "Free"));
  };
  return h(`div.ticket.${stay.state}`, { "data-key": "stay" },
    h("h2", {}, stay.hotel.name),
    h("p", {}, stayWords(stay)),
    h("ul.bill", {}, stay.rooms.map(line)),
    zoneNote(stay.hotel));
}

/** @param {Stay} stay */
function roomNumbers({ state, presence, rooms }) {
  const numbers = rooms.flatMap(({ room_ids }) => room_ids);
  return state === "confirmed" && presence === "in_house"
    && h("p.room-numbers", { "data-key": "numbers" }, `Your room${numbers.length > 1 ? "s" : ""}: `, h("strong", {}, numbers.join(", ")));
}

await loadStyles("hotel.css");
followPurchase(/** @type {import("./purchase.js").Goods<Stay>} */ ({
  own: ownStays,
  words: {
    seller: "hotel",
    counter: "the hotel's desk",
    places: "rooms",
    bought: "rooms",
    confirmed: "Your stay is booked",
    claim: "Confirm my stay",
    showCode: "Show this at the desk.",
    list: "Your stays",
  },
  listAddress: "/hotels",
  trail,
  details,
  notice: roomNumbers,
  heading: ({ state, presence }) => state === "confirmed" && HEADINGS[presence],
  terms: (stay) => (stay.presence === "expected" ? `${stayTerms(stay)} To change it, ask the hotel.` : "For any change, please ask the hotel."),
  isSoldElsewhere: (stay) => stay.is_synced,
  again: (stay) => h("a.row", { href: roomsAddress(stay.hotel, stay.check_in < stay.hotel.today ? undefined : stay) }, "Choose rooms again"),
}));
