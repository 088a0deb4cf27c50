// The Play view. The server holds the game, and the browser only its key.

import { addToLog, fill, h, offerIn } from "./dom.js";
import { show } from "./motion.js";
import { newGame } from "./new-game.js";
import { guarding, queue } from "./queue.js";
import { agents, ask, offer, request } from "./server.js";
import { Table } from "./table.js";

const STORED = "nimmt-game";
const view = document.querySelector("[data-view=play]");
const part = (selector) => view.querySelector(selector);
const guarded = guarding(view, () => part(".error"));
const ponder = queue(view, "thinking", () => part(".error"));
const table = new Table(part(".table"), make);
const readForm = newGame(part(".setup"));
let game; // as the server last told it
let asking; // the state whose decision is on the table, or nothing while the cards move

/** The finished game's record, or nothing. */
export const justPlayed = () =>
  game?.over && (async () => (await request("GET", `games/${game.key}/record`)).blob());

function showSetup(shown) {
  part(".setup").hidden = !shown;
  part(".game").hidden = shown;
  part(".resume").hidden = !game;
}

function draw(hint) {
  const winners = game.scene.players.filter(({ active }) => active).map(({ name }) => name);
  const question = game.over
    ? `Game over: ${new Intl.ListFormat("en").format(winners)} won`
    : game.question;
  asking = game.over ? undefined : game;
  table.draw(game.scene, { moves: game.moves, question, ...hint });
  fill(
    part(".notices"),
    game.notices.map((notice) => h("p", { class: "error" }, notice)),
  );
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
    if (answer instanceof Error) throw new Error(`${answer.message} Reload this page to go on.`);
  }
}

async function advance(answer) {
  asking = undefined;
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
  const variant = offer.variants.find(({ name }) => name === next.scene.rules.variant);
  offerIn(adviser, agents(variant.name, variant.adviser), adviser.value);
  fill(part(".log"));
  if (!next.frames) {
    next.log.forEach((line) => addToLog(part(".log"), line));
    table.draw(next.scene); // the agents may be in mid-turn, and their cards move on from here
  }
  await advance(next);
}

/** A request about the game. If the server has lost it, the page offers a new one. */
async function about(key, method, route = "", body = undefined) {
  try {
    return await ask(method, `games/${encodeURIComponent(key)}${route}`, body);
  } catch (error) {
    if (error.status === 404) {
      game = undefined;
      if (localStorage.getItem(STORED) === key) localStorage.removeItem(STORED);
      showSetup(true);
    }
    throw error;
  }
}

function make({ action }) {
  const { key, step, scene } = game;
  asking = undefined;
  table.holdFocus();
  table.draw(scene, { caption: "The others are thinking…" });
  guarded(async () => {
    try {
      await advance(await about(key, "POST", "/moves", { step, action }));
    } catch (error) {
      if (error.status === 409) await join(await about(key, "GET"));
      else if (game) draw();
      throw error;
    }
  })();
}

/** The game does not wait for it, and a hint that comes too late is not shown. */
function hint() {
  const [asked, agent] = [asking, part("[name=adviser]").value];
  if (!asked) return;
  part(".error").textContent = "";
  ponder(async () => {
    if (asked !== asking) return;
    const advice = await about(asked.key, "POST", "/hint", { step: asked.step, agent });
    if (asked !== asking) return;
    table.holdFocus();
    draw(advice);
  });
}

part(".setup").addEventListener(
  "submit",
  guarded(async () => {
    if (part(".setup").hidden) return; // the second half of a double click
    const next = await ask("POST", "games", readForm());
    if (game) await ask("DELETE", `games/${game.key}`);
    await join(next);
  }),
);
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
  if (/^[h?]$/i.test(event.key) && !(event.ctrlKey || event.metaKey)) hint();
});

export const ready = guarded(async () => {
  const key = localStorage.getItem(STORED);
  if (key) await join(await about(key, "GET"));
  else showSetup(true);
})();
