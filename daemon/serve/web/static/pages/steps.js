// One message or action: exactly what it is, how it stands, and how it got there.

import { h } from "../dom.js";
import { actions, button, facts, fold, link, list, note, quoted, row, said, section, stateChip, to } from "../parts.js";
import { call, run } from "../rpc.js";
import { actor, amount, capital, count, duration, moment, term } from "../words.js";

const LONG_WAIT_S = 60;
const BOOKKEEPING = ["budget.spent", "budget.settled", "step.started", "answer.kept"];

export const costs = (cost) =>
  Object.entries(cost ?? {}).filter(([name, value]) => name !== "actions" && value >= 0.05).map((each) => amount(...each)).join(", ");

/** All of its arguments, under the name of whoever chose them. */
export function exactly(step, model, authors = []) {
  const shown = Object.entries(step.args).filter(([, value]) => value !== null && value !== "");
  const args = facts({
    Action: h("code", step.action),
    ...Object.fromEntries(shown.map(([name, value]) => argument(name, value))),
  });
  const others = authors.filter((each) => !["owner", step.actor].includes(each)).join(", ");
  const whose = model ? "Written by a model" : step.actor && step.actor !== "owner" && `Asked for by ${actor(step.actor)}`;
  const source = [whose, others && `Has words from ${others}`].filter(Boolean).join(". ");
  return source ? quoted(model ? "spark" : "alert", source, args) : args;
}

function argument(name, value) {
  if (name === "ttl_s") return ["Tries for", duration(value)];
  return [name === "action" ? "Its action" : term(name), typeof value === "string" ? value : JSON.stringify(value)];
}

/** A step's id stands for its exact arguments: a changed step gets another. */
export function decisions(node, { id, held, in_doubt }) {
  if (!node.may("step.approve")) return null;
  const resolve = (happened) => () => call("step.resolve", { id, happened });
  return actions(
    held && button("Approve", () => call("step.approve", { id }), { kind: "primary" }),
    held && button("Deny", () => call("step.deny", { id })),
    in_doubt && [button("It happened", resolve(true)), button("It did not", resolve(false))]);
}

export async function trace(node, id) {
  const step = await call("trace", { id });
  const history = section(step.partial ? "Timeline, latest part" : "Timeline", timeline(node, step.events));
  if (!step.action) return { title: "History", back: to("record"), body: history };
  const { receipt, recipients } = step;
  const isMail = step.action === "message.send";
  const isWaiting = recipients.some((each) => "tries" in each || each.state === "pending");
  const withdraw = () => run("message.cancel", { id });
  return {
    title: isMail ? `To ${step.args.to}` : "Action",
    back: isMail && !(step.held && node.may("step.held")) ? to("mail", step.args.to) : to("agent"),
    everyMs: isWaiting && 5000,
    body: [
      h(".card.stack",
        h("p", stateChip(step)),
        h("p.lead", said(step.reason)),
        isMail && step.actor === "owner" ? h("blockquote", { dir: "auto" }, step.args.text) : exactly(step, receipt.model, receipt.inputs.authors),
        step.result && h("p.result", { dir: "auto" }, step.result),
        decisions(node, step),
        actions(
          isWaiting && node.may("message.cancel") && button("Withdraw", withdraw, { ask: "Withdraw this? A copy that is already out may still arrive." }),
          step.state === "committed" && receipt.compensation && node.may("step.undo") && button("Undo", () => call("step.undo", { id })))),
      (isWaiting || recipients[1]) && section("Who has it", list(recipients.map(recipient))),
      history,
      fold("Receipt",
        facts({
          "Asked by": capital(actor(step.actor)),
          Model: receipt.model,
          Allowed: receipt.authority.rule,
          Provider: receipt.provider,
          Cost: costs(receipt.cost),
          Id: h("code", step.id),
        }),
        step.job && node.may("job.show") && actions(link("See the whole plan", to("job", step.job)))),
    ],
  };
}

function recipient(each) {
  const waiting = "tries" in each && facts({
    "Held by": ["This node", ...each.holders].join(", "),
    Tried: count(each.tries, "time"),
    "Next try": each.next_retry_s === null ? "When a radio is heard" : `In ${duration(each.next_retry_s)}`,
    Expires: `In ${duration(each.expires_in_s)}`,
  });
  return h("li.stack.padded", { "data-key": each.name },
    h(".spread", h("strong", `For ${each.name}`), stateChip(each)), waiting || (each.reason && note(said(each.reason))));
}

function timeline(node, events) {
  const echoes = (each, index) => each.kind === "step.result" && events[index - 1]?.kind.startsWith("mesh.");
  const told = events.filter((each, index) => !BOOKKEEPING.includes(each.kind) && !echoes(each, index));
  return h("ol.timeline.card", told.map((event, index) => {
    const waited_s = index && told[index - 1].age_s - event.age_s;
    const when = moment(event.age_s);
    return h("li", { "data-key": event.seq },
      h("p", eventText(event)),
      note(node.may("record.show") ? h("a", { href: to("event", event.seq) }, when) : when,
        waited_s >= LONG_WAIT_S && h("strong", ` after a wait of ${duration(waited_s)}`)));
  }));
}

export const eventText = ({ text }) =>
  /^\w+\.\w/.test(text) ? text : said(text.replace(/^[a-z]+_[a-z]+(?=:)/, term));

export const heldRow = (step) => row({
  key: step.id,
  href: step.job ? to("job", step.job) : to("step", step.id),
  title: step.summary,
  detail: h(".spread", `Proposed by ${actor(step.actor)}`, stateChip(step)),
});
