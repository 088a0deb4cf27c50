// The score sheet of a game: each round's bullheads, and their sum.

import { fill, h } from "./dom.js";

export function drawPoints(table, { points, over }) {
  const rounds = points[0][1].map((_, index, all) =>
    over || index < all.length - 1 ? index + 1 : "Now",
  );
  const line = ([name, taken]) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, h("bdi", {}, name)),
      [...taken, taken.reduce((sum, each) => sum + each)].map((count) => h("td", {}, count)),
    );
  const heading = (text) => h("th", { scope: "col" }, text);
  fill(
    table,
    h("thead", {}, h("tr", {}, ["Round", ...rounds, "Total"].map(heading))),
    h("tbody", {}, points.map(line)),
  );
}
