// Airtime and energy: what is left, and how it went over the last day.

import { h, svg } from "../dom.js";
import { facts, list, note, notice, row, said, section } from "../parts.js";
import { call } from "../rpc.js";
import { actor, amount, capital, duration, number, per, term } from "../words.js";

const ACCOUNTS = {
  owner: "Your own mail",
  mesh: "Upkeep",
  relay: "Relaying",
  others: "Guests and peers",
  strangers: "Strangers",
  emergency: "Calls for help",
  granted: "Those with a limit of their own",
};
const SCOPES = { node: "The whole node", others: "Each other principal", job: "Each job" };

export async function budgets(node) {
  const [budget, history, limits] =
    await Promise.all([call("budget"), node.read("budget.history"), node.read("limit.list")]);
  const { battery, profile, whole_mesh: mesh } = budget;
  const own = budget.airtime.find((each) => each.account === "owner");
  const accounts = (whole) => budget.airtime.filter((each) => each.part_of === whole).flatMap((each) => [
    gauge(accountName(each.account) + (whole ? `, part of ${accountName(whole)}` : ""), each.used_s, each.limit_s, `s${per(each.per_s)}`, each.reason),
    ...accounts(each.account),
  ]);
  const work = (each) => gauge(term(each.work), each.used_j, each.limit_j, "J a day", each.paused);
  return {
    title: "Budgets",
    body: [
      h(".tiles",
        tile("Airtime left", `${Math.floor(own.left_s)} s`, `of ${number(own.limit_s)} s${per(own.per_s)}`),
        battery.percent !== null
          && tile("Battery", `${Math.round(battery.percent)}%`, battery.time_left_s && `about ${duration(battery.time_left_s)} left`)),
      node.status?.paused.map((reason) => notice("warn", "battery", said(reason))),
      section("Airtime",
        history && chart(history.airtime_s, Object.values(history.airtime_by_account), "s", "on the air", shares(history.airtime_by_account)),
        note("Each limit counts only its own period."),
        list(accounts(null)),
        note(`In the last day this node cost the whole mesh about ${tenths(mesh.sent_s + mesh.repeats_s)} s, of which an estimated ${tenths(mesh.repeats_s)} s is other radios repeating its mail.`),
        budget.channels.map((each) => note(
          `Others fill ${number(each.others_percent)}% of the channel. The region allows this radio ${number(each.duty_percent)}%.`))),
      section("Energy, estimated",
        history && chart(history.energy_j, budget.energy.map((each) => each.used_j), "J", "of work"),
        list(budget.energy.map(work)),
        battery.percent === null && note(said(battery.reason)),
        note(`For ${profile.host} with ${profile.board}. Idling takes ${number(profile.idle_w)} W more.`)),
      limits && section("Other limits", list(Object.entries(Object.groupBy(limits, (each) => each.scope)).map(scope))),
    ],
  };
}

const accountName = (account) => ACCOUNTS[account] ?? capital(actor(account));

/** Always to a tenth, so that a total can be checked against its parts. */
const tenths = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });

const shares = (seconds) =>
  facts(Object.fromEntries(Object.entries(seconds).map(([account, each]) => [accountName(account), each >= 0.05 && `${tenths(each)} s`])));

const tile = (label, value, detail) => h(".card", note(label), h("p.figure", value), note(detail));

const gauge = (label, used, limit, unit, reason) => h("li.padded", { "data-key": label },
  h(".spread", h("span", label), h("span.note", tenths(used), limit === null ? ` ${unit}` : ` of ${number(limit)} ${unit}`)),
  limit && h("progress", { value: used, max: limit, "aria-label": label }),
  reason && note(said(reason)));

const scope = ([name, limits]) => row({
  key: name,
  title: SCOPES[name] ?? capital(actor(name)),
  detail: limits.map((each) => h("p", amount(each.resource, each.amount), per(each.per_s), each.used && ` (${number(each.used)} used)`)),
});

/** Its total is that of the `parts` as they are shown, so that rounding cannot set them apart. */
function chart(hours, parts, unit, what, legend) {
  const most = Math.max(...hours);
  const total = `${tenths(parts.reduce((sum, each) => sum + Math.round(10 * each) / 10, 0))} ${unit} ${what} in 24 hours`;
  const bar = (value, index) => {
    const height = value ? Math.max(2, (60 * value) / most) : 1;
    return svg("rect", { x: 10 * index + 1, y: 60 - height, width: 8, height, class: !value && "idle" },
      svg("title", `${number(value)} ${unit}`));
  };
  const picture = { viewBox: `0 0 ${10 * hours.length} 60`, preserveAspectRatio: "none", role: "img", "aria-label": `By the hour: ${hours.map(number).join(", ")}` };
  return h("figure.card",
    h("figcaption.spread", h("strong", total), most && h("span.note", `Peak hour: ${number(most)} ${unit}`)),
    svg("svg.bars", picture, hours.map(bar)),
    h(".spread.note", h("span", "24 h ago"), h("span", "12 h"), h("span", "Now")),
    legend);
}
