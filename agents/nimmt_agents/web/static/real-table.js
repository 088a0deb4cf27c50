// The view for advice at a real table. The browser stores the sheet, and the server works it out.

import { focusOnNamed } from "./boxes.js";
import { letter } from "./cards.js";
import { fill, offerIn, times } from "./dom.js";
import { drawBoxes, withBoxes } from "./entry.js";
import { addToLog, showLog } from "./log.js";
import { show } from "./motion.js";
import { People } from "./people.js";
import { guarding, ignoreDoubleTaps, queue } from "./queue.js";
import { agents, ask, offer } from "./server.js";
import { drawSheet } from "./sheet-table.js";
import {
  STORED,
  entryAt,
  isBlank,
  load,
  store,
  typedTotals,
  undone,
  withTurnBefore,
  without,
} from "./sheet.js";
import { Table } from "./table.js";

const view = document.querySelector("[data-view=advice]");
const part = (selector) => view.querySelector(selector);
const [setup, entry, adviser] = [".setup", ".entry", "[name=adviser]"].map(part);
const place = () => (part(".game").hidden ? view : entry).querySelector(".error");
const [guarded, ponder] = [guarding(view, place), queue(view, "thinking", place)];
const table = new Table(part(".table"), choose);
const people = new People(setup);
const [base] = offer.variants;

let sheet;
let answer; // the server's, to the sheet
let picked; // a spot that was tapped to be changed
let early; // while an entry is on its way: what has been typed for the next

/** The spot that the boxes are for. */
const at = () => picked ?? answer.spot;
const withAdviser = (given) => ({ ...given, agent: adviser.value });

async function restore() {
  sheet = load();
  offerIn(adviser, agents(base.name, base.adviser), sheet?.agent);
  if (!answer) showSetup();
  if (sheet) await follow(await ask("POST", "real-table", withAdviser(sheet)));
}

/** `forward` is for the entry that was due, whose cards are then seen to be placed. */
async function send(next, forward = false) {
  let typed;
  early = forward ? "" : undefined;
  const reply = await ask("POST", "real-table", withAdviser(next)).finally(() => {
    [typed, early] = [early, undefined];
  });
  store((sheet = withAdviser(next)));
  const stepped = forward && reply.moments === answer.moments + 1;
  await follow(reply, stepped ? reply.frames : [], reply.spot?.problem ? "" : typed);
}

/** The boxes come at once, then the placing, and the advice when it is ready. */
async function follow(reply, frames = [], typed = "") {
  answer = reply;
  showGame();
  table.root.hidden = !reply.scene;
  fill(part(".tip"));
  pick();
  if (frames.length) table.root.scrollIntoView({ block: "nearest" });
  const placed = show(table, frames, (line) => addToLog(part(".log"), line)).then(() =>
    drawTable(),
  );
  const box = entry.querySelector("input");
  if (typed && box) {
    box.value = typed;
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }
  ponder(async () => {
    if (answer !== reply || !reply.moves.length || reply.spot.problem) return;
    const advice = await ask("POST", "real-table/advice", withAdviser(sheet));
    await placed;
    if (answer === reply) drawTable(advice);
  });
  await placed;
}

function drawTable(advice) {
  const { scene, chooser, names, log } = answer;
  const [seat, card] = chooser ?? [];
  const rowMove = (value) => ({ kind: "row", value, label: `Row ${letter(value)}` });
  const moves = chooser ? times(offer.rows, rowMove) : answer.moves;
  const whose = seat ? `Which did ${names[seat]} take?` : "Which do you take?";
  const due = moves.length ? "Play a card" : log.at(-1)?.text;
  const question = chooser ? `The ${card} fits no row. ${whose}` : due;
  if (table.root.contains(document.activeElement)) table.holdFocus();
  if (scene) table.draw(scene, { question, moves, ...advice });
  if (advice) fill(part(".tip"), `★ ${advice.moves.find((move) => move.chosen).label}`);
  showLog(part(".log"), log);
}

/** Put a spot in the boxes, and go to one of them. Without one, it is where the sheet stops. */
function pick(spot, box = 0) {
  const isDue = spot?.entry === answer.spot?.entry && spot?.part === answer.spot?.part;
  picked = spot && !(isDue && entryAt(sheet, spot)) ? spot : undefined;
  drawBoxes(entry, sheet, answer, at());
  drawEntries();
  const problem = (!picked && answer.spot?.problem) || "";
  place().textContent = problem;
  const boxes = entry.querySelectorAll("input");
  if (spot || problem) entry.scrollIntoView({ block: "nearest" });
  // On a touch screen, a box that nobody asked for would bring up a keyboard over the table.
  if (spot || matchMedia("(pointer: fine)").matches) boxes[box]?.focus({ preventScroll: true });
  else table.holdFocus();
  if (problem && !spot) focusOnNamed(entry, problem);
}

