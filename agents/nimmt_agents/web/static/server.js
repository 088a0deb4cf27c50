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

/** The choices for a select of agents. With `usual`, the first leaves it to the server. */
export function agents(variant, usual) {
  const refusing = offer.variants.find(({ name }) => name === variant)?.refusing ?? [];
  const listed = offer.agents.map(([key, name]) => [key, name, refusing.includes(key)]);
  return usual ? [["", `default: ${usual}`], ...listed] : listed;
}
