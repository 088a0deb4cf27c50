// The Play view. The server holds the game, and the browser only its key.

import { fill, h, offerIn } from "./dom.js";
import { addToLog, showLog } from "./log.js";
import { show } from "./motion.js";
import { newGame } from "./new-game.js";
import { drawPoints } from "./points.js";
import { guarding, queue } from "./queue.js";
import { agents, ask, offer, renewOffer, request } from "./server.js";
import { Table } from "./table.js";

const STORED = "nimmt-game";
const view = document.querySelector("[data-view=play]");
const part = (selector) => view.querySelector(selector);
const guarded = guarding(view, () => part(".error"));
const ponder = queue(view, "thinking", () => part(".error"));
const table = new Table(part(".table"), make);
const setup = newGame(part(".setup"));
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
  const question = game.over ? game.log.at(-1).text : game.question;
  const latest = game.log.findLast(({ kind }) => kind === "round_over" || kind === "reveal");
  const banner = latest?.kind === "round_over" && latest.text;
  asking = game.over ? undefined : game;
  table.draw(game.scene, { moves: game.moves, question, banner, ...hint });
  showLog(part(".log"), game.log);
  drawPoints(part(".points"), game);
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

/** Sit down at a game: a new one, or one that is under way. */
async function join(next) {
  showSetup(false);
  part(".rules").textContent = next.rules;
  part(".download").href = `api/v1/games/${next.key}/record`;
  const adviser = part("[name=adviser]");
  const variant = offer.variants.find(({ name }) => name === next.scene.rules.variant);
  offerIn(adviser, agents(variant.name, variant.adviser), adviser.value);
  fill(part(".log"));
  if (!next.frames) {
    showLog(part(".log"), next.log);
    table.draw(next.scene); // the agents may be in mid-turn, and their cards move on from here
  }
  await advance(next);
}

/** A request about the game. If the server has lost it, the page offers a new one. */
async function about(key, method, route = "", body = undefined) {
  try {
    return await ask(method, `games/${encodeURIComponent(key)}${route}`, body);
  } catch (error) {
    if (error.status !== 404) throw error;
    if (localStorage.getItem(STORED) === key) localStorage.removeItem(STORED);
    else if (localStorage.getItem(STORED)) {
      guarded(resume)();
      throw new Error("Another tab has begun a new game. This is it.");
    }
    game = undefined;
    showSetup(true);
    throw error;
  }
}

/** Go to this browser's game, which any of its tabs may have begun. */
async function resume() {
  const key = localStorage.getItem(STORED);
  try {
    if (key && key !== game?.key) await join(await about(key, "GET"));
  } finally {
    if (!game) showSetup(true);
  }
}

/** The server may have been started anew, with other agents. */
const renewSetup = () => renewOffer().then(() => setup.renew());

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
    const isKept = !game && localStorage.getItem(STORED); // for a server with other agents
    if (isKept && !confirm("Begin a new game, and give up the one that is kept?")) return;
    const next = await ask("POST", "games", setup.read()).catch(async (error) => {
      await renewSetup();
      throw error;
    });
    localStorage.setItem(STORED, next.key);
    if (game) await ask("DELETE", `games/${game.key}`);
    await join(next);
  }),
);
part(".again").addEventListener("click", () => {
  showSetup(true);
  part("[name=variant]").focus();
  guarded(renewSetup)();
});
part(".resume").addEventListener("click", () => {
  showSetup(false);
  table.holdFocus();
});
part(".hint").addEventListener("click", hint);
table.root.addEventListener("keydown", (event) => {
  if (/^[h?]$/i.test(event.key) && !(event.ctrlKey || event.metaKey)) hint();
});

addEventListener("storage", ({ key }) => key === STORED && guarded(resume)());

export const ready = guarded(resume)();
