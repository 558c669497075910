"""All that an app can do, derived from what it was compiled to. A manifest cannot ask for more."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .app import STAMP, App
from .engine.rules import MIN_PERIOD_S, Rule
from .engine.steps import DESTINATION, ActionSite
from .language.code import Frame, Read
from .language.syntax import Expression, Name
from .language.values import Clock, Value, read_time_of_day, show_duration
from .manifest import behaviour as b
from .wording import listed, one_line

Topic = Literal[
    "help", "destination", "data", "spend", "sharing", "background", "provider", "guests", "network"
]
_STARTERS = {"person": "when you press", "guest": "when a guest presses", "rule": "by itself"}


class Claim(NamedTuple):
    topic: Topic
    text: str
    """None of the author's prose is in it, only names, so it cannot mislead."""


@dataclass(frozen=True, slots=True)
class ActionUse:
    action: str
    destinations: tuple[str, ...] | None
    """None if they are chosen as it runs; empty if the action is given no destination."""
    runs_per_day: int


@dataclass(frozen=True, slots=True)
class QueryUse:
    query: str
    fields: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Share:
    records: str
    to: str
    changes_per_day: int


@dataclass(frozen=True, slots=True)
class Authority:
    actions: tuple[ActionUse, ...]
    queries: tuple[QueryUse, ...]
    shares: tuple[Share, ...]
    watches: tuple[str, ...]
    """Queries whose news calls for a `Tick`."""
    hears_mail: bool
    guest_forms: tuple[str, ...]
    serves_guests: bool
    """Whether they have a form, or anything to see."""
    guests_have_effect: bool
    """Whether their forms store or run anything, and do not only reply."""
    grant_days: int
    claims: tuple[Claim, ...]

    def describe(self) -> list[str]:
        lines = [claim.text for claim in self.claims]
        return lines or ["Show its own text; it reads nothing and runs nothing."]


@dataclass(frozen=True, slots=True)
class Diff:
    added: tuple[Claim, ...]
    removed: tuple[Claim, ...]

    @property
    def needs_review(self) -> bool:
        """Giving something up does too: an alarm that no longer tells anyone is worth a look."""
        return bool(self.added or self.removed)

    def describe(self) -> list[str]:
        lines = [f"New: {claim.text}" for claim in self.added]
        lines += [f"No longer: {claim.text}" for claim in self.removed]
        return lines or ["Its authority is unchanged."]


def diff(old: Authority | None, new: Authority) -> Diff:
    before = old.claims if old else ()
    return Diff(
        tuple(claim for claim in new.claims if claim not in before),
        tuple(claim for claim in before if claim not in new.claims),
    )


def authority(app: App, inputs: Mapping[str, Value]) -> Authority:
    """An input that is not bound yet stands as `<name>`, so an app can be reviewed beforehand."""
    return _Review(app, inputs).authority()


