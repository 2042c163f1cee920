// Starts the back office. Each of its pages has an address and is loaded anew, so Back and reload need no help.

import { button, h, loadStyles, message, notify, page } from "./dom.js";
import { OFFICE, chainLinks, faultWords, mayManage, missingVenues, signIn, signOutOfOffice } from "./host-sign-in.js";
import { showDoor } from "./office-door.js";
import { addressOf, guardLinks, leave } from "./office-leaving.js";
import { freeVenues, showSetUp } from "./office-setup.js";

/** @typedef {Record<string, {label?: string, show: (place: HTMLElement, office: Office, id: string) => unknown}>} Pages */

/** @type {Pages} */
const CHAIN_PAGES = {
  restaurants: { label: "Restaurants", show: showRestaurants },
  reports: { label: "Reports", show: async (place, office) => (await import("./office-reports.js")).showReports(place, office) },
  guests: { label: "Guests", show: async (place, office) => (await import("./office-guests.js")).showGuests(place, office) },
  new: { show: showSetUp },
};
/** @type {Pages} */
const RESTAURANT_PAGES = {
  setup: { label: "Set-up", show: showSetUp },
  door: { label: "Door and links", show: showDoor },
  compare: { label: "Compare seating", show: async (place, office, id) => (await import("./office-compare.js")).showComparison(place, office, id) },
};

/**
 * @param {HTMLElement} place
 * @param {Office} office
 */
function showRestaurants(place, office) {
  const isEmpty = office.restaurants.length === 0;
  const mayAdd = freeVenues(office)?.length !== 0;
  const welcome = "This chain has no restaurant yet. Give one a name, its hours and its tables, and guests can join its line and book.";
  place.append(h("section.card.narrow", {},
    h("h1", {}, isEmpty ? "Welcome" : "Restaurants"),
    isEmpty && h("p", {}, missingVenues(office.holder) ?? welcome),
    chainLinks(office.restaurants),
    mayAdd && h("a.row.primary.add", { href: addressOf("new") }, "Set up a restaurant")));
}

/**
 * @param {Pages} pages
 * @param {string} current
 * @param {string} [restaurantId]
 */
function links(pages, current, restaurantId) {
  return Object.entries(pages).map(([name, { label }]) =>
    label && h("a", { href: addressOf(name, restaurantId), "aria-current": name === current && "page" }, label));
}

/**
 * @param {OfficeRestaurant} restaurant
 * @param {string} current
 */
function restaurantBar({ id, name }, current) {
  return h("div.restaurant-bar", {},
    h("p.restaurant-name", {}, h("bdi", { id: "restaurant-name" }, name)),
    h("nav.menu", { "aria-label": "This restaurant" },
      links(RESTAURANT_PAGES, current, id),
      h("a", { href: `/host?${new URLSearchParams({ restaurant: id })}` }, "Host stand")));
}

/** @param {Office} office */
async function route(office) {
  const query = new URLSearchParams(location.search);
  const chainPages = mayManage(office.holder) ? CHAIN_PAGES : { reports: CHAIN_PAGES.reports };
  const asked = query.get("page") ?? "";
  // A report may have a restaurant among its filters, and is still a page of the chain.
  const id = mayManage(office.holder) && !Object.hasOwn(chainPages, asked) ? query.get("restaurant") ?? "" : "";
  const pages = id ? RESTAURANT_PAGES : chainPages;
  const name = Object.hasOwn(pages, asked) ? asked : Object.keys(pages)[0];
  const restaurant = office.restaurants.find((it) => it.id === id);
  const place = h("div.place");

  document.title = [pages[name].label ?? "New restaurant", restaurant?.name, "Back office"].filter(Boolean).join(" · ");
  page.className = "desk";
  page.replaceChildren(
    h("header.masthead", {},
      h("p.chain", {}, h("bdi", {}, office.holder.chain)),
      h("nav.menu", { "aria-label": "Back office" }, links(chainPages, id || name === "new" ? "restaurants" : name)),
      h("p.holder", {}, h("bdi", {}, office.holder.name), button("Sign out", () => leave(signOutOfOffice), "plain"))),
    ...(restaurant ? [restaurantBar(restaurant, name)] : []),
    place);
  if (id && !restaurant) {
    return place.append(message("This key reaches no such restaurant", h("a", { href: "/office" }, "Choose a restaurant")));
  }
  try {
    await pages[name].show(place, office, id);
  } catch (fault) {
    const retry = button("Try again", () => location.reload());
    place.replaceChildren(message("This page could not be loaded", faultWords(fault), retry));
  }
}

document.title = "Back office";
await loadStyles("office.css");
const { key, holder, chain } = await signIn(OFFICE);
notify("");
guardLinks();
// A page that Back brings out of the browser's memory could be of a key that has signed out since.
addEventListener("pageshow", (event) => event.persisted && location.reload());
await route({ key, holder, restaurants: chain.map(({ id, name, timezone }) => ({ id, name: name ?? id, timezone })) });
