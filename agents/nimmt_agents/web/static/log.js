// The list of what happened. A line has the engine's `kind`, `text` and `reason`.

import { h } from "./dom.js";

export const logLine = ({ kind, text, reason }) =>
  h("li", { class: kind }, text, reason && h("small", {}, ` ${reason}`));

export function addToLog(log, line) {
  log.append(logLine(line));
  log.scrollTop = log.scrollHeight;
}

/** Make a log hold `lines`. Only new ones are added, so that a screen reader says each once. */
export function showLog(log, lines) {
  const items = lines.map(logLine);
  if (![...log.children].every((item, index) => item.isEqualNode(items[index] ?? null)))
    log.replaceChildren();
  const news = items.slice(log.children.length);
  log.append(...news);
  if (news.length) log.scrollTop = log.scrollHeight;
}
