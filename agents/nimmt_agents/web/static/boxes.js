// Small boxes for card numbers. A space or a comma goes to the next, and a list fills several.

import { h } from "./dom.js";

/** The boxes' labels are drawn only if `labelled`. The first `required` of them must be filled. */
export function group(name, legend, boxes, how = {}) {
  const { labelled = false, required = boxes.length, inputmode = "numeric" } = how;
  return h(
    "fieldset",
    { class: labelled ? "boxes labelled" : "boxes" },
    h("legend", {}, legend),
    boxes.map(({ label, text }, index) =>
      h(
        "label",
        {},
        h("bdi", { class: labelled ? null : "unseen" }, label),
        h("input", {
          name,
          value: text,
          inputmode,
          "aria-required": index < required,
          autocomplete: "off",
          input: spread,
          keydown: travel,
          focus: (event) => event.target.select(),
        }),
      ),
    ),
  );
}

const isLacking = (box) => box.ariaRequired === "true" && !box.value.trim();

export const typedIn = (form, name) => new FormData(form).getAll(name);

/** Go to the box that a refusal names, or else to the first empty one. */
export function focusOnNamed(form, message) {
  const [named] = message.match(/(?<=card |got )\d+|(?<=^')[^']+/i) ?? [];
  const boxes = [...form.querySelectorAll("input")];
  (boxes.findLast((box) => box.value.trim() === named) ?? boxes.find(isLacking))?.focus();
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
  const empty = !isLacking(event.target) && ahead.find(isLacking);
  const goal = { Enter: empty, Backspace: !event.target.value && previous }[event.key];
  if (!goal) return;
  event.preventDefault();
  goal.focus();
}
