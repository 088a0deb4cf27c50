// The form that sets up a game.

import { card } from "./cards.js";
import { fill, h, offerIn, plural, times } from "./dom.js";
import { agents, offer } from "./server.js";

const STORED = "nimmt-new-game";

/** Fills in `form`. `read` gives what the server needs from it, and `renew` follows the offer. */
export function newGame(form) {
  const { variant, players, rounds, others } = form.elements;
  const seats = form.querySelector(".each-seat");
  const each = () => [...seats.querySelectorAll("select")].map((select) => select.value);
  const last = JSON.parse(localStorage.getItem(STORED)) ?? {};
  const sameAgents = `${last.own}` === `${offer.own}`; // or the server's own come first
  let picked = sameAgents ? last.picked : undefined; // it outlasts a change of variant

  function update(kept, wanted = {}) {
    const game = offer.variants.find(({ name }) => name === variant.value);
    const lengths = game.target
      ? [["", `to ${game.target}`], ...[1, 2, 3, 5].map(lengthOf)]
      : [lengthOf(1)];
    form.querySelector(".twist").textContent = game.twist;
    offerIn(
      players,
      game.players.map((count) => [count, count]),
      wanted.players ?? players.value,
      4,
    );
    offerIn(rounds, lengths, wanted.rounds ?? (rounds.length > 1 ? rounds.value : ""));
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
  function renew(kept = each(), wanted = {}) {
    const shown = (name) => (name.includes(":") ? name : name.replace("_", " "));
    const choices = offer.variants.map(({ name }) => [name, shown(name)]);
    offerIn(variant, choices, wanted.variant ?? variant.value);
    update(kept, wanted);
  }

  function read() {
    const opponents = each();
    const fields = { variant: variant.value, players: players.value, rounds: rounds.value };
    localStorage.setItem(STORED, JSON.stringify({ ...fields, opponents, picked, own: offer.own }));
    return { variant: variant.value, opponents, rounds: Number(rounds.value) || null };
  }

  variant.addEventListener("change", () => update([]));
  players.addEventListener("change", () => update(each()));
  others.addEventListener("change", () => {
    picked = others.value;
    update([]);
  });
  renew(sameAgents ? last.opponents : [], last);
  return { read, renew };
}

const lengthOf = (count) => [count, plural(count, "round")];
