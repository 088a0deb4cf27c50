// Drawing a review: its totals, and one decision.

import { fill, h } from "./dom.js";
import { logLine } from "./log.js";
import { Table } from "./table.js";

const part = (selector) => document.querySelector(`[data-view=review] ${selector}`);
const table = new Table(part(".table"));

/** `jump` is called with the index of a costly decision that is clicked. */
export function drawTotals({ adviser, totals, costliest, decisions }, jump) {
  fill(
    part(".totals"),
    totals.map(([title, figure, meaning]) =>
      h("div", {}, h("dt", {}, title), h("dd", {}, h("b", {}, figure), h("small", {}, meaning))),
    ),
  );
  fill(
    part(".costliest"),
    costliest.map(([index, words]) =>
      h("li", {}, h("button", { click: () => jump(index) }, words)),
    ),
  );
  fill(
    part(".no-costs"),
    !costliest.length &&
      (decisions[0].loss === null
        ? `${adviser} does not say what a move costs. master and search do.`
        : `${adviser} sees no loss.`),
  );
}

export function drawDecision({ question, scene, made, loss, sequel, ...decision }, seat, adviser) {
  const moves = decision.moves.map((move) => ({ ...move, made: move.action === made }));
  const played = moves.find((move) => move.made).label;
  const verdict = `Played: ${played}${loss === null ? "" : `, for a loss of ${loss}`}`;
  table.draw(scene, { seat, moves, question: verdict, adviser });
  part(".asked").textContent = question;
  drawMoves(moves);
  fill(part(".log"), sequel.map(logLine));
}

function drawMoves(moves) {
  const columns = [
    ["Chance", "chance"],
    ["Margin", "margin"],
  ].filter(([, key]) => moves[0][key]);
  const heading = (title) => h("th", { scope: "col" }, title);
  const line = (move) =>
    h(
      "tr",
      { class: move.made ? "made" : null },
      h("th", { scope: "row" }, move.label),
      columns.map(([, key]) => h("td", {}, move[key])),
      h("td", {}, [move.made && "played", move.chosen && "★ choice"].filter(Boolean).join(", ")),
    );
  fill(
    part(".moves"),
    h("thead", {}, h("tr", {}, ["Move", ...columns.map(([title]) => title), "Note"].map(heading))),
    h("tbody", {}, moves.map(line)),
  );
}
