// A bot in JavaScript: nimmt arena "cmd:node examples/bot.js"
// The protocol is in docs/entrants.md. Standard output is for replies: log with console.error.

const readline = require("node:readline");

const PLAY = 1;
const ROW = 2;

// The index of the first smallest number.
const least = (numbers) => numbers.indexOf(Math.min(...numbers));

// The card that costs the least if placed at once; of those, the one closest to its row's end.
function card(seat) {
  const { cost, gap } = seat.outlook;
  return seat.hand[least(seat.hand.map((_, slot) => 1000 * cost[slot] + gap[slot]))];
}

function move(seat, chance) {
  if (seat.phase === PLAY) return card(seat);
  if (seat.phase === ROW) return "ABCDEFGH"[seat.cheapest_row];
  return seat.moves[chance % seat.moves.length]; // a variant's decision, made at random
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const message = JSON.parse(line);
  const reply =
    message.type === "hello"
      ? { protocol: 1 }
      : { id: message.id, move: move(message.seat, message.chance) };
  console.log(JSON.stringify(reply));
});
