// The view for advice at a real table. The browser stores the entries, and the server checks them.

import { focusOnNamed, group, typedIn } from "./boxes.js";
import { letter } from "./cards.js";
import { addToLog, fill, offerIn, showLog, times } from "./dom.js";
import { show } from "./motion.js";
import { People } from "./people.js";
import { guarding, queue } from "./queue.js";
import { agents, ask, offer } from "./server.js";
import { Table } from "./table.js";

const STORED = "nimmt-real-table";
const view = document.querySelector("[data-view=advice]");
const part = (selector) => view.querySelector(selector);
const [setup, entry, adviser] = [".setup", ".entry", "[name=adviser]"].map(part);
const place = () => (setup.hidden ? entry : setup).querySelector(".error");
const [guarded, ponder] = [guarding(view, place), queue(view, "thinking", place)];
const table = new Table(part(".table"), choose);
const people = new People(setup);
const [base] = offer.variants;

let form; // what the server has accepted
let ahead; // the entries that were undone, or are being typed
let answer; // the server's, to `form`
let early; // while an entry is on its way: what has been typed for the next

const store = () => localStorage.setItem(STORED, JSON.stringify({ form, ahead }));

async function restore() {
  ({ form, ahead } = JSON.parse(localStorage.getItem(STORED)) ?? { ahead: [] });
  offerIn(adviser, agents(base.name, base.adviser), form?.agent);
  if (!answer) showSetup(true);
  if (form) await follow(await ask("POST", "real-table", { ...form, agent: adviser.value }));
}

async function send(changes, later = ahead) {
  const next = { ...form, ...changes, agent: adviser.value };
  const grown = next.entries.length > form?.entries.length;
  let typed;
  early = grown ? "" : undefined;
  const reply = await ask("POST", "real-table", next).finally(() => {
    [typed, early] = [early, undefined];
  });
  [form, ahead] = [next, later];
  store();
  await follow(reply, grown ? reply.frames : [], typed);
}

/** The boxes come at once, then the placing, and the advice when it is ready. */
async function follow(reply, frames = [], typed = "") {
  answer = reply;
  showSetup(false);
  drawEntry();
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
    if (answer !== reply || !reply.moves.length) return;
    const advice = await ask("POST", "real-table/advice", { ...form, agent: adviser.value });
    await placed;
    if (answer === reply) drawTable(advice);
  });
  await placed;
}

function drawTable(advice) {
  const { scene, next, chooser, names, log } = answer;
  const moves = next === "row" ? times(answer.rows, rowMove) : answer.moves;
  const question =
    {
      turn: "Play a card",
      row:
        `The ${chooser?.card} fits no row. ` +
        (chooser?.seat ? `Which did ${names[chooser.seat]} take?` : "Which do you take?"),
    }[next] ?? log.at(-1);
  if (table.root.contains(document.activeElement)) table.holdFocus();
  if (scene) table.draw(scene, { question, moves, ...advice });
  if (advice) fill(part(".tip"), `★ ${advice.moves.find((move) => move.chosen).label}`);
  showLog(part(".log"), log);
}

const rowMove = (value) => ({ kind: "row", value, label: `Row ${letter(value)}` });

function drawEntry() {
  const { next, names, scene, rows, chooser } = answer;
  const typed = ahead.find(({ kind }) => kind === next) ?? {};
  const boxes = (labels, texts) => labels.map((label, index) => [label, texts?.[index]]);
  const hand = times(answer.hand_size, (index) => `Card ${index + 1}`);
  const opening = times(rows, (index) => rowMove(index).label);
  table.root.hidden = !scene;
  fill(part(".tip"));
  fill(
    part(".groups"),
    {
      deal: () => [
        group("hand", "Your hand, in any order", boxes(hand, typed.hand)),
        group("rows", "The card that opens each row", boxes(opening, typed.rows), true),
      ],
      turn: () => group("cards", "The revealed cards", boxes(names, typed.cards), true),
      row: () =>
        group("row", `The row that the ${chooser.card} takes`, [["Its letter", typed.row]]),
    }[next]?.() ?? "The game is over.",
  );
  const box = entry.querySelector("input");
  if (next === "row") box.inputMode = "text";
  entry.querySelector(".main").hidden = !box;
  part(".undo").disabled = !form.entries.length;
  // On a touch screen, a box would bring up a keyboard that covers the table.
  if (box && matchMedia("(pointer: fine)").matches) box.focus({ preventScroll: true });
  else table.holdFocus();
}

function read() {
  const [hand, rows, cards, [row]] = ["hand", "rows", "cards", "row"].map((name) =>
    typedIn(entry, name),
  );
  return {
    kind: answer.next,
    ...{ deal: { hand, rows }, turn: { cards }, row: { row } }[answer.next],
  };
}

/** What stays ahead once an entry of this kind is made. A row that is no longer asked for goes. */
function beyond(kind) {
  const rest = ahead.slice(kind !== "row" && ahead[0]?.kind === "row" ? 1 : 0);
  return rest.slice(rest[0]?.kind === kind ? 1 : 0);
}

function keepTyped() {
  ahead = [read(), ...beyond(answer.next)];
  place().textContent = "";
  store();
  table.part("skip").click(); // whoever types on has seen enough of the placing
}

const submit = guarded(async () => {
  if (!answer.next) return;
  try {
    await send({ entries: [...form.entries, read()] }, beyond(answer.next));
  } catch (error) {
    focusOnNamed(entry, error.message);
    throw error;
  }
});

function choose({ kind, value }) {
  if ((kind === "row") !== (answer.next === "row")) return; // the table still shows the last entry
  const [first, second] = entry.querySelectorAll("input");
  first.value = kind === "row" ? letter(value) : value;
  keepTyped();
  if (kind === "row") submit();
  else second.focus();
}

function showSetup(shown) {
  setup.hidden = !shown;
  part(".game").hidden = shown;
  part(".resume").hidden = !answer;
  if (shown) people.show(form);
}

setup.addEventListener(
  "submit",
  guarded(async (event) => {
    if (people.keeps(event)) return send(people.read());
    const inPlay = form?.entries.length && answer?.next !== null;
    if (inPlay && !confirm("Clear this game's entries, and begin a new one?")) return;
    await send({ version: 1, ...people.read(), entries: [] }, []);
  }),
);
part(".resume").addEventListener("click", () => showSetup(false));
part(".again").addEventListener("click", () => {
  showSetup(true);
  setup.elements.players.focus();
});
entry.addEventListener("beforeinput", (event) => {
  if (early === undefined) return;
  early += event.data ?? "";
  event.preventDefault();
});
entry.addEventListener("input", keepTyped);
entry.addEventListener("submit", submit);
part(".undo").addEventListener(
  "click",
  guarded(
    () =>
      form.entries.length &&
      send({ entries: form.entries.slice(0, -1) }, [form.entries.at(-1), ...ahead]),
  ),
);
adviser.addEventListener(
  "change",
  guarded(() => send({})),
);
// Another tab has the same game, and this one must not store an older state over it.
addEventListener("storage", ({ key }) => key === STORED && ahead && guarded(restore)());

export const enter = guarded(() => answer || restore());
