// The boxes for one spot of a real table's sheet: a deal, a turn, a row choice or the totals.

import { group, typedIn } from "./boxes.js";
import { letter } from "./cards.js";
import { fill, h, offerIn, times } from "./dom.js";
import { offer } from "./server.js";
import { changed, entryAt, numbered, pinned } from "./sheet.js";

const boxes = (labels, texts) => labels.map((label, index) => ({ label, text: texts?.[index] }));

/** Each part has its `groups` of boxes, and `read`s the changes to its entry from them. */
const PARTS = {
  deal: {
    groups({ hand, rows, turn = 0 }) {
      const held = times(offer.hand_size - turn, (index) => `Card ${index + 1}`);
      const names = times(offer.rows, (row) => `Row ${letter(row)}`);
      const opening = boxes(
        names,
        rows?.map(([first]) => first),
      );
      const wholeRow = (name, row) => {
        const labels = times(offer.row_size, (place) => `${name}, card ${place + 1}`);
        return group(`row${row}`, name, boxes(labels, rows?.[row]), { required: 1 });
      };
      const turns = times(offer.hand_size, (index) => [
        index,
        index ? `turn ${index + 1}` : "the deal",
      ]);
      return [
        h(
          "label",
          { class: "inline" },
          "Join at",
          offerIn(h("select", { name: "turn" }), turns, turn),
        ),
        group("hand", "Your hand, in any order", boxes(held, hand)),
        ...(turn
          ? names.map(wholeRow)
          : [group("opening", "The card that opens each row", opening, { labelled: true })]),
      ];
    },
    read(form, draft) {
      const opening = typedIn(form, "opening").map((card) => [card]);
      const rows = opening.length
        ? opening
        : times(offer.rows, (row) => typedIn(form, `row${row}`));
      return { turn: Number(form.elements.turn.value), hand: typedIn(form, "hand"), rows, draft };
    },
  },
  turn: {
    groups: ({ cards }, { names }) =>
      group("cards", "The revealed cards", boxes(names, cards), { labelled: true }),
    read: (form, draft) => ({ cards: typedIn(form, "cards"), draft }),
  },
  row: {
    groups({ choice }, { card }) {
      const text = choice?.card === card ? choice.row : "";
      const legend = `The row that the ${card} takes`;
      return group("row", legend, [{ label: "Its letter", text }], { inputmode: "text" });
    },
    read: (form, draft, _, { card }) => ({ choice: { card, row: form.elements.row.value, draft } }),
  },
  totals: {
    groups({ totals }, { names, shown, first }) {
      const texts = names.map((_, seat) => totals?.[seat] || shown?.[seat]);
      const legend = first ? "The totals" : "The totals. An empty one is worked out";
      return group("totals", legend, boxes(names, texts), { labelled: true, required: 0 });
    },
    read(form, _, { totals }, { shown, first }) {
      const typed = typedIn(form, "totals");
      return { totals: first ? typed.map((text) => text || "0") : pinned(typed, shown, totals) };
    },
  },
};

/** What a part must know besides its entry. */
function facts(sheet, { names, lines, spot, chooser }, at) {
  const asked = spot?.entry === at.entry && spot.part === "row";
  const first = at.entry < 0;
  const card = asked ? chooser[1] : entryAt(sheet, at)?.choice?.card;
  return { names, card, first, shown: first ? sheet.scores : lines[at.entry]?.totals };
}

export function drawBoxes(form, sheet, answer, at) {
  const parts = at && PARTS[at.part].groups(entryAt(sheet, at) ?? {}, facts(sheet, answer, at));
  fill(form.querySelector(".groups"), parts);
  fill(form.querySelector("h2"), at ? title(sheet, at) : "The game is over");
}

/** The sheet with what is in the boxes. */
export function withBoxes(form, sheet, answer, at, draft = false) {
  const changes = PARTS[at.part].read(
    form,
    draft,
    entryAt(sheet, at) ?? {},
    facts(sheet, answer, at),
  );
  return changed(sheet, at, changes);
}

function title(sheet, at) {
  if (at.entry < 0) return "Before the first entry";
  const { entries } = changed(sheet, at, {});
  const { round, turn } = numbered(entries)[at.entry];
  return entries[at.entry].kind === "deal" ? `Round ${round}` : `Round ${round}, turn ${turn}`;
}
