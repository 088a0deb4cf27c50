// Making elements. Strings become text nodes, so a name is never read as markup.

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter((child) => child || child === 0));
  return element;
}

/** Fill a select from [value, text, disabled] choices, and pick the first of `wanted` there. */
export function offerIn(select, choices, ...wanted) {
  fill(
    select,
    choices.map(([value, text, off]) => h("option", { value, disabled: off ? "" : null }, text)),
  );
  const open = choices.filter((choice) => !choice[2]).map(([value]) => String(value));
  select.value = wanted.map(String).find((value) => open.includes(value)) ?? open[0];
  return select;
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
