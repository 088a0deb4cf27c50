// The form that names the players at a real table, for a new game or for the one in play.

import { typedIn } from "./boxes.js";
import { fill, h, offerIn, times } from "./dom.js";
import { offer } from "./server.js";
import { VERSION, changed, pinned } from "./sheet.js";

export class People {
  #sheet; // that is being changed, or nothing for a new game
  #answer; // the server's to it

  constructor(form) {
    this.form = form;
    form.elements.players.addEventListener("change", () =>
      this.#draw(typedIn(form, "names"), typedIn(form, "scores")),
    );
  }

  get isNew() {
    return !this.#sheet;
  }

  /** Without the server's `answer`, it is for a new game, which keeps the names and the target. */
  show(sheet, answer) {
    [this.#sheet, this.#answer] = [answer && sheet, answer];
    const { players, target } = this.form.elements;
    const entries = this.#sheet?.entries ?? [];
    const counts = offer.variants[0].players.map((count) => [count, count]);
    offerIn(players, counts, sheet?.names.length, 4);
    players.disabled = entries.some(({ kind, totals }) => kind === "turn" || totals);
    target.value = sheet?.target ?? offer.variants[0].target;
    // Totals that were typed now would have the entries below the spot added to them.
    const below = entries.slice(answer?.lines.length + 1);
    const unmended = answer?.spot?.problem || below.some(({ draft }) => !draft);
    this.form.querySelector(".unmended").hidden = !unmended;
    fill(this.form.querySelector("h2"), answer ? "The players" : "Advice at a real table");
    fill(this.form.querySelector(".main"), answer ? "Save" : "Begin");
    this.#draw(sheet?.names ?? [], answer?.totals ?? []);
  }

  /** The sheet that the form asks for. */
  read() {
    const [names, scores] = ["names", "scores"].map((name) => typedIn(this.form, name));
    const blank = { version: VERSION, scores, entries: [] };
    const sheet = { ...(this.#sheet ?? blank), names, target: this.form.elements.target.value };
    const entry = (this.#answer?.lines.length ?? 0) - 1;
    if (entry < 0 || scores.length !== sheet.scores.length) return { ...sheet, scores };
    const { totals: before } = sheet.entries[entry];
    const totals = pinned(scores, this.#answer.totals, before);
    return changed(sheet, { entry, part: "totals" }, totals.some(Boolean) ? { totals } : {});
  }

  #draw(names, scores) {
    const locked = this.form.querySelector(".unmended").hidden ? null : "";
    fill(
      this.form.querySelector(".people"),
      times(Number(this.form.elements.players.value), (seat) => [
        h("input", {
          name: "names",
          maxlength: 20,
          required: "",
          "aria-label": `Name of player ${seat + 1}`,
          value: names[seat] ?? (seat ? `Player ${seat + 1}` : "You"),
        }),
        h("input", {
          name: "scores",
          maxlength: 4,
          required: "",
          pattern: "\\s*\\d+\\s*",
          inputmode: "numeric",
          readonly: locked,
          value: scores[seat] ?? "0",
          "aria-label": `Bullheads of player ${seat + 1}`,
        }),
      ]).flat(),
    );
  }
}
