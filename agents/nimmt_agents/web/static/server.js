// Talking to the server.

export async function request(method, route, body) {
  const sent = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(`api/v1/${route}`, { method, body: sent }).catch(() => {
    throw new Error("The server does not answer. Start nimmt web again, and try once more.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const ask = async (...given) => (await request(...given)).json();

/** Variants, agents, bullheads and limits. */
export const offer = await ask("GET", "offer");

/** The choices for a select of agents. `first` names the one that leaves it to the server. */
export function agents(variant, first) {
  const { refusing } = offer.variants.find(({ name }) => name === variant);
  const listed = offer.agents.map(([key, name]) => [key, name, refusing.includes(key)]);
  return first ? [["", first], ...listed] : listed;
}

/** Makes handlers that run one at a time in `view`, and show what goes wrong in `place()`. */
export function guarding(view, place) {
  return (work) => async (event) => {
    event?.preventDefault?.();
    if (view.classList.contains("busy")) return;
    view.classList.add("busy");
    place().textContent = "";
    try {
      await work(event);
    } catch (error) {
      place().textContent = error.message;
      place().scrollIntoView({ block: "nearest" });
    } finally {
      view.classList.remove("busy");
    }
  };
}
