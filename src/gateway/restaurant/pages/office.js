// Starts the back office.

import { get } from "./api.js";
import { h, page, show } from "./dom.js";
import { signIn } from "./host-sign-in.js";

await signIn();
const place = h("div");
show(page, place);
const office = { key: localStorage.getItem("key"), holder: await get("/v1/key"), restaurants: [] };
(await import("./office-reports.js")).showReports(place, office);
