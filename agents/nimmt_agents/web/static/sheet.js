// A real table's sheet as the browser stores it, and the changes that can be made to it.
//
// An entry is a deal or a turn. A turn holds its own row choice, and either may hold totals that
// were typed after it. A `draft` is being typed or was undone, and does not count yet.
// A spot is the index of an `entry`, or -1 for the first scores, and a `part` of it.

import { offer } from "./server.js";

export const STORED = "nimmt-real-table";
export const VERSION = 2;

export const store = (sheet) => localStorage.setItem(STORED, JSON.stringify(sheet));

export function load() {
  const stored = JSON.parse(localStorage.getItem(STORED));
  if (stored?.version > VERSION)
    throw new Error("A later release has stored this table. Upgrade nimmt-env to open it.");
  return stored?.form ? fromVersion1(stored) : stored;
}

/** There, row choices were entries, the undone ones lay `ahead`, and own agents were numbered. */
function fromVersion1({ form: { names, scores, agent, entries: made }, ahead }) {
  const entries = [];
  for (const entry of [...made, ...ahead.map((each) => ({ ...each, draft: true }))]) {
    const last = entries.at(-1);
    if (entry.kind === "deal") entries.push({ ...entry, rows: entry.rows.map((card) => [card]) });
    else if (entry.kind === "turn") entries.push({ ...entry });
    else if (last?.cards) {
      const lowest = Math.min(...last.cards.map((card) => parseInt(card) || 0));
      last.choice = { card: lowest, row: entry.row, draft: entry.draft };
    }
  }
  const own = offer.own[agent.match(/^own-(\d+)$/)?.[1] - 1];
  return { version: VERSION, names, scores, target: "66", agent: own ?? agent, entries };
}

/** The entry at a spot, unless one has yet to be inserted there. */
export function entryAt({ entries }, { entry, part }) {
  const kinds = { deal: ["deal"], totals: ["deal", "turn"] }[part] ?? ["turn"];
  return kinds.includes(entries[entry]?.kind) ? entries[entry] : undefined;
}

const spliced = (sheet, ...how) => ({ ...sheet, entries: sheet.entries.toSpliced(...how) });

export function changed(sheet, spot, changes) {
  if (spot.entry < 0) return { ...sheet, scores: changes.totals };
  const old = entryAt(sheet, spot);
  return spliced(sheet, spot.entry, old ? 1 : 0, { kind: spot.part, ...old, ...changes });
}

export const withTurnBefore = (sheet, index) =>
  spliced(sheet, index, 0, { kind: "turn", cards: [], draft: true });

/** Without a deal and its turns, or without a turn and the totals typed in the rest of its round.
 *
 * Those may count the turn that is entered in its place, which would then count twice.
 */
export function without(sheet, index) {
  const { entries } = sheet;
  const next = entries.findIndex(({ kind }, later) => later > index && kind === "deal");
  const [first, ...rest] = entries.slice(index, next < 0 ? undefined : next);
  const kept = first.kind === "deal" ? [] : rest.map(({ totals, ...turn }) => turn);
  return spliced(sheet, index, rest.length + 1, ...kept);
}

export const isBlank = (entry) => entry?.cards?.every((card) => !card) && !entry.totals;

export const typedTotals = ({ entries }) => entries.filter(({ totals }) => totals?.some(Boolean));

/** With the latest step that counts made a draft again, or without an inserted turn.
 * `lines` are the server's, by entry. */
export function undone(sheet, { lines, spot }) {
  const begun = spot && entryAt(sheet, spot);
  if (isBlank(begun) && spot.entry < sheet.entries.length - 1) return spliced(sheet, spot.entry, 1);
  const entry = begun && !begun.draft ? spot.entry : lines.length - 1;
  const { kind, choice } = sheet.entries[entry];
  const changes = lines[entry]?.choice ? { choice: { ...choice, draft: true } } : { draft: true };
  return changed(sheet, { entry, part: kind }, changes);
}

/** Only the totals that differ from those `shown`, or that were typed before, are pinned. */
export const pinned = (typed, shown, before = []) =>
  typed.map((text, seat) => (before[seat] || text.trim() !== `${shown?.[seat]}` ? text : ""));

/** The round and the turn of each entry, from 1. A deal has the number of the turn before it. */
export function numbered(entries) {
  let [round, turn] = [0, 0];
  return entries.map((entry) => {
    [round, turn] = entry.kind === "deal" ? [round + 1, entry.turn ?? 0] : [round, turn + 1];
    return { round, turn };
  });
}
