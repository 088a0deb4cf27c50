// Small boxes for card numbers. A space or a comma goes to the next, and a list fills several.

import { h } from "./dom.js";

/** `boxes` are the [label, text] of each. The labels are drawn only if `labelled`. */
export function group(name, legend, boxes, labelled = false) {
  return h(
    "fieldset",
    { class: labelled ? "boxes labelled" : "boxes" },
    h("legend", {}, legend),
    boxes.map(([label, value]) =>
      h(
        "label",
        {},
        h("bdi", { class: labelled ? null : "unseen" }, label),
        h("input", {
          name,
          value,
          inputmode: "numeric",
          autocomplete: "off",
          input: spread,
          keydown: travel,
          focus: (event) => event.target.select(),
        }),
      ),
    ),
  );
}

export const typedIn = (form, name) => new FormData(form).getAll(name);

/** Go to the box that a refusal names, or else to the first empty one. */
export function focusOnNamed(form, message) {
  const [named] = message.match(/(?<=card |got )\d+|(?<=^')[^']+/i) ?? [];
  const boxes = [...form.querySelectorAll("input")];
  const holding = (text) => (box) => box.value.trim() === text;
  (boxes.findLast(holding(named)) ?? boxes.find(holding("")))?.focus();
}

function boxesFrom(box) {
  const all = [...box.form.querySelectorAll("input")];
  return [all.slice(all.indexOf(box)), all[all.indexOf(box) - 1]];
}

/** What there is no box for stays in the group's last one, where the server will name it. */
function spread({ target }) {
  const words = target.value.trimStart().split(/[\s,;[\]]+/);
  if (words.length === 1) return;
  const [ahead] = boxesFrom(target);
  const given = words.filter(Boolean);
  const own = ahead.filter((box) => box.name === target.name || given.length === ahead.length);
  if (!given.length) target.value = "";
  own.slice(0, given.length).forEach((box, index) => {
    box.value = box === own.at(-1) ? given.slice(index).join(" ") : given[index];
  });
  const next = ahead[Math.min(given.length, own.length)];
  if (next) next.focus();
  else if (!words.at(-1) && given.length) own.at(-1).value += " "; // a further number stays apart
}

function travel(event) {
  const [ahead, previous] = boxesFrom(event.target);
  const empty = event.target.value.trim() && ahead.slice(1).find((box) => !box.value.trim());
  const goal = { Enter: empty, Backspace: !event.target.value && previous }[event.key];
  if (!goal) return;
  event.preventDefault();
  goal.focus();
}
