// Drawing a real table's sheet. Each card, row choice and score is a button.

import { letter } from "./cards.js";
import { fill, h } from "./dom.js";
import { entryAt, numbered } from "./sheet.js";

/** `answer` is the server's, and `at` the spot in the boxes. `pick(spot, box)` hears of a tap. */
export function drawSheet(root, sheet, answer, at, pick) {
  const { names, lines, spot } = answer;
  const { entries } = sheet;
  const numbers = numbered(entries);
  const stopsAt = (entry, ...parts) =>
    spot?.entry === entry && parts.includes(spot.part) && entryAt(sheet, spot);

  const cell = (to, box, label, text, kind) =>
    h(
      "button",
      {
        type: "button",
        class: kind,
        "aria-label": `${label}: ${text}`,
        click: () => pick(to, box),
      },
      text,
    );

  function line(entry, parts, ...cells) {
    const kinds = [
      parts[0],
      entries[entry]?.draft ? "draft" : entry > lines.length && "later",
      stopsAt(entry, ...parts) && (spot.problem ? "wrong" : "asked"),
      at?.entry === entry && parts.includes(at.part) && entryAt(sheet, at) && "current",
    ];
    return h("tr", { class: kinds.filter(Boolean).join(" ") }, ...cells);
  }

  function deal({ hand, rows, turn }, entry) {
    const [to, title] = [{ entry, part: "deal" }, `Round ${numbers[entry].round}`];
    const size = turn ? rows[0].length : 1;
    const inRow = (cards, row) =>
      cards.map(
        (text, place) =>
          text && cell(to, hand.length + row * size + place, `${title}, row ${letter(row)}`, text),
      );
    return line(
      entry,
      ["deal"],
      h(
        "td",
        { colspan: names.length + 2 },
        h("b", {}, title, turn > 0 && `, from turn ${turn + 1}`),
        h(
          "p",
          {},
          h("span", {}, "Hand"),
          hand.map((text, box) => cell(to, box, `${title}, hand`, text || "·")),
        ),
        h(
          "p",
          {},
          rows.flatMap((cards, row) => [h("span", {}, letter(row)), ...inRow(cards, row)]),
        ),
      ),
    );
  }

  function turn({ cards, choice }, entry) {
    const { round, turn: number } = numbers[entry];
    const [title, found] = [`Round ${round}, turn ${number}`, lines[entry]];
    const card = (name, seat) =>
      h(
        "td",
        {},
        cell({ entry, part: "turn" }, seat, `${title}, ${name}`, cards[seat] || "·"),
        found?.paid[seat] > 0 && h("small", {}, `+${found.paid[seat]}`),
      );
    const unreached = !found && choice?.row.toUpperCase();
    const row = stopsAt(entry, "row") ? "?" : found?.choice ? letter(found.choice[1]) : unreached;
    return line(
      entry,
      ["turn", "row"],
      h("th", { scope: "row" }, number),
      names.map(card),
      h("td", {}, row && cell({ entry, part: "row" }, 0, `${title}, row taken`, row)),
    );
  }

  function totals(entry, shown, typed = []) {
    const { round, turn: number } = numbers[entry] ?? {};
    const when = entry < 0 ? "at the start" : `after round ${round}, turn ${number}`;
    const score = (name, seat) => {
      const text = typed[seat] || `${shown?.[seat] ?? "·"}`;
      const label = `Total of ${name} ${when}`;
      return h(
        "td",
        {},
        cell({ entry, part: "totals" }, seat, label, text, typed[seat] && "typed"),
      );
    };
    const sum = h("th", { scope: "row", "aria-label": "Totals" }, "Σ");
    return line(entry, ["totals"], sum, names.map(score), h("td"));
  }

  const missing = () =>
    h(
      "tr",
      { class: spot.problem ? "wrong" : "asked" },
      h("td", { colspan: names.length + 2 }, "A turn is missing here"),
    );

  const body = entries.flatMap((entry, index) => {
    const sums = index === lines.length - 1 || (lines[index] && entries[index + 1].kind === "deal");
    return [
      spot?.entry === index && !entryAt(sheet, spot) && missing(),
      (entry.kind === "deal" ? deal : turn)(entry, index),
      (sums || entry.totals?.some(Boolean)) && totals(index, lines[index]?.totals, entry.totals),
    ];
  });
  const heading = (text) => h("th", { scope: "col" }, h("bdi", {}, text));
  root.classList.toggle("crowded", names.length > 5);
  fill(
    root,
    h("thead", {}, h("tr", {}, ["Turn", ...names, "Row"].map(heading))),
    h("tbody", {}, totals(-1, sheet.scores), body),
  );
}
