import json
import random
import re
from pathlib import Path

import pytest

from tests.microapps.helpers import LIBRARY, parse
from tests.microapps.test_authority import play, random_app
from waypost.microapps import Manifest, authority, load, run_tests
from waypost.microapps.language import syntax
from waypost.microapps.notations import document, notation_of
from waypost.microapps.notations.writing import write
from waypost.providers.contract.errors import Refusal

NOTATIONS = ["english", "blocks", "yaml"]
TANK = "When tank is below 20, send Maya 'Tank low'."


@pytest.mark.parametrize("name", LIBRARY)
def test_a_bundled_app_is_the_same_after_each_notation(name):
    app = original = parse(LIBRARY[name])
    for notation in NOTATIONS:
        text = write(app.manifest, notation)
        app = parse(text)
        assert notation_of(text) == notation
        assert (app.manifest, app.manifest.hash) == (original.manifest, original.manifest.hash)
    assert authority(app, {}) == authority(original, {})
    assert set(run_tests(app).values()) == {""}


def test_a_random_app_keeps_its_authority_and_effects():
    for seed in range(12):
        app = random_app(random.Random(seed))
        review, effects = authority(app, {"boss": "Boss"}), play(app, seed)
        for notation in NOTATIONS:
            other = load(write(app.manifest, notation), "app")
            assert authority(other, {"boss": "Boss"}) == review, (seed, notation)
            assert play(other, seed) == effects, (seed, notation)


# The grammar's own words make the most awkward names.
NAMES = [
    *("tank", "me", "is", "below", "at", "if", "with", "as", "then", "the", "day", "mail", "a"),
    *("changes", "out", "against", "until", "when", "each", "show", "send", "set", "to", "over"),
    *("least", "open", "value", "do"),
]
TEXTS = [
    *("Maya", "me", "NO", "007", "-3", "1,200", "12:30", "it's", "'a' \"b\"", "“c” ‘d’", "a\nb"),
    *(
        "a\\n",
        "# no",
        "x. Show y",
        "name: x",
        '{"block": 1}',
        "水槽",
        "a\u2028b",
        "a\tb",
        "$$5",
        "and",
    ),
]


