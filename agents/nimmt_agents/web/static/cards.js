// A card's face, and the marks of an agent's opinion beside a move.

import { h, plural, times } from "./dom.js";
import { offer } from "./server.js";

export const bull = () => h("i", { class: "bull" });
export const letter = (row) => String.fromCharCode(65 + row);

const COLOURED = [1, 2, 3, 5, 7]; // other values take the colours of the next higher one
const MOST_HEADS = 8; // that a card has room for. More are written as a number

/** `rules` are a scene's. They list the cards' values only if those are not the standard ones. */
const headsOn = (number, rules) => rules?.bullheads?.[number - 1] ?? offer.bullheads[number];
export const spoken = (number, rules) => `${number}, ${plural(headsOn(number, rules), "bullhead")}`;

/** `data-card` marks where the card is now. A `spent` one is only a reminder of it. */
export function card(number, rules, spent = false) {
  const heads = headsOn(number, rules);
  const colours = COLOURED.find((value) => value >= heads) ?? COLOURED.at(-1);
  return h(
    "span",
    {
      class: `card heads-${colours}${number > 99 ? " wide" : ""}${spent ? " spent" : ""}`,
      role: "img",
      "aria-label": spoken(number, rules),
      "data-card": spent ? null : number,
    },
    h("b", {}, number),
    heads > MOST_HEADS
      ? h("span", { class: "heads many" }, bull(), heads)
      : h("span", { class: "heads" }, times(heads, bull)),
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
