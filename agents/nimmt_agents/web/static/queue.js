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
