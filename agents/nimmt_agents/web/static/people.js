// The form that names the players at a real table.

import { typedIn } from "./boxes.js";
import { fill, h, offerIn, times } from "./dom.js";
import { offer } from "./server.js";

export class People {
  #seated; // how many players the entries so far are for

  constructor(form) {
    this.form = form;
    this.keep = form.querySelector(".keep");
    form.elements.players.addEventListener("change", () => this.#draw(this.read()));
  }

  show(table) {
    const counts = offer.variants[0].players.map((count) => [count, count]);
    this.#seated = table?.entries.length ? table.names.length : undefined;
    offerIn(this.form.elements.players, counts, table?.names.length, 4);
    this.#draw(table ?? {});
  }

  read() {
    return { names: typedIn(this.form, "names"), scores: typedIn(this.form, "scores") };
  }

  /** Did this submission ask to keep the entries? Enter in a box does, where they can be kept. */
  keeps({ submitter }) {
    return submitter === this.keep && !this.keep.hidden;
  }

  #draw({ names = [], scores = [] }) {
    const count = Number(this.form.elements.players.value);
    const begin = this.form.querySelector(".begin");
    this.keep.hidden = count !== this.#seated;
    begin.classList.toggle("main", this.keep.hidden);
    begin.textContent = this.#seated ? "Begin a new game" : "Begin";
    fill(
      this.form.querySelector(".people"),
      times(count, (seat) => [
        h("input", {
          name: "names",
          maxlength: 20,
          required: "",
          "aria-label": `Name of player ${seat + 1}`,
          value: names[seat] ?? (seat ? `Player ${seat + 1}` : "You"),
        }),
        h("input", {
          name: "scores",
          maxlength: 3,
          inputmode: "numeric",
          value: scores[seat] ?? "0",
          "aria-label": `Bullheads of player ${seat + 1}`,
        }),
      ]).flat(),
    );
  }
}
