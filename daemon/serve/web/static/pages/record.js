// The record: searching it, and what led to an event.

import { h } from "../dom.js";
import { actions, facts, go, link, list, note, row, section, submits, to } from "../parts.js";
import { call } from "../rpc.js";
import { actor, capital, moment } from "../words.js";
import { eventText } from "./steps.js";

const eventRow = (each) => row({
  href: to("event", each.seq),
  title: h("span.regular", eventText(each)),
  detail: [each.because?.[0] && h("p.clip", "Because: ", eventText(each.because[0])), h("p", `${moment(each.age_s)} · no. ${each.seq}`)],
});

const PAGE = 30;

/** The node reads a stretch of the record at a time, so a long search goes on at each drawing. */
async function lookFurther(memo, words, before) {
  const sofar = memo.found ?? { events: [], next: before, partial: true };
  if (!sofar.partial) return sofar;
  const limit = PAGE - sofar.events.length;
  const older = await call("record.search", { words, before: sofar.next, limit, kind: words ? "" : "-budget.spent" });
  const found = { ...older, events: [...sofar.events, ...older.events] };
  if (memo.found || (words && found.partial)) memo.found = found;
  return found;
}

export async function search(node, words = "", before) {
  const { events, next, partial } = await lookFurther(node.memo, words, before);
  const goesOn = words && partial;
  const again = (typed) => {
    delete node.memo.found;
    go("record", typed.words);
  };
  return {
    title: "Record",
    everyMs: goesOn && 1,
    body: [
      h("form.inline", { role: "search", onsubmit: submits(again) },
        h("input", { type: "search", name: "words", value: words, maxlength: 200, placeholder: "Name, word or id", "aria-label": "Search the record" }),
        h("button.primary", "Search")),
      list(events.map(eventRow), partial ? "Nothing so far." : "No event has all of those words."),
      goesOn && note(`Searching further back: ${next - 1} events to go.`),
      !words && note("Each frame's charge is left out. Search for budget to see them."),
      actions(before && link("Newest", to("record", words)), next && !goesOn && link("Older", to("record", words, next))),
    ],
  };
}

export async function event(node, seq) {
  const found = await call("record.show", { seq });
  return {
    title: `Event ${found.seq}`,
    back: to("record"),
    body: [
      h(".card.stack",
        h("p.lead", eventText(found)),
        facts({ When: moment(found.age_s), For: capital(actor(found.principal)), Kind: h("code", found.kind) }),
        actions(link("Its whole history", to("step", found.stream)))),
      section("What led to it", list(found.because.map(eventRow), "No earlier event: the node witnessed it.")),
    ],
  };
}
