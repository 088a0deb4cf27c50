// The form that sets up a game.

import { card } from "./cards.js";
import { fill, h, offerIn, plural, times } from "./dom.js";
import { agents, offer } from "./server.js";

/** Fills in `form`, and returns a function that reads what the server needs from it. */
export function newGame(form) {
  const { variant, players, rounds, others } = form.elements;
  const seats = form.querySelector(".each-seat");
  const each = () => [...seats.querySelectorAll("select")].map((select) => select.value);
  let picked; // the person's own choice of the other players, which outlasts a change of variant

  function update(kept) {
    const game = offer.variants.find(({ name }) => name === variant.value);
    const lengths = game.target
      ? [["", `to ${game.target}`], ...[1, 2, 3, 5].map(lengthOf)]
      : [lengthOf(1)];
    form.querySelector(".twist").textContent = game.twist;
    offerIn(
      players,
      game.players.map((count) => [count, count]),
      players.value,
      4,
    );
    offerIn(rounds, lengths, rounds.length > 1 ? rounds.value : "");
    offerIn(others, agents(game.name), picked, game.opponent);
    fill(
      seats,
      times(players.value - 1, (index) =>
        h(
          "label",
          {},
          `Seat ${index + 1} `,
          offerIn(h("select"), agents(game.name), kept[index], others.value),
        ),
      ),
    );
  }

  fill(
    form.querySelector(".fan"),
    [6, 25, 55, 77, 100].map((number) => card(number)),
  );
  offerIn(
    variant,
    offer.variants.map(({ name }) => [name, name.includes(":") ? name : name.replace("_", " ")]),
  );
  variant.addEventListener("change", () => update([]));
  players.addEventListener("change", () => update(each()));
  others.addEventListener("change", () => {
    picked = others.value;
    update([]);
  });
  update([]);
  return () => ({
    variant: variant.value,
    opponents: each(),
    rounds: Number(rounds.value) || null,
  });
}

const lengthOf = (count) => [count, plural(count, "round")];