/** The sheet, and the buttons that apply to the spot in the boxes. */
function drawEntries() {
  const scroll = part(".sheet").parentElement;
  drawSheet(part(".sheet"), sheet, answer, at(), (...tap) => guarded(() => pick(...tap))());
  const line = part(".sheet .current, .sheet .wrong") ?? part(".sheet tbody").lastChild;
  if (!picked) scroll.scrollTop = line.offsetTop - scroll.clientHeight / 2;
  const there = at() && at().part !== "totals" && entryAt(sheet, at());
  const isLast = !picked && there?.draft && there === sheet.entries.at(-1);
  const shown = {
    ".entry .main": at(),
    ".cancel": picked,
    ".undo": !picked,
    ".tip": !picked,
    ".insert": there?.kind === "turn" && !isLast,
    ".remove": there && (!isLast || answer.spot.problem),
  };
  for (const [selector, wanted] of Object.entries(shown)) part(selector).hidden = !wanted;
  part(".undo").disabled = !answer.lines.length && sheet.entries[0]?.draft !== false;
  fill(part(".remove"), there?.kind === "deal" ? "Remove round" : "Remove turn");
}

/** What is typed for the entry that is due outlasts a reload. */
function keepTyped({ target }) {
  place().textContent = "";
  table.part("skip").click(); // whoever types on has seen enough of the placing
  const typed = withBoxes(entry, sheet, answer, at(), true);
  if (!picked && at().part !== "totals") store((sheet = typed));
  if (target.name === "turn") {
    drawBoxes(entry, typed, answer, at());
    entry.elements.turn.focus();
  }
  drawEntries();
}

const submit = guarded(() => at() && send(withBoxes(entry, sheet, answer, at()), !picked));

function choose({ kind, value }) {
  const wanted = kind === "row" ? "row" : "turn";
  if (answer.spot?.part !== wanted) return; // the table still shows the last entry
  if (picked) pick();
  const [first, second] = entry.querySelectorAll("input");
  first.value = kind === "row" ? letter(value) : value;
  keepTyped({ target: first });
  if (kind === "row") submit();
  else second.focus();
}

/** With `inPlay`, it changes the game's players. Otherwise it begins a new game. */
function showSetup(inPlay = false) {
  [setup.hidden, part(".game").hidden, part(".resume").hidden] = [false, true, !answer];
  people.show(sheet, inPlay ? answer : undefined);
}

function showGame() {
  [setup.hidden, part(".game").hidden] = [true, false];
  view.querySelector(".error").textContent = "";
}

function on(selector, work, type = "click") {
  part(selector).addEventListener(type, guarded(work));
}

on(
  ".setup",
  () => {
    const inPlay = people.isNew && sheet?.entries.length && answer?.spot !== null;
    if (inPlay && !confirm("Clear this game's entries, and begin a new one?")) return;
    return send(people.read());
  },
  "submit",
);
on(".resume", showGame);
for (const selector of [".players", ".again"]) {
  on(selector, () => {
    showSetup(selector === ".players");
    setup.querySelector("input[name=names]").focus();
  });
}
on(".cancel", () => pick());
on(".undo", () => part(".undo").disabled || send(undone(sheet, answer)));
on(".insert", () => send(withTurnBefore(sheet, at().entry)));
on(".remove", () => {
  const [removed, rest] = [entryAt(sheet, at()), without(sheet, at().entry)];
  const what = removed.kind === "deal" ? "round, with all its turns" : "turn";
  const clears = typedTotals(rest).length < typedTotals(sheet).length;
  const also = clears ? " The totals typed from here to the round's end are cleared too." : "";
  if ((isBlank(removed) && !clears) || confirm(`Remove this ${what}?${also}`)) return send(rest);
});
on("[name=adviser]", () => send(sheet), "change");
entry.addEventListener("beforeinput", (event) => {
  if (early === undefined) return;
  early += event.data ?? "";
  event.preventDefault();
});
entry.addEventListener("input", keepTyped);
entry.addEventListener("submit", submit);
ignoreDoubleTaps(view);
// Another tab has the same game, and this one must not store an older state over it.
addEventListener(
  "storage",
  ({ key }) => key === STORED && sheet !== undefined && guarded(restore)(),
);

export const enter = guarded(() => answer || restore());
