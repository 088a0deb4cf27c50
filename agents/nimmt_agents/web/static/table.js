// Drawing a scene, with the moves that the server offers as buttons.

import { bull, card, letter, marks, opinion, spoken } from "./cards.js";
import { fill, h, plural, times } from "./dom.js";

const VERBS = { card: "Play", draft: "Pick" };
const ON_CARDS = ["card", "draft"];

export class Table {
  /** With `onMove`, moves are buttons, and the arrow keys go from one to the next. */
  constructor(root, onMove) {
    Object.assign(this, { root, onMove });
    root.append(document.getElementById("table").content.cloneNode(true));
    if (onMove) root.addEventListener("keydown", (event) => this.#arrow(event));
    root.addEventListener("mousedown", (event) => event.detail === 2 && event.preventDefault());
  }

  part(name) {
    return this.root.querySelector(`.${name}`);
  }

  draw(scene, { seat = 0, moves = [], question = "", caption = "", banner, adviser } = {}) {
    const { rows, players, pool, rules } = scene;
    [this.rules, this.twoEnded] = [rules, scene.two_ended];
    const inTeam = (index) => players.length > rules.players && index < rules.players;
    const find = (kind, value) => moves.find((move) => move.kind === kind && move.value === value);
    const width = Math.max(...rows.map((row) => row.cards.length + row.cow + row.free));
    this.root.style.setProperty("--slots", width + 1 + scene.two_ended);
    const crowded = players.length > 5;
    this.root.style.setProperty("--across", Math.ceil(players.length / (crowded ? 2 : 1)));
    this.root.classList.toggle("crowded", crowded);
    this.root.classList.toggle("drafting", pool.length > 0);
    fill(this.part("moment"), h("b", {}, scene.moment), h("span", {}, scene.game));
    fill(
      this.part("seats"),
      players.map((player, index) => seatOf(player, index === seat, inTeam(index), rules)),
      inTeam(0) && teamOf(scene),
    );
    fill(
      this.part("rows"),
      pool.length ? [] : rows.map((row, index) => this.#row(row, index, find("row", index))),
    );
    fill(
      this.part("specials"),
      scene.specials.map((name) => h("b", {}, name)),
      scene.footnote,
    );
    fill(
      this.part("pool"),
      pool.map((number) => this.#held(number, find("draft", number))),
    );
    fill(
      this.part("hand"),
      players[seat].hand.map((number) =>
        this.#held(
          number,
          find("card", number),
          moves.filter((move) => move.on_card && move.value === number),
        ),
      ),
    );
    fill(
      this.part("known"),
      players.map((player, index) => index !== seat && knownOf(player, rules)),
    );
    fill(
      this.part("tray"),
      moves
        .filter((move) => !move.on_card && !ON_CARDS.includes(move.kind))
        .map((move) => {
          const about =
            move.kind === "row" ? plural(rows[move.value].bullheads, "bullhead") : move.about;
          return this.#move(
            move,
            null,
            h("b", {}, move.label),
            about && h("small", {}, ` ${about}`),
          );
        }),
    );
    fill(this.part("opinion"), adviser ? opinion(adviser, moves) : []);
    fill(this.part("banner"), banner);
    this.part("caption").textContent = caption;
    if (this.part("question").textContent !== question) fill(this.part("question"), question);
  }

  /** Redrawing removes the button that was pressed, so the focus waits at the prompt. */
  holdFocus() {
    this.part("prompt").focus({ preventScroll: true });
  }

  /** The second half of a double click would land on the next decision. */
  #click(move) {
    return (event) => event.detail !== 2 && this.onMove(move);
  }

  #move(move, label, ...face) {
    const kind = ["move", `${move.kind}-move`, move.on_card && "on-card", move.chosen && "best"]
      .filter(Boolean)
      .join(" ");
    if (!this.onMove) return h("span", { class: kind }, ...face, marks(move));
    const shown = label ? [h("span", { class: "unseen" }, label), hidden(face)] : face;
    return h("button", { class: kind, click: this.#click(move) }, ...shown, marks(move));
  }

  /** Under the card are the `others` of the ways to play it. */
  #held(number, move, others = []) {
    const face = card(number, this.rules);
    return h(
      "li",
      {},
      move ? this.#move(move, `${VERBS[move.kind]} ${spoken(number, this.rules)}`, face) : face,
      others.map((other) => this.#move(other, ...wordsFor(other))),
    );
  }

  #row(row, index, move) {
    const click = move && this.onMove && this.#click(move); // the tray has its button
    return h(
      "li",
      { class: click ? "row open" : "row", click },
      h(
        "span",
        { class: "label" },
        h("b", {}, h("span", { class: "unseen" }, "Row "), letter(index)),
        score(row.bullheads),
      ),
      h(
        "span",
        { class: "slots" },
        this.twoEnded && frontOf(row),
        row.cards.map((number) => card(number, this.rules)),
        row.cow &&
          h("span", {
            class: "card cow",
            role: "img",
            "aria-label": "The cow",
            "data-card": "cow",
          }),
        times(row.free, () => h("span", { class: "slot" })),
        h("span", { class: "slot last", title: "The card that comes here takes the row" }, bull()),
        h("span", { class: "unseen" }, `Room for ${row.free} more.`),
      ),
      row.marks.length > 0 &&
        h(
          "span",
          { class: "tags" },
          row.marks.map((mark) => h("b", {}, mark)),
        ),
    );
  }

  #arrow(event) {
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    const buttons = [...this.root.querySelectorAll("button.move")];
    if (!step || !buttons.length || event.altKey || event.metaKey) return;
    const from = buttons.indexOf(document.activeElement);
    buttons.at((from < 0 ? Math.min(step, 0) : from + step) % buttons.length).focus();
    event.preventDefault();
  }
}

const hidden = (face) => h("span", { "aria-hidden": "true" }, face);

/** What a move under a card says in full, and on its button. A label may be "24 as 42". */
function wordsFor({ kind, label, value }) {
  if (!label.startsWith(value)) return [label, label.replace(` ${value}`, "")];
  return [`${kind[0].toUpperCase()}${kind.slice(1)} ${label}`, label.replace(value, "⇄")];
}

function score(bullheads) {
  return h(
    "span",
    { class: "score", role: "img", "aria-label": plural(bullheads, "bullhead") },
    bull(),
    bullheads,
  );
}

/** Where a card goes that is lower than the row's first. */
function frontOf({ free }) {
  const title = `A lower card comes here${free ? "" : ", and takes the row"}`;
  return h("span", { class: free ? "slot front" : "slot front full", title }, free ? "◂" : bull());
}

function teamOf({ players, team_note }) {
  return h(
    "li",
    { class: "team" },
    h("b", {}, "Team"),
    score(players[0].score),
    h("small", { class: "notes" }, team_note),
  );
}

function seatOf(player, own, inTeam, rules) {
  const kinds = ["seat", own && "own", player.active && "active"].filter(Boolean);
  return h(
    "li",
    { class: kinds.join(" ") },
    h("span", { class: "name" }, h("bdi", {}, player.name)),
    !inTeam && score(player.score),
    player.card ? card(player.card, rules, !player.waiting) : h("span", { class: "slot" }),
    h("small", { class: "notes" }, player.notes.join("; ")),
  );
}

function knownOf({ name, hand }, rules) {
  const known = hand.filter(Boolean);
  return (
    known.length > 0 &&
    h(
      "li",
      {},
      h("bdi", {}, name),
      h(
        "span",
        {},
        known.map((number) => card(number, rules)),
      ),
    )
  );
}
