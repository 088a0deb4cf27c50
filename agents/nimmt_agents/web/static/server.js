// Talking to the server.

const SILENT = "The server does not answer. Start nimmt web again, and try once more.";

export async function request(method, route, body, signal) {
  const sent = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(`api/v1/${route}`, { method, body: sent, signal }).catch(() => {
    throw new Error(SILENT);
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const ask = async (...given) => (await request(...given)).json();

/** The lines of JSON in an answer, as they arrive. */
export async function* lines(route, signal) {
  const { body } = await request("POST", route, undefined, signal);
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const { done, value } = await reader.read().catch(() => Promise.reject(new Error(SILENT)));
    if (done) return;
    const whole = (rest + value).split("\n");
    rest = whole.pop();
    for (const line of whole.map((text) => JSON.parse(text))) {
      if (line.error) throw new Error(line.error);
      yield line;
    }
  }
}

/** Variants, agents, bullheads and limits. They change if the server is started anew. */
export const offer = {};
export const renewOffer = async () => Object.assign(offer, await ask("GET", "offer"));
await renewOffer();

/** The choices for a select of agents. With `usual`, the first leaves it to the server. */
export function agents(variant, usual) {
  const refusing = offer.variants.find(({ name }) => name === variant)?.refusing ?? [];
  const listed = offer.agents.map((name) => [name, name, refusing.includes(name)]);
  return usual ? [["", `default: ${usual}`], ...listed] : listed;
}
