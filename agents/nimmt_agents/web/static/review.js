// The Review view. The server holds the file, and the address says what of it is shown.

import { noteAddress, readPlace, writePlace } from "./address.js";
import { fill, offerIn } from "./dom.js";
import { drawDecision, drawTotals } from "./judgement.js";
import { justPlayed } from "./play.js";
import { queue } from "./queue.js";
import { agents, ask, lines, offer } from "./server.js";

const view = document.querySelector("[data-view=review]");
const part = (selector) => view.querySelector(selector);
const inTurn = queue(view, "busy", () => part(".error"));
const form = part(".source").elements;
const slider = part("[type=range]");

let running = new AbortController();
let listing; // a page of the file's games
let player; // whose games are followed through the file
let shown; // the review on show, with the `subject` that it is of

const subject = ({ file, game, seat, agent }) => JSON.stringify([file, game, seat, agent]);

/** Stop whatever is under way, and do this instead. */
function instead(work) {
  running.abort();
  const { signal } = (running = new AbortController());
  return inTurn(async () => {
    part(".error").textContent = "";
    part(".retry").hidden = true;
    try {
      if (!signal.aborted) await work(signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      part(".working").hidden = true;
    }
  });
}

function showWork(text, { done, total } = {}) {
  part(".working").hidden = false;
  fill(part(".working span"), text, total && `: ${done} of ${total} moves`);
  if (total) part("progress").value = done / total;
  else part("progress").removeAttribute("value");
}

async function open(file, name, signal) {
  if (file.size > offer.upload.bytes) throw new Error(`${name} ${offer.upload.refusal}`);
  showWork(`Reading ${name}`);
  const opened = await ask("POST", `files?${new URLSearchParams({ name })}`, file, signal);
  listing = undefined;
  if (opened.file !== readPlace().file) {
    player = undefined;
    writePlace({ ...opened, seat: null, decision: null }, true);
  }
  shown = undefined;
  await follow(signal);
  if (!view.hidden) slider.focus({ preventScroll: true });
}

/** Show what the address names. */
async function follow(signal) {
  if (subject(readPlace()) !== shown?.subject) {
    shown = undefined;
    part(".game").hidden = true;
    if (!(await choose(signal))) return;
    shown = await judge(signal);
    part(".game").hidden = false;
    slider.max = shown.decisions.length - 1;
    drawTotals(shown, jump);
  }
  goTo((parseInt(readPlace().decision) || 1) - 1);
}

/** Fill in the form from the address, and the address with what it leaves open. */
async function choose(signal) {
  const { file, game = 1, seat, agent } = readPlace();
  const listed = () => listing?.games.find(({ number }) => number === Number(game));
  if (file !== listing?.file || !listed()) {
    listing = undefined;
    try {
      if (file) showWork("Reading the games");
      const route = `files/${encodeURIComponent(file)}/games/${parseInt(game) || 0}`;
      if (file) listing = { file, ...(await ask("GET", route, undefined, signal)) };
    } finally {
      drawListing(game);
    }
    if (!file) return false;
  }
  form.game.value = form.number.value = game;
  const { fault, title, names, players, variant, reviewer } = listed();
  fill(part(".notice"), !(fault && listing.notice.startsWith(fault)) && listing.notice);
  if (fault) throw new Error(fault);
  const same = players[form.seat.value] === player ? form.seat.value : players.indexOf(player);
  const absent = !seat && player !== undefined && same < 0;
  offerIn(form.seat, [...names.entries()], seat, player !== undefined && same);
  offerIn(form.agent, agents(variant, reviewer), agent);
  if (!absent) player = players[form.seat.value];
  fill(part(".about"), `${title}.`, absent && ` ${player} is not in this game.`);
  writePlace({ game, seat: form.seat.value, agent: form.agent.value });
  return true;
}

function drawListing(game) {
  const { name, count, games } = listing ?? {};
  [part(".intro").hidden, part(".fields").hidden] = [Boolean(listing), !listing];
  fill(part(".notice"));
  fill(part(".about"));
  if (!listing) return;
  const [first, last] = [games[0].number, games.at(-1).number];
  const choices = [
    first > 1 && [first - 1, "Earlier games…"],
    ...games.map(({ number, outcome }) => [number, `${number}: ${outcome ?? "cannot be read"}`]),
    last < count && [last + 1, "Later games…"],
  ];
  offerIn(form.game, choices.filter(Boolean), game);
  fill(part(".file-name"), name);
  fill(part(".count"), `Game of ${count.toLocaleString("en")}`);
  form.number.max = count;
}

async function judge(signal) {
  const place = readPlace();
  const query = new URLSearchParams({
    game: place.game,
    seat: place.seat,
    agent: form.agent.value,
  });
  showWork("Reviewing");
  for await (const line of lines(`files/${listing.file}/review?${query}`, signal)) {
    if (line.decisions) return { ...line, seat: Number(place.seat), subject: subject(place) };
    showWork("Reviewing", line);
  }
  throw new Error("The review broke off. Reload this page to try again.");
}

function goTo(index, isStep = false) {
  slider.value = index; // which keeps it in range
  const decision = shown.decisions[slider.value];
  slider.setAttribute("aria-valuetext", decision.moment);
  drawDecision(decision, shown.seat, shown.adviser);
  writePlace({ decision: slider.valueAsNumber + 1 }, isStep);
}

function jump(index) {
  goTo(index, true);
  part(".stepper").scrollIntoView({ block: "nearest" });
}

export const reviewJustPlayed = () =>
  instead(async (signal) => open(await justPlayed()(), "Your game", signal));

export function offerJustPlayed() {
  part(".just-played").hidden = !justPlayed();
}

export function enter() {
  offerJustPlayed();
  const before = subject(readPlace());
  noteAddress();
  if (part(".working").hidden || subject(readPlace()) !== before) instead(follow);
}

part(".just-played").addEventListener("click", reviewJustPlayed);
form.file.addEventListener("change", () => {
  const [file] = form.file.files;
  form.file.value = ""; // so that a mended file can be chosen again
  if (file) instead((signal) => open(file, file.name, signal));
});
part(".source").addEventListener("submit", (event) => event.preventDefault());
part(".fields").addEventListener("change", ({ target }) => {
  if (!target.reportValidity()) return;
  const { name, value } = target;
  if (target === form.number) form.game.focus(); // from where the arrows step again
  const changes = { agent: { agent: value }, seat: { seat: value, decision: null } }[name];
  writePlace(changes ?? { game: Number(value), seat: null, decision: null }, true);
  instead(follow);
});
part(".cancel").addEventListener("click", () =>
  instead(() => {
    part(".retry").hidden = Boolean(shown) || !readPlace().file;
  }),
);
part(".retry button").addEventListener("click", () => instead(follow));
slider.addEventListener("input", () => goTo(slider.valueAsNumber));
part(".previous").addEventListener("click", () => goTo(slider.valueAsNumber - 1));
part(".next").addEventListener("click", () => goTo(slider.valueAsNumber + 1));
addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const taken = event.altKey || event.metaKey || event.target === form.number;
  if (!step || taken || view.hidden || !shown) return;
  event.preventDefault();
  goTo(slider.valueAsNumber + step);
});
