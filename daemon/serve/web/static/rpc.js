// The node's operations, and word of when to ask them again.

const ANSWER_MS = 20_000;
// A Pi may take minutes to load a model.
export const THINKING_MS = 600_000;
// Later than this, the same call again is meant as another.
const SAME_CALL_MS = 600_000;
// Whatever is not known to be a read is taken to have an effect.
const READS = /^(hello|status|budget|trace)$|\.(list|show|read|status|history|search|held|files|get|view|preview|review|convert|inputs|titles|offers|radios|carriers|frames|airtime|link)$/;
const RETRY_MS = 3_000;
// The node gives a sign of life every 25 s. Wi-Fi that has gone gives no error at all.
const SILENCE_MS = 40_000;

export class Refusal extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

async function post(method, params, patienceMs) {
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

// Calls that may or may not have been done. They are stored, since a lost answer invites a reload.
const unanswered = () => JSON.parse(localStorage.getItem("unanswered") ?? "[]")
  .filter((each) => each.draft || Date.now() - each.at < SAME_CALL_MS);

const revise = (change) => localStorage.setItem("unanswered", JSON.stringify(change(unanswered())));

/**
 * If the answer to an effect is lost, making the same call again does not do it twice.
 * For a call that sends a `draft`, that holds for as long as the draft is left as it is.
 */
export async function call(method, params = {}, patienceMs = ANSWER_MS, draft = undefined) {
  if (READS.test(method)) return post(method, params, patienceMs);
  const asked = JSON.stringify([method, params]);
  const earlier = unanswered().find((each) => each.asked === asked);
  const key = earlier?.key ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  const others = (calls) => calls.filter((each) => each.key !== key);
  const remember = () => revise((calls) => [...others(calls), { method, asked, key, draft, at: Date.now() }]);
  remember();
  try {
    const result = await post(method, { ...params, idempotency_key: key }, patienceMs);
    // After Halt and Lift, another Halt is meant anew, though the first had no answer.
    revise((calls) => others(calls).filter((each) => each.draft || each.method !== method));
    if (earlier) dispatchEvent(new Event("retried"));
    return result;
  } catch (error) {
    // A refusal says nothing of an earlier try.
    if (error.code === "unreachable") remember();
    else if (!earlier) revise(others);
    throw error;
  }
}


export const run = (action, args, draft) => call("step.run", { action, args }, ANSWER_MS, draft);

export const draftChanged = (draft) =>
  revise((calls) => calls.map((each) => (each.draft === draft ? { ...each, draft: undefined } : each)));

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