class _Review:
    def __init__(self, app: App, inputs: Mapping[str, Value]) -> None:
        self._app, self._manifest, self._inputs = app, app.manifest, inputs
        self._sources = app.sources(inputs)
        self._sites = [site for site in app.flows.actions if self._destination(site) != ""]

    def authority(self) -> Authority:
        app, policy = self._app, self._manifest.policy
        actions = tuple(map(self._use, sorted({site.step.run for site in self._sites})))
        fields: dict[str, set[str]] = {}
        for query, read in self._sources.values():
            fields.setdefault(query, set()).update(read)
        queries = tuple(QueryUse(query, tuple(sorted(fields[query]))) for query in sorted(fields))
        shares = tuple(
            Share(name, to, policy.changes_per_day)
            for name, records in self._manifest.records.items()
            if records.share and (to := app.input_text(records.share, self._inputs))
        )
        watched = {read.name for rule in app.rules if rule.watch for read in rule.reads}
        claims = [
            *self._help_claims(shares[0].to if shares else ""),
            *(claim for use in actions for claim in self._action_claims(use)),
            *(Claim("provider", f"Read {_fields(use.fields, use.query)}.") for use in queries),
            *self._record_claims(shares),
            *(Claim("background", f"Act by itself {self._occasion(r)}.") for r in app.rules),
            *self._guest_claims(),
        ]
        if actions or shares:
            claims.append(Claim("spend", f"Keep this authority for {policy.grant_days} days."))
        watches = {self._sources[name][0] for name in watched & self._sources.keys()}
        guest_forms = tuple(name for name, form in app.forms.items() if form.guests)
        guests_run_actions = any(site.started_by == "guest" for site in self._sites)
        return Authority(
            actions=actions,
            queries=queries,
            shares=shares,
            watches=tuple(sorted(watches)),
            hears_mail=any(isinstance(rule, b.Message) for rule in self._manifest.rules),
            guest_forms=guest_forms,
            serves_guests=app.flows.shown_to_guests or bool(guest_forms),
            guests_have_effect=bool(app.flows.by_guests) or guests_run_actions,
            grant_days=policy.grant_days,
            claims=tuple(dict.fromkeys(Claim(topic, one_line(text)) for topic, text in claims)),
        )

    def _destination(self, site: ActionSite) -> str | Literal[False] | None:
        """A name, which is empty if the step never runs; None for anyone; False for no `to`."""
        if site.to is None:
            return False
        template = site.step.with_[DESTINATION]
        if isinstance(template.sole, Name) and site.to.reads == {Read("input", template.sole.name)}:
            return self._app.input_text(template.sole.name, self._inputs)
        return template.constant

    def _use(self, action: str) -> ActionUse:
        found = [self._destination(site) for site in self._sites if site.step.run == action]
        names = None if None in found else tuple(sorted({name for name in found if name}))
        return ActionUse(action, names, self._manifest.policy.runs_per_day)

    def _help_claims(self, team: str) -> Iterator[Claim]:
        whom = repr(team) if team else "all your contacts"
        for name, form in self._app.forms.items():
            if form.calls_for_help:
                call = f"to call {whom} for help when you press {name!r}"
                yield Claim("help", f"Run emergency.call, {call}, whatever its quotas and grants.")
                if form.guests:
                    yield Claim("help", f"Call for help, as sos does, when a guest uses {name!r}.")
            elif form.stands_down:
                end = f"to end the call of whoever uses {name!r}"
                yield Claim("help", f"Run emergency.stand_down, {end}.")

    def _action_claims(self, use: ActionUse) -> Iterator[Claim]:
        sites = [site for site in self._sites if site.step.run == use.action]
        for to in dict.fromkeys(map(self._destination, sites)):
            here = [site for site in sites if self._destination(site) == to]
            reach = " to anyone it chooses" if to is None else f" to {to!r}" if to else ""
            ways = [
                words for key, words in _STARTERS.items() if key in {s.started_by for s in here}
            ]
            yield Claim("destination", f"Run {use.action}{reach}, {' or '.join(ways)}.")
            for data in self._data(read for site in here for read in site.reads):
                yield Claim("data", f"Reveal {data} through {use.action}{reach}.")
        times = "once" if use.runs_per_day == 1 else f"{use.runs_per_day} times"
        yield Claim("spend", f"Run {use.action} at most {times} a day.")

    def _record_claims(self, shares: Iterable[Share]) -> Iterator[Claim]:
        for name, records in self._manifest.records.items():
            yield Claim("spend", f"Keep up to {records.keep} records in {name!r}.")
        for share in shares:
            fields = [*self._manifest.records[share.records].fields, *STAMP]
            shown = listed(sorted(set(fields) - {"id"}))
            yield Claim(
                "sharing",
                f"Share {share.records!r} ({shown}) by radio with {share.to!r}, who can change "
                f"them too, sending at most {share.changes_per_day} changes a day.",
            )
            stored = [Read("records", share.records, field) for field in ["", *fields]]
            for data in self._data(stored, but=share.records):
                yield Claim("data", f"Reveal {data} to {share.to!r} through {share.records!r}.")

    def _occasion(self, rule: Rule) -> str:
        match rule.source:
            case b.Every(every=period):
                return self._period(period)
            case b.Daily(daily=time):
                hours, minutes = divmod(read_time_of_day(time) // 60, 60)
                return f"every day at {hours:02}:{minutes:02}"
            case b.Message():
                return "when mail arrives, whose sender and text it reads"
            case b.Added(added=name):
                return f"when a record is added to {name!r}"
        names = {
            self._sources[read.name][0] if read.name in self._sources else read.name
            for read in rule.reads
            if read.source in ("state", "records") or read.name in self._sources
        }
        return f"as {listed(sorted(names))} changes or time passes" if names else "as time passes"

    def _period(self, tree: Expression) -> str:
        code = self._app.scope.compile(tree)
        if unbound := sorted(read.name for read in code.reads if read.name not in self._inputs):
            return f"every <{unbound[0]}>"
        span = code(Frame(Clock(), dict(self._inputs)))
        return f"every {show_duration(max(span, MIN_PERIOD_S))}" if span is not None else "never"

    def _guest_claims(self) -> Iterator[Claim]:
        forms = [form for form in self._app.forms.values() if form.guests]
        if forms:
            yield Claim("guests", f"Let guests use {listed(sorted(form.name for form in forms))}.")
        if words := sorted(word for form in forms for word in form.keywords):
            yield Claim("guests", f"Answer guests' texts that begin with {listed(words)}.")
        for verb, name in sorted(self._app.flows.by_guests):
            yield Claim("guests", f"Let guests {verb} {name!r}.")
        for data in self._data(self._app.flows.to_guests):
            yield Claim("guests", f"Show guests, unsealed, {data}.")

    def _data(self, reads: Iterable[Read], but: str = "") -> list[str]:
        """What `reads` reveal, followed back through the state and records that it passed."""
        found = set(reads)
        while more := {r for to, fed in self._app.flows.stores if to in found for r in fed} - found:
            found |= more
        tables: dict[str, set[str]] = {}
        for source, name, field in found:
            if source == "query" and name in self._sources:
                tables.setdefault(self._sources[name][0], set()).add(field)
            elif source == "records" and name != but:
                tables.setdefault(f"its records {name!r}", set()).add(field)
            elif source == "mail":
                tables.setdefault("arriving mail", set()).add(field)
        data = [_fields(sorted(tables[name] - {""}), name) for name in sorted(tables)]
        state = sorted(read.name for read in found if read.source == "state")
        return [*data, f"its state {listed(state)}"] if state else data


def _fields(fields: Sequence[str], table: str) -> str:
    return f"{listed(fields)} of {table}" if fields else f"the number of rows in {table}"
