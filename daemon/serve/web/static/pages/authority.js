// Who may do what, and taking it back.

import { h } from "../dom.js";
import { actions, button, chip, list, note, row, said, section } from "../parts.js";
import { call } from "../rpc.js";
import { actor, ago, amount, capital, duration, per } from "../words.js";

const TIERS = ["May read", "May only propose", "May run what can be undone", "Asks you first", "Runs without asking"];

export async function access(node) {
  const [grants, clients] = await Promise.all([call("grant.list"), call("token.list")]);
  const halt = (halted, words) => () => call("authority.halt", { halted }).then(() => words);
  return {
    title: "Access",
    body: [
      section("Devices and tokens", list(clients.map((each) => clientRow(each, each.principal === node.caller.principal))),
        note(said("Pair another with `waypost console` on the node."))),
      Object.entries(Object.groupBy(grants, (each) => each.actor))
        .map(([who, held]) => section(capital(actor(who)), list(held.map(grantRow)))),
      section("Halt", h(".card.stack",
        node.status.halted && h("p", chip("Halted", "alert", "warn")),
        note("A halt makes every step of every agent, app and peer wait for your approval."),
        actions(node.status.halted
          ? button("Lift the halt", halt(false, "Grants apply again."))
          : button("Halt", halt(true, "Halted."), { kind: "danger" })))),
    ],
  };
}

const revoke = (about, work, ask) => button("Revoke", work, { kind: "danger", about, ask });

const clientRow = ({ name, kind, allow, to, to_binds, age_s }, isThis) => row({
  key: name,
  title: [name, " ", isThis && chip("This device", "check")],
  detail: [
    h("p", allow[0] === "owner" ? "Acts as you" : allow.join(", ") || "No rights"),
    to[0] && h("p", `Only with ${to.join(", ")}: ${to_binds.join(", ")}`),
    h("p", `${kind === "device" ? "Paired" : "Token made"} ${ago(age_s)}`),
  ],
  aside: revoke(name, () => call("token.revoke", { name }), `Shut out ${isThis ? "this very device" : name}? Only the node itself can let it back in.`),
});

function leave({ tier, is_operation, only_reads }) {
  if (is_operation) return only_reads ? "May read" : "May make changes, without asking";
  return tier === 0 && !only_reads ? "May not run it" : TIERS[tier];
}

function bound({ is_operation, only_reads }) {
  if (is_operation) return "only from";
  return only_reads ? "may pass it on to" : "sends to nobody but";
}

function grantRow(grant) {
  const { id, action, expires_in_s: left_s, starts_in_s } = grant;
  const terms = [
    leave(grant),
    grant.destinations && `${bound(grant)} ${grant.destinations.join(", ")}`,
    grant.fields && `only ${grant.fields.join(", ")}`,
    grant.providers && `through ${grant.providers.join(", ")}`,
    ...Object.entries(grant.limits).map(([name, limit]) => amount(name, limit.amount) + per(limit.per_s)),
    starts_in_s > 0 && `starts in ${duration(starts_in_s)}`,
    left_s !== null && (left_s > 0 ? `ends in ${duration(left_s)}` : "ended"),
  ];
  const about = `${action} for ${grant.actor}`;
  return row({
    key: id,
    title: h("code", action),
    detail: terms.filter(Boolean).join(" · "),
    aside: revoke(about, () => call("grant.revoke", { id }), `Revoke ${about}? Work that waits under it stops.`),
  });
}
