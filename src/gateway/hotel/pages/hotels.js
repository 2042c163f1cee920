// Lists the hotels and this browser's stays, and opens the rooms of one hotel.

import { h, loadStyles, page, show } from "./dom.js";
import { ownStays, roomsAddress, stayWords } from "./hotel-parts.js";
import { RoomsForm } from "./hotel-rooms.js";
import { ownLinks, query, readList } from "./purchase-parts.js";

const [hotels] = /** @type {[Hotel[], unknown]} */ (await Promise.all([readList("/v1/hotels"), loadStyles("hotel.css")]));
const chosen = hotels.find(({ hotel_id }) => hotel_id === query.hotel);

function drawList() {
  const stays = ownLinks(ownStays, "/s", "Booked", (stay) => [h("span.name", {}, stay.hotel.name), h("span.note", {}, stayWords(stay))]);
  show(page, h("section.card", {},
    h("h1", {}, "Choose a hotel"),
    query.hotel && h("p.alert", {}, "The hotel that this link is for is not listed."),
    hotels.length === 0 && h("p.empty", {}, "No hotel has rooms on sale."),
    hotels.map((hotel) => h("a.row", { href: roomsAddress(hotel), "data-key": hotel.hotel_id },
      h("span.who", {}, h("span.name", {}, hotel.name), h("span.note", {}, hotel.city)), "›")),
    stays.length > 0 && [h("h2.later", {}, "Your stays"), stays]));
}

if (chosen) {
  new RoomsForm(chosen).open();
} else {
  document.title = "Hotels";
  hotels.sort((one, other) => one.city.localeCompare(other.city) || one.name.localeCompare(other.name));
  drawList();
  await ownStays.refresh();
  drawList();
}
