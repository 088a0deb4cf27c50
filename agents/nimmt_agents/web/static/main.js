// Switching among the three views, by the address's fragment.

import * as play from "./play.js";
import * as advice from "./real-table.js";
import * as review from "./review.js";

const ENTER = { play: () => {}, review: review.enter, advice: advice.enter };

function route() {
  const wanted = location.hash.slice(1);
  const name = Object.hasOwn(ENTER, wanted) ? wanted : "play";
  for (const view of document.querySelectorAll("[data-view]"))
    view.hidden = view.dataset.view !== name;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  ENTER[name]();
}

document.querySelector(".look-back").addEventListener("click", () => {
  location.hash = "review";
  review.reviewJustPlayed();
});
addEventListener("hashchange", route);
route();
play.ready.then(review.enter); // a game that was finished before a reload
