// The node's operations, and word of when to ask them again.

const ANSWER_MS = 20_000;
// A Pi may take minutes to load a model.
export const THINKING_MS = 600_000;
// Later than this, the same words again are meant as another message.
const SAME_CALL_MS = 120_000;
const RETRY_MS = 3_000;
// The node gives a sign of life every 25 s. Wi-Fi that has gone gives no error at all.
const SILENCE_MS = 40_000;

export class Refusal extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export async function call(method, params = {}, patienceMs = ANSWER_MS) {
  let reply;
  try {
    const response = await fetch("/rpc", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
      signal: AbortSignal.timeout(patienceMs),
    });
    reply = await response.json();
  } catch {
    throw new Refusal("unreachable", "the node did not answer; check the Wi-Fi, and try again");
  }
  if (reply.error) throw new Refusal(reply.error.data.code, reply.error.message);
  return reply.result;
}

const unanswered = new Map();

/** For a call with an effect. If its answer is lost, trying again does not do it twice. */
export async function callOnce(method, params) {
  const same = JSON.stringify([method, params]);
  const key = unanswered.get(same) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  if (!unanswered.has(same)) setTimeout(() => unanswered.get(same) === key && unanswered.delete(same), SAME_CALL_MS);
  unanswered.set(same, key);
  const result = await call(method, { ...params, idempotency_key: key });
  unanswered.delete(same);
  return result;
}

export const run = (action, args) => callOnce("step.run", { action, args });

/** Calls back whenever the node may have changed. A hidden page hangs up, so the node can sleep. */
export function watch(onChange) {
  let source, timer;
  const reconnectIn = (ms) => {
    clearTimeout(timer);
    timer = setTimeout(connect, ms);
  };
  const hangUp = () => {
    source?.close();
    clearTimeout(timer);
  };
  function connect() {
    hangUp();
    if (document.hidden) return;
    source = new EventSource("/rpc/events?kinds=none");
    source.addEventListener("head", () => {
      reconnectIn(SILENCE_MS);
      onChange();
    });
    source.onerror = () => {
      source.close();
      reconnectIn(RETRY_MS);
      onChange();
    };
    source.addEventListener("end", source.onerror);
    reconnectIn(SILENCE_MS);
  }
  const watching = new AbortController();
  watching.signal.onabort = hangUp;
  document.addEventListener("visibilitychange", connect, { signal: watching.signal });
  addEventListener("online", connect, { signal: watching.signal });
  connect();
  return watching;
}
