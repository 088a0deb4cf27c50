// The Review view. The browser holds the record, and sends it with each request.

import { fill, h, offerIn } from "./dom.js";
import { justPlayed } from "./play.js";
import { guarding } from "./queue.js";
import { agents, ask, offer } from "./server.js";
import { Table } from "./table.js";

const view = document.querySelector("[data-view=review]");
const part = (selector) => view.querySelector(selector);
const guarded = guarding(view, () => part(".error"));
const table = new Table(part(".table"));
const form = part(".source").elements;
const slider = part("[type=range]");
let record, games, review;

async function open(file, name) {
  if (file.size > offer.upload.bytes) throw new Error(offer.upload.refusal);
  const copy = new Blob([await file.arrayBuffer()]); // the file may change on its disk
  ({ games } = await ask("POST", "records", copy));
  record = copy;
  part(".file-name").textContent = name;
  part(".intro").hidden = true;
  part(".fields").hidden = false;
  offerIn(
    form.game,
    games.map(({ title }, index) => [index + 1, `${index + 1}: ${title}`]),
  );
  fill(form.seat);
  await judge();
}

async function judge() {
  const { names, variant, reviewer } = games[form.game.value - 1];
  offerIn(
    form.seat,
    names.map((name, seat) => [seat, name]),
    form.seat.value,
  );
  offerIn(form.agent, agents(variant, reviewer), form.agent.value);
  const chosen = new URLSearchParams(
    ["game", "seat", "agent"].map((name) => [name, form[name].value]),
  );
  part(".game").hidden = true;
  fill(part(".working"), "Reviewing…");
  review = await ask("POST", `review?${chosen}`, record).finally(() => fill(part(".working")));
  part(".game").hidden = false;
  slider.max = review.decisions.length - 1;
  drawTotals();
  goTo(0);
  if (!view.contains(document.activeElement)) slider.focus();
}

function drawTotals() {
  const { adviser, totals, costliest, decisions } = review;
  fill(
    part(".totals"),
    totals.map(([title, figure, meaning]) =>
      h("div", {}, h("dt", {}, title), h("dd", {}, h("b", {}, figure), h("small", {}, meaning))),
    ),
  );
  const jump = (index) => {
    goTo(index);
    part(".stepper").scrollIntoView({ block: "nearest" });
  };
  fill(
    part(".costliest"),
    costliest.map(([index, words]) =>
      h("li", {}, h("button", { click: () => jump(index) }, words)),
    ),
  );
  fill(
    part(".no-costs"),
    !costliest.length &&
      (decisions[0].loss === null
        ? `${adviser} does not say what a move costs. master and search do.`
        : `${adviser} sees no loss.`),
  );
}

function goTo(index) {
  slider.value = index; // which keeps it in range
  const { moment, question, scene, made, loss, sequel, ...decision } =
    review.decisions[slider.value];
  const moves = decision.moves.map((move) => ({ ...move, made: move.action === made }));
  const played = moves.find((move) => move.made).label;
  const verdict = `Played: ${played}${loss === null ? "" : `, for a loss of ${loss}`}`;
  table.draw(scene, { seat: review.seat, moves, question: verdict, adviser: review.adviser });
  part(".asked").textContent = question;
  slider.setAttribute("aria-valuetext", moment);
  drawMoves(moves);
  fill(
    part(".log"),
    sequel.map((line) => h("li", {}, line)),
  );
}

function drawMoves(moves) {
  const columns = [
    ["Chance", "chance"],
    ["Margin", "margin"],
  ].filter(([, key]) => moves[0][key]);
  const heading = (title) => h("th", { scope: "col" }, title);
  const line = (move) =>
    h(
      "tr",
      { class: move.made ? "made" : null },
      h("th", { scope: "row" }, move.label),
      columns.map(([, key]) => h("td", {}, move[key])),
      h("td", {}, [move.made && "played", move.chosen && "★ choice"].filter(Boolean).join(", ")),
    );
  fill(
    part(".moves"),
    h("thead", {}, h("tr", {}, ["Move", ...columns.map(([title]) => title), "Note"].map(heading))),
    h("tbody", {}, moves.map(line)),
  );
}

export const reviewJustPlayed = guarded(async () => open(await justPlayed()(), "Your game"));

export function enter() {
  part(".just-played").hidden = !justPlayed();
}

part(".just-played").addEventListener("click", reviewJustPlayed);
form.file.addEventListener(
  "change",
  guarded(async () => {
    const [file] = form.file.files;
    form.file.value = ""; // so that a mended file can be chosen again
    if (file) await open(file, file.name);
  }),
);
part(".fields").addEventListener("change", guarded(judge));
slider.addEventListener("input", () => goTo(slider.valueAsNumber));
part(".previous").addEventListener("click", () => goTo(slider.valueAsNumber - 1));
part(".next").addEventListener("click", () => goTo(slider.valueAsNumber + 1));
part(".game").addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step && event.target !== slider && !event.altKey) goTo(slider.valueAsNumber + step);
});
