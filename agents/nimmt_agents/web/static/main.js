// Switching among the three views, by the address's fragment.

import * as play from "./play.js";
import * as advice from "./real-table.js";
import * as review from "./review.js";

const ENTER = { play: () => {}, review: review.enter, advice: advice.enter };

function route() {
  const wanted = location.hash.slice(1).split("?")[0];
  const name = Object.hasOwn(ENTER, wanted) ? wanted : "play";
  for (const view of document.querySelectorAll("[data-view]"))
    view.hidden = view.dataset.view !== name;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash.split("?")[0] === `#${name}` ? "page" : null;
  }
  ENTER[name]();
}

document.querySelector(".look-back").addEventListener("click", () => {
  history.pushState(null, "", "#review");
  route();
  review.reviewJustPlayed();
});
addEventListener("hashchange", route);
route();
play.ready.then(review.offerJustPlayed); // a game that was finished before a reload
