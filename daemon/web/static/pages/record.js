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

export async function search(node, words = "", before) {
  const { events, next } = await call("record.search", { words, before, limit: 30, kind: words ? "" : "-budget.spent" });
  return {
    title: "Record",
    body: [
      h("form.inline", { role: "search", onsubmit: submits((typed) => go("record", typed.words)) },
        h("input", { type: "search", name: "words", value: words, maxlength: 200, placeholder: "Name, word or id", "aria-label": "Search the record" }),
        h("button.primary", "Search")),
      list(events.map(eventRow), "No event has all of those words."),
      !words && note("Each frame's charge is left out. Search for budget to see them."),
      actions(before && link("Newest", to("record", words)), next && link("Older", to("record", words, next))),
    ],
  };
}

export async function event(node, seq) {
  const found = await call("record.event", { seq });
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
