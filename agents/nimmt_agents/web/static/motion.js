// Showing the engine's events one by one, with each card gliding from where it was.

import { h, offerIn } from "./dom.js";

const BEATS = { slow: 1100, normal: 600, fast: 250, instant: 0 }; // milliseconds
const calm = matchMedia("(prefers-reduced-motion: reduce)");
const paces = document.querySelectorAll("[name=pace]");

function offerPaces() {
  const choices = Object.keys(BEATS).map((name) => [name, name]);
  for (const select of paces)
    offerIn(select, choices, localStorage.getItem("nimmt-pace"), "normal");
}

for (const select of paces) {
  select.addEventListener("change", () => {
    localStorage.setItem("nimmt-pace", select.value);
    offerPaces();
  });
}
offerPaces();

/** `tell` hears each frame, even if the person skips. The caller then draws the table. */
export async function show(table, frames, tell) {
  const skip = table.part("skip");
  const stop = new AbortController();
  const hurried = () => stop.signal.aborted || table.root.closest(".busy-behind");
  const beat = () => (hurried() ? 0 : BEATS[paces[0].value]);
  const wait = (beats) =>
    new Promise((resolve) => {
      setTimeout(resolve, beat() * beats);
      stop.signal.addEventListener("abort", resolve);
    });
  const until = { signal: stop.signal };
  skip.addEventListener("click", () => stop.abort(), until);
  addEventListener("keydown", (event) => event.key === "Escape" && stop.abort(), until);
  skip.hidden = false;
  try {
    for await (const frame of frames) {
      if (beat() && frame.took.includes(frame.row)) {
        glide(table, beat(), () => overflow(table, frame));
        await wait(2.5);
      }
      tell(frame);
      glide(table, beat(), () => table.draw(frame.scene, { caption: frame.text }), frame.taker);
      table.part("rows").children[frame.row]?.classList.add("lit");
      if (beat()) await wait(lengthOf(frame));
    }
  } finally {
    stop.abort();
    if (document.activeElement === skip) table.holdFocus();
    skip.hidden = true;
  }
}

function lengthOf({ kind, took, scene }) {
  if (scene.pool.length) return 0.6;
  return { reveal: 1.8, round_over: 4, game_over: 0 }[kind] ?? (took.length ? 2 : 1);
}

/** Before a take, the card lies for a moment beside the row, so that the reason can be seen. */
function overflow(table, { card, row, end, reason }) {
  const doomed = table.part("rows").children[row];
  doomed.classList.add("doomed");
  const face = table.root.querySelector(`[data-card="${card}"]`);
  if (face) {
    face.replaceWith(h("span", { class: "slot" }));
    doomed.querySelector(end === "front" ? ".front" : ".last").replaceChildren(face);
  }
  for (const name of ["question", "tray", "opinion"]) table.part(name).replaceChildren();
  table.part("caption").textContent = reason;
}

/** Make a `change`, and animate it. Cards that leave the table fly to the seat of `taker`. */
function glide(table, beat, change, taker) {
  if (!beat || calm.matches) return change();
  const before = places(table);
  change();
  const after = places(table);
  const timing = { duration: beat * 0.75, easing: "cubic-bezier(.3, .7, .3, 1)" };
  for (const [key, { element, box }] of after) {
    const from = before.get(key)?.box;
    const start = from ? shift(box, from) : "rotateY(90deg)";
    const zIndex = from && Math.abs(from.top - box.top) > 2 ? 3 : 2;
    element.animate(
      [
        { transform: start, zIndex },
        { transform: "none", zIndex },
      ],
      timing,
    );
  }
  const seat = table.part("seats").children[taker];
  const pile = seat && (seat.querySelector(".score") ?? table.part("team .score"));
  for (const [key, { element, box }] of before) {
    if (pile && !after.has(key))
      fly(table, element, box, pile, { ...timing, duration: beat * 1.5 });
  }
}

function fly(table, element, box, pile, timing) {
  element.removeAttribute("data-card");
  element.setAttribute("aria-hidden", "true");
  element.classList.add("flying");
  Object.assign(element.style, { left: `${box.left}px`, top: `${box.top}px` });
  table.root.append(element);
  const end = { transform: shift(box, pile.getBoundingClientRect()), opacity: 0.2 };
  element.animate([{}, end], timing).finished.then(() => element.remove());
}

function places(table) {
  const cards = [...table.root.querySelectorAll("[data-card]")];
  return new Map(
    cards.map((element) => [
      element.dataset.card,
      { element, box: element.getBoundingClientRect() },
    ]),
  );
}

function shift(from, to) {
  const across = to.left + to.width / 2 - from.left - from.width / 2;
  const down = to.top + to.height / 2 - from.top - from.height / 2;
  return `translate(${across}px, ${down}px) scale(${to.width / from.width})`;
}
