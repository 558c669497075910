// Calling for help, and the calls that were heard.

import { h } from "../dom.js";
import { actions, button, chip, choice, facts, form, go, labelled, link, notice, section, tick, to } from "../parts.js";
import { run } from "../rpc.js";
import { ago } from "../words.js";

const MOST = 20;

export const needsYou = (call) =>
  !call.stood_down && (call.from === "you" || !call.acknowledged_by.includes("you"));

export async function help(node) {
  const [contacts, groups] = await Promise.all([node.read("contact.list"), node.read("group.list")]);
  const names = [...(groups ?? []), ...(contacts ?? []).filter((each) => each.standing === "trusted")];
  const send = async ({ text, whom, test }) => {
    const { id } = await run("emergency.call", { text, to: whom, test: Boolean(test) });
    if (node.calls) scrollTo(0, 0);
    else go("step", id);
  };
  const calls = (node.calls ?? []).toReversed();
  const [open, over] = [true, false].map((wanted) => calls.filter((each) => needsYou(each) === wanted));
  return {
    title: "Call for help",
    body: [
      open[0] && section("Open calls", h("ul.stack", open.map((each) => callCard(node, each)))),
      notice("bad", "alert", h("strong", "This reaches no emergency service. "), "It goes to your contacts, and may not arrive. If a phone works, use it."),
      node.may("emergency.call") && h(".card.urgent", form("Send the call", send,
        labelled("What is wrong, and where?", h("textarea", { name: "text", required: true, rows: 2 }, "I need help")),
        choice("To", "whom", [["", "All contacts"], ...names.map((each) => each.name)]),
        tick("Mark it as a test", "test"),
        tick(h("strong", "Yes, I mean to send this"), "meant", { required: true }))),
      over[0] && section("Earlier calls", h("ul.stack", over.slice(0, MOST).map((each) => callCard(node, each)))),
    ],
  };
}

function callCard(node, call) {
  const { id, acknowledged_by: seen } = call;
  const isOwn = call.from === "you";
  const standing = call.stood_down
    ? chip("Stood down", "check")
    : seen[0] ? chip(`Seen by ${seen.join(", ")}`, "check", "good") : chip("Not acknowledged", "alert", "bad");
  return h("li.card.stack", { "data-key": id },
    h(".spread", h("strong", call.test && "Test: ", isOwn ? "Your call" : call.from), standing),
    h("blockquote", { dir: "auto" }, call.text),
    facts({
      When: ago(call.age_s),
      Position: call.place ? `${call.place}, ${ago(call.position_age_s)}` : "Not known",
      Battery: call.battery_percent !== null && `${call.battery_percent}%`,
    }),
    !call.stood_down && actions(
      isOwn && link("Who has it", to("step", id)),
      isOwn && node.may("emergency.stand_down")
        && button("Stand down", () => run("emergency.stand_down", { id }), { ask: "Tell everyone that no help is needed any more?" }),
      !isOwn && !seen.includes("you") && node.may("emergency.acknowledge")
        && button("I have seen this", () => run("emergency.acknowledge", { id }), { kind: "primary" })));
}
