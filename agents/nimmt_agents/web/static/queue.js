// Doing one thing at a time. What is asked for meanwhile waits its turn, and is never dropped.

/** Runs work in order, with `view` in the class `state`, and shows what goes wrong in `place()`. */
export function queue(view, state, place) {
  let last = Promise.resolve();
  let pending = 0;
  function count(change) {
    view.classList.toggle(state, (pending += change) > 0);
    view.classList.toggle(`${state}-behind`, pending > 1);
  }
  function complain(error) {
    place().textContent = error.message;
    place().scrollIntoView({ block: "nearest" });
  }
  return (work) => {
    count(1);
    return (last = last
      .then(work)
      .catch(complain)
      .finally(() => count(-1)));
  };
}

/** Makes handlers for what a person does. Each cuts short the placing that it would wait for. */
export function guarding(view, place) {
  const add = queue(view, "busy", place);
  return (work) => (event) => {
    event?.preventDefault();
    view.querySelector(".skip").click();
    return add(() => {
      place().textContent = "";
      return work(event);
    });
  };
}

const DOUBLE_TAP = { milliseconds: 400, pixels: 24 };

/** The second tap would act again, or on whatever has come to lie there. The Enter key clicks too. */
export function ignoreDoubleTaps(view) {
  let last;
  function listen(event) {
    if (!event.isTrusted || !event.target.closest("button, .row")) return;
    const soon = event.timeStamp - last?.timeStamp < DOUBLE_TAP.milliseconds;
    const apart = Math.hypot(event.clientX - last?.clientX, event.clientY - last?.clientY);
    if (soon && apart < DOUBLE_TAP.pixels) {
      event.preventDefault();
      event.stopPropagation();
    } else last = event;
  }
  view.addEventListener("click", listen, true);
  view.addEventListener("beforeinput", () => (last = undefined), true);
}
