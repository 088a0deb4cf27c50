// The view for advice at a real table. The browser stores the entries, and the server checks them.

import { group, typedIn } from "./boxes.js";
import { letter } from "./cards.js";
import { addToLog, fill, h, offerIn, showLog, times } from "./dom.js";
import { show } from "./motion.js";
import { agents, ask, guarding, offer } from "./server.js";
import { Table } from "./table.js";

const STORED = "nimmt-real-table";
const view = document.querySelector("[data-view=advice]");
const part = (selector) => view.querySelector(selector);
const [setup, entry, adviser] = [".setup", ".entry", "[name=adviser]"].map(part);
const guarded = guarding(view, () => (setup.hidden ? entry : setup).querySelector(".error"));
const table = new Table(part(".table"), choose);
const [base] = offer.variants;

// `form` is what the server has accepted. `ahead` holds what was undone, or is being typed.
let { form, ahead } = JSON.parse(localStorage.getItem(STORED)) ?? { ahead: [] };
let answer;

const store = () => localStorage.setItem(STORED, JSON.stringify({ form, ahead }));

async function send(changes, later = ahead) {
  const next = { ...form, ...changes, agent: adviser.value };
  const before = answer;
  answer = await ask("POST", "real-table", next);
  const grown = before && next.entries.length > form.entries.length;
  [form, ahead] = [next, later];
  store();
  showSetup(false);
  drawEntry();
  if (grown) {
    table.root.scrollIntoView({ block: "nearest" });
    await show(table, answer.frames, (line) => addToLog(part(".log"), line));
  }
  drawTable();
}

function drawTable() {
  const { scene, next, advice, chooser, names, log } = answer;
  const rows = next === "row" ? times(answer.rows, rowMove) : [];
  const question = {
    deal: log.at(-1),
    turn: "Play a card",
    row: `The ${chooser?.card} fits no row. ` +
      (chooser?.seat ? `Which did ${names[chooser.seat]} take?` : "Which do you take?"),
  }[next] ?? log.at(-1);
  if (scene) table.draw(scene, { question, moves: rows, ...advice });
  showLog(part(".log"), log);
}

const rowMove = (value) => ({ kind: "row", value, label: `Row ${letter(value)}` });

function drawEntry() {
  const { next, names, scene, fault } = answer;
  table.root.hidden = !scene;
  entry.querySelector(".error").textContent = fault ?? "";
  const typed = ahead.find(({ kind }) => kind === next) ?? {};
  const boxes = (count, label, texts) => times(count, (index) => [label(index), texts?.[index]]);
  const title = { deal: "The deal", turn: "This turn", row: "Choose the row on the table" }[next];
  fill(entry.querySelector("h2"), title ?? "The game is over");
  fill(part(".groups"),
    next === "deal" && [
      group("hand", "Your hand, in any order", boxes(answer.hand_size, (i) => `Card ${i + 1}`, typed.hand)),
      group("rows", "The card that opens each row", boxes(answer.rows, (i) => `Row ${letter(i)}`, typed.rows), true),
    ],
    next === "turn" && group("cards", "The revealed cards", boxes(names.length, (i) => names[i], typed.cards), true));
  entry.querySelector(".main").hidden = !entry.querySelector("input");
  part(".undo").disabled = !form.entries.length;
  // On a touch screen, a box would bring up a keyboard that covers the advice.
  const box = matchMedia("(pointer: fine)").matches && entry.querySelector("input");
  if (box) box.focus({ preventScroll: true });
  else table.holdFocus();
}

function read() {
  const names = answer.next === "deal" ? ["hand", "rows"] : ["cards"];
  return Object.fromEntries([["kind", answer.next], ...names.map((name) => [name, typedIn(entry, name)])]);
}

/** What stays ahead once an entry of this kind is made. A row that is no longer asked for goes. */
function beyond(kind) {
  const rest = ahead.slice(kind !== "row" && ahead[0]?.kind === "row" ? 1 : 0);
  return rest.slice(rest[0]?.kind === kind ? 1 : 0);
}

function keepTyped() {
  ahead = [read(), ...beyond(answer.next)];
  store();
}

const add = (made) => send({ entries: [...form.entries, made] }, beyond(made.kind));

function choose({ kind, value }) {
  if (kind === "row") return guarded(() => add({ kind, row: letter(value) }))();
  const [own, next] = entry.querySelectorAll("input");
  own.value = value;
  keepTyped();
  next.focus();
}

function showSetup(shown) {
  setup.hidden = !shown;
  part(".game").hidden = shown;
  if (!shown) return;
  const count = form?.names.length;
  offerIn(setup.elements.players, base.players.map((each) => [each, each]), count, 4);
  part(".main").textContent = form?.entries.length ? "Begin a new game" : "Begin";
  part(".resume").hidden = !answer;
  drawPeople(form ?? {});
}

function drawPeople({ names = [], scores = [] }) {
  const count = Number(setup.elements.players.value);
  part(".keep").hidden = !form?.entries.length || count !== form.names.length;
  fill(part(".people"), times(count, (seat) => [
    h("input", {
      name: "names", maxlength: 20, required: "", "aria-label": `Name of player ${seat + 1}`,
      value: names[seat] ?? (seat ? `Player ${seat + 1}` : "You"),
    }),
    h("input", {
      name: "scores", maxlength: 3, inputmode: "numeric", "aria-label": `Bullheads of player ${seat + 1}`,
      value: scores[seat] ?? "0",
    }),
  ]).flat());
}

const people = () => ({ version: 1, names: typedIn(setup, "names"), scores: typedIn(setup, "scores") });

setup.addEventListener("submit", guarded(() => send({ ...people(), entries: [] }, [])));
setup.elements.players.addEventListener("change", () => drawPeople(people()));
part(".keep").addEventListener("click", guarded(() => send(people())));
part(".resume").addEventListener("click", () => showSetup(false));
part(".again").addEventListener("click", () => {
  showSetup(true);
  setup.elements.players.focus();
});
entry.addEventListener("input", () => {
  keepTyped();
  table.part("skip").click(); // whoever types on has seen enough of the placing
});
entry.addEventListener("submit", guarded(() => add(read())));
part(".undo").addEventListener("click", guarded(() =>
  send({ entries: form.entries.slice(0, -1) }, [form.entries.at(-1), ...ahead])));
adviser.addEventListener("change", guarded(() => send({})));

offerIn(adviser, agents(base.name, "the best"), form?.agent);

export const enter = guarded(async () => {
  if (answer) return;
  showSetup(true);
  if (form) await send({});
});
