// A card's face, and the marks of an agent's opinion beside a move.

import { h, plural, times } from "./dom.js";
import { offer } from "./server.js";

export const bull = () => h("i", { class: "bull" });
export const letter = (row) => String.fromCharCode(65 + row);
export const spoken = (number) => `${number}, ${plural(offer.bullheads[number], "bullhead")}`;

/** `data-card` marks where the card is now. A `spent` one is only a reminder of it. */
export function card(number, spent = false) {
  const heads = offer.bullheads[number];
  return h(
    "span",
    {
      class: `card heads-${heads}${number > 99 ? " wide" : ""}${spent ? " spent" : ""}`,
      role: "img",
      "aria-label": spoken(number),
      "data-card": spent ? null : number,
    },
    h("b", {}, number),
    h("span", { class: "heads" }, times(heads, bull)),
  );
}

export function marks({ chance, margin, chosen, made }) {
  const unseen = (words) => h("span", { class: "unseen" }, words);
  const shown = [
    made && h("b", { class: "made" }, "played"),
    chosen && h("b", { class: "chosen" }, "★ choice"),
    chance && h("span", {}, unseen(" chance "), chance),
    margin && h("span", {}, unseen(" margin "), margin),
  ].filter(Boolean);
  return shown.length > 0 && h("span", { class: "marks" }, shown);
}

/** One sentence on what an agent would do, and one on how to read its marks. */
export function opinion(adviser, moves) {
  const { label, chance, margin } = moves.find((move) => move.chosen);
  const figures = [
    chance && "its chance of each move",
    margin && "the margin to expect (lower is better)",
  ].filter(Boolean);
  return [
    h("b", {}, `${adviser}'s choice: ${label}. `),
    figures.length > 0 && h("span", { class: "quiet" }, `Shown: ${figures.join(", and ")}.`),
  ];
}