class Writer:
    """Makes manifests of every shape. They need not make sense, since only the words are tried."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.pick = self.rng.choice

    def name(self):
        return self.pick(NAMES)

    def text(self):
        return " ".join(self.some(lambda: self.pick(TEXTS), 1))

    def some(self, make, least=0):
        return [make() for _ in range(self.rng.randint(least, 2))]

    def by_name(self, make, least=0):
        return {self.name(): each for each in self.some(make, least)}

    def maybe(self, **makers):
        chosen = [key for key in makers if self.rng.random() < 0.35]
        return {key.rstrip("_"): makers[key]() for key in chosen}

    def expression(self, depth=2):
        if not depth or self.rng.random() < 0.4:
            quoted = "'" + self.text().replace("'", "''") + "'"
            return self.pick([self.name(), self.name(), quoted, "20", "0.5", "90m", "yes", "now"])
        a, b, op = self.expression(depth - 1), self.expression(depth - 1), [*syntax.PRECEDENCE]
        shapes = [f"not {a}", f"-({a})", f"({a}).{self.name()}", f"{self.name()}({a}, {b})"]
        return self.pick([*shapes, *[f"({a}) {self.pick(op)} ({b})"] * 4])

    def template(self):
        holes = [f"${self.name()}", f"${{{self.expression()}}}"]
        return "".join(self.some(lambda: self.pick([self.text(), *holes]), 1))

    def values(self):
        return self.by_name(self.template, 1)

    def field(self):
        kind = self.pick(
            [{"type": "text"}, {"type": "lines?"}, {"options": self.some(self.text, 1)}]
        )
        return kind | self.maybe(label=self.text)

    def fields(self):
        return self.by_name(self.field, 1)

    def step(self):
        steps = [
            {"run": "message.send", "with": {"to": self.template(), "text": self.template()}},
            {"run": "notify", "with": {"text": self.template()} | self.maybe(urgent=lambda: "yes")},
            {"run": self.name()} | self.maybe(with_=self.values),
            {"add": self.name()} | self.maybe(with_=self.values),
            {"update": self.name(), "with": self.values()} | self.maybe(where=self.expression),
            {"remove": self.name()} | self.maybe(where=self.expression),
            {"set": self.values()},
            {self.pick(["reply", "refuse"]): self.template()},
        ]
        return self.pick(steps) | self.maybe(if_=self.expression)

    def steps(self):
        return self.some(self.step)

    def rule(self):
        more = self.maybe(each=self.expression, until=self.expression, clear=self.steps)
        rules = [{"when": self.expression()} | more, {"daily": self.pick(["07:30", "7pm"])}]
        rules += [{key: self.expression()} for key in ("changed", "every")]
        rules += [{"message": self.text()}, {"added": self.name()}]
        return self.pick(rules) | {"do": self.steps()}

    def component(self, depth=1):
        x, t = self.expression, self.template
        shapes = [
            lambda: {"text": t()},
            lambda: {"alert": t()} | self.maybe(level=lambda: "danger"),
            lambda: {"metric": x()} | self.maybe(unit=t),
            lambda: {"progress": x(), "of": x()},
            lambda: {"list": x(), "item": t()} | self.maybe(limit=lambda: 5),
            lambda: {"table": x(), "columns": {self.text(): t(), self.text(): t()}},
            lambda: {"checklist": x(), "item": t(), "done": x()} | self.maybe(toggle=self.name),
            lambda: {"timeline": x(), "item": t()} | self.maybe(time=x),
            lambda: {"chart": x(), "x": x(), "y": x()},
            lambda: {"map": x(), "item": t()} | self.maybe(from_=x),
            lambda: {"image": "#.\n.#"},
            lambda: {"form": self.name()},
            lambda: {"buttons": self.some(self.name)},
            lambda: {"group": self.some(lambda: self.component(0)) if depth else []},
        ]
        shown = self.maybe(label=self.text, if_=x, stale=x, empty=self.text, guests=lambda: True)
        return self.pick(shapes)() | shown

    def form(self):
        return self.maybe(
            label=self.text,
            keywords=lambda: self.some(self.text),
            guests=lambda: True,
            fields=self.fields,
            adds=self.name,
            with_=self.values,
            do=self.steps,
        )

    def records(self):
        return self.maybe(fields=self.fields, key=self.name, share=self.name, keep=lambda: 9)

    def sample(self):
        return self.by_name(self.text)

    def move(self):
        texts = dict.fromkeys(["runs", "shows", "hides"], lambda: self.some(self.text))
        said = dict.fromkeys(["say", "mail", "wait", "as_", "replies", "refused"], self.text)
        return self.maybe(press=self.name, with_=self.sample, guest=lambda: True, **said, **texts)

    def manifest(self):
        data = self.maybe(
            title=self.text,
            version=lambda: 3,
            inputs=self.fields,
            queries=lambda: self.by_name(
                lambda: {"from": self.template(), "fields": self.fields()}
            ),
            state=self.fields,
            records=lambda: self.by_name(self.records),
            values=lambda: self.by_name(self.expression),
            forms=lambda: self.by_name(self.form),
            rules=lambda: self.some(self.rule),
            view=lambda: self.some(self.component),
            policy=lambda: self.maybe(runs_per_day=lambda: 2, grant_days=lambda: 9),
            migrations=lambda: {2: self.maybe(rename=lambda: {"a.b": "c"}, drop=lambda: ["a.d"])},
            fixtures=lambda: self.maybe(
                inputs=self.sample,
                rows=lambda: self.by_name(lambda: self.some(self.sample)),
                tests=lambda: {self.text(): self.some(self.move)},
            ),
        )
        # In English, a name that a rule watches and nothing declares would be a sensor.
        known = {"from": "all", "fields": dict.fromkeys(NAMES[1:], "text")}
        tank = {"from": "sensors.tank", "fields": {"value": "number"}}
        data["queries"] = {"known": known, **data.get("queries", {}), "tank": tank}
        return Manifest.model_validate({"name": self.name(), **data})


@pytest.mark.parametrize("notation", NOTATIONS)
def test_any_manifest_reads_back_whatever_its_names_and_texts(notation):
    for seed in range(100):
        manifest = Writer(seed).manifest()
        back = Manifest.model_validate(document(write(manifest, notation), "app").data)
        assert (back, back.hash) == (manifest, manifest.hash), seed


def test_one_sentence_is_a_whole_app():
    app = load(TANK, "Low tank.txt")
    assert app.manifest.to_data() == {
        "name": "low-tank",
        "queries": {"tank": {"from": "sensors.tank", "fields": {"value": "number"}}},
        "rules": [
            {
                "when": "tank.value < 20",
                "do": [{"run": "message.send", "with": {"to": "Maya", "text": "Tank low"}}],
            }
        ],
    }
    assert TANK in write(app.manifest, "english")


@pytest.mark.parametrize(
    "typed",
    [
        "when the tank drops under 20%, tell Maya “Tank low”",
        "# mine\r\n\r\nIF Tank < 20\r\n  warn Maya ‘Tank low’.\r\n",
        '\ufeffWhen\xa0tank is less than 20.0: send Maya "Tank low".',
    ],
)
def test_english_as_people_type_it(typed):
    assert parse(typed).manifest == parse(TANK).manifest


def blocks_with(old, new):
    text = write(parse(TANK).manifest, "blocks")
    assert old in text
    return text.replace(old, new), text[: text.index(old)].count("\n") + 1


@pytest.mark.parametrize(
    ("source", "line", "words"),
    [
        (f"Call it 'A'.\n{TANK.replace('send', 'sned')}", 2, "did you mean 'send'?"),
        (f"Call it 'A'.\n\n{TANK[:-2]}", 3, "quote is not closed"),
        ("When tank is below 20, send Maya Tank low.", 1, "write 'text' in quotes"),
        (TANK.replace("20", "1,200"), 1, "write 1200"),
        (f"{TANK}\nShow the metric tnak.", 2, "did you mean 'tank'?"),
        (f"{TANK}\nEvery day,\n  run notfy.", 3, "did you mean 'notify'?"),
        ("Call it 'A'.\nCall it 'B'.", 2, "given twice"),
        ("When it clears, notify me 'x'.", 1, "put this after"),
        ("Show " + "a group of (" * 200, 1, "nested too deeply"),
        ("Show the metric " + "(" * 5000 + "1" + ")" * 5000, 1, "shorten it"),
        (*blocks_with('"name": "app",', '"name": "app",,'), "check the commas"),
        ('{"block": "app", "name": "a",\n"rules": [{"block": "wehn"}]}', 2, "did you mean 'when'?"),
        ('{"block": "app", "view": ' + "[" * 100_000, 1, "nested too deeply"),
    ],
    ids=range(13),
)
def test_a_mistake_gets_its_line_and_a_mend(source, line, words):
    with pytest.raises(Refusal) as refused:
        parse(source)
    assert str(refused.value).startswith(f"app.yaml:{line}: ")
    assert words in str(refused.value)


def test_a_name_in_a_block_cannot_carry_an_expression():
    source, _ = blocks_with('"field": "value"', '"field": "value or yes"')
    with pytest.raises(Refusal, match="a get block has"):
        parse(source)


@pytest.mark.parametrize("notation", ["english", "blocks"])
def test_damaged_text_is_read_or_refused_in_one_line(notation):
    rng, refused = random.Random(1), 0
    text = write(parse(LIBRARY["threshold-alarm"]).manifest, notation)
    pieces = text.split(" ") if notation == "english" else json.dumps(json.loads(text)).split(" ")
    for _ in range(60):
        damaged = list(pieces)
        damaged[rng.randrange(len(pieces))] = rng.choice([*pieces, "null,", "[],", "1e999,", ""])
        try:
            parse(" ".join(damaged))
        except Refusal as refusal:
            refused += 1
            assert str(refusal).startswith("app.yaml:")
            assert "\n" not in str(refusal)
    assert refused > 30


def test_every_sentence_in_the_manual_is_english():
    page = (Path(__file__).parents[2] / "docs/app-notations.md").read_text()
    sentences = re.findall(r"`([A-Z][a-z]+ [^`…A-Z]*(?:'[^`…]*)?\.)`", page)
    assert len(sentences) > 12
    assert load(" ".join(sentences).replace("metric tank", "metric mood"), "log").forms
    assert parse(re.search(r"```text\n(.*?)```", page, re.DOTALL)[1]).manifest.rules[0].clear
