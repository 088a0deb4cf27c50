// The Play view. The server holds the game, and the browser only its key.

import { addToLog, fill, h, offerIn } from "./dom.js";
import { pace, show } from "./motion.js";
import { newGame } from "./new-game.js";
import { agents, ask, guarding, request } from "./server.js";
import { Table } from "./table.js";

const STORED = "nimmt-game";
const view = document.querySelector("[data-view=play]");
const part = (selector) => view.querySelector(selector);
const guarded = guarding(view, () => part(".error"));
const table = new Table(part(".table"), (move) => guarded(() => make(move))());
const readForm = newGame(part(".setup"));
let game; // as the server last told it

/** The finished game's record, or nothing. */
export const justPlayed = () => game?.over && (async () =>
  (await request("GET", `games/${game.key}/record`)).blob());

function showSetup(shown) {
  part(".setup").hidden = !shown;
  part(".game").hidden = shown;
  part(".resume").hidden = !game;
}

function draw(hint) {
  const question = game.over ? game.log.at(-1) : game.question;
  table.draw(game.scene, { moves: game.moves, question, ...hint });
  fill(part(".notices"), game.notices.map((notice) => h("p", { class: "error" }, notice)));
  part(".playing").hidden = game.over;
  part(".finished").hidden = !game.over;
}

/** The frames up to the person's next decision. The later ones are fetched meanwhile. */
async function* framesFrom(answer) {
  while (answer) {
    const rest = answer.waiting && ask("POST", `games/${answer.key}/wait`).catch((error) => error);
    game = answer;
    yield* answer.frames ?? [];
    answer = await rest;
    if (answer instanceof Error) throw new Error(`${answer.message} Then reload this page.`);
  }
}

async function advance(answer) {
  table.holdFocus();
  await show(table, framesFrom(answer), (line) => addToLog(part(".log"), line));
  draw();
}

/** Sit down at a game: a new one, or one that was open before a reload. */
async function join(next) {
  localStorage.setItem(STORED, next.key);
  showSetup(false);
  part(".rules").textContent = next.rules;
  part(".download").href = `api/v1/games/${next.key}/record`;
  const adviser = part("[name=adviser]");
  offerIn(adviser, agents(next.scene.rules.variant, "the best"), adviser.value);
  fill(part(".log"));
  if (!next.frames) next.log.forEach((line) => addToLog(part(".log"), line));
  await advance(next);
}

/** A request about the game. If the server has lost it or moved on, so does the page. */
async function about(key, method, route = "", body = undefined) {
  try {
    return await ask(method, `games/${encodeURIComponent(key)}${route}`, body);
  } catch (error) {
    if (error.status === 409) await join(await about(key, "GET"));
    if (error.status === 404) {
      game = undefined;
      if (localStorage.getItem(STORED) === key) localStorage.removeItem(STORED);
      showSetup(true);
    }
    throw error;
  }
}

async function make({ action }) {
  await advance(await about(game.key, "POST", "/moves", { step: game.step, action }));
}

const hint = guarded(async () => {
  const agent = part("[name=adviser]").value;
  const advice = await about(game.key, "POST", "/hint", { step: game.step, agent });
  table.holdFocus();
  draw(advice);
});

part(".setup").addEventListener("submit", guarded(async () => {
  const next = await ask("POST", "games", readForm());
  if (game) await ask("DELETE", `games/${game.key}`);
  await join(next);
}));
part(".again").addEventListener("click", () => {
  showSetup(true);
  part("[name=variant]").focus();
});
part(".resume").addEventListener("click", () => {
  showSetup(false);
  table.holdFocus();
});
part(".hint").addEventListener("click", hint);
table.root.addEventListener("keydown", (event) => {
  if (/^[h?]$/i.test(event.key) && !(event.ctrlKey || event.metaKey || game.over)) hint();
});
part("[name=pace]").value = pace.get();
part("[name=pace]").addEventListener("change", (event) => pace.set(event.target.value));

export const ready = guarded(async () => {
  const key = localStorage.getItem(STORED);
  if (key) await join(await about(key, "GET"));
  else showSetup(true);
})();
