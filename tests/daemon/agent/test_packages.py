import base64
import hashlib
import json
import struct
import zipfile

import pytest
from nacl.signing import SigningKey

from tests.daemon.agent.helpers import agent, b64, export, form, install, skill, unzipped, zipped
from waypost.daemon.agent.packages.store import bundled
from waypost.providers.contract.errors import Refusal

NEEDS_TONE = {"skills": {"@farm/tone": "^1.0.0"}}


@pytest.fixture
def node(world):
    return world.node("Ana")


def listed(node):
    """But for the bundled agents that follow the owner's own."""
    agents = node.call("agent.list")[: 1 - len(bundled())]
    return [(each["name"], each["version"]) for each in agents]


def manifest_of(archive):
    return json.loads(unzipped(archive)["manifest.json"])


def test_the_assistant_is_a_package_and_comes_first(node):
    install(node, agent("@aaa/first"))
    install(node, skill())
    assert listed(node) == [("@waypost/assistant", "1.0.0"), ("@aaa/first", "1.0.0")]
    assert install(node, export(node, "assistant"))["name"] == "@waypost/assistant"


def test_an_export_is_the_bytes_that_were_imported(node):
    archive = zipped(agent(unheard_of={"a": 1}) | {"assets/é.png": b"\x89PNG\0"})
    install(node, archive)
    node.rebuild()
    assert export(node, "log") == archive


def test_an_archive_as_a_file_manager_and_notepad_make_it_is_the_same_package(node):
    files = {f"log/{path}": "\ufeff" + text + "\r\n" for path, text in agent().items()}
    litter = {"log/": "", "__MACOSX/log/._prompt.md": "x", "log/.DS_Store": "x"}
    assert install(node, files | litter)["name"] == "@farm/log"


def test_the_two_schema_lines_convert_both_ways(world, node):
    old = agent(schema_version="0.2", author=None, input=form(day={"type": "string"}), odd=1)
    install(node, archive := zipped(old))
    assert export(node, "log", line="0.3") == archive
    new = manifest_of(export(node, "log"))
    assert (new["schema_version"], new["author"], new["odd"]) == ("2.0", "unknown", 1)

    install(node, skill())
    both = {
        "input": form(day={"type": "string"}),
        "config": form(["day", "team"], day={"type": "number"}, team={"type": "string"}),
        "output": form(),
        "dependencies": {"skills": {"@farm/tone": {"version": "^1"}}},
    }
    install(node, agent("@farm/new", **both))
    converted = manifest_of(archive := export(node, "new", line="0.3"))
    assert converted["input"] == form(["team"], day={"type": "string"}, team={"type": "string"})
    assert converted["dependencies"] == {"skills": {"@farm/tone": "^1"}}
    assert converted["runtime_tools"] == ["output"]
    assert "config" not in converted
    assert install(world.node("Ben"), archive)["input"] == converted["input"]["schema"]


def test_a_published_version_never_changes_and_versions_only_go_forward(node):
    install(node, agent(version="1.10.0"))
    length = node.core.record.length
    install(node, zipped(agent(version="1.10.0"), zipfile.ZIP_STORED))
    assert node.core.record.length == length
    for version in ("1.9.0", "1.10.0-rc.1", "1.10.0+other"):
        with pytest.raises(Refusal, match="only go forward"):
            install(node, agent(version=version))
    node.call("agent.remove", agent="log")
    with pytest.raises(Refusal, match="other content"):
        install(node, agent(version="1.10.0", prompt="Another."))


def test_a_draft_is_replaced_until_it_is_published(node):
    for prompt in ("One.", "Two."):
        install(node, agent(prompt=prompt), draft=True)
    assert node.call("agent.publish", agent="log")["versions"] == ["1.0.0", "draft"]
    install(node, agent(prompt="Three."), draft=True)
    with pytest.raises(Refusal, match="only go forward"):
        node.call("agent.publish", agent="log")
    node.call("agent.publish", agent="log", version="1.1.0")
    prompts = [unzipped(export(node, name))["prompt.md"] for name in ("log@~1.0", "log")]
    assert prompts == [b"Two.", b"Three."]


@pytest.mark.parametrize(
    ("wanted", "chosen"),
    [
        ("^0.2.3", "0.2.9"),
        ("^1.0.0", "1.10.0"),
        ("~1.2", "1.2.0"),
        ("1.2 - 2.0 || 0.3", "2.0.0"),
        ("latest", "2.0.0"),
        (">=3.0.0-rc.0", "3.0.0-rc.1"),
        ("^3", None),
    ],
)
def test_a_range_takes_its_highest_match(node, wanted, chosen):
    for version in ("0.2.9", "0.3.0", "1.2.0", "1.10.0", "2.0.0", "3.0.0-rc.1"):
        install(node, skill(version=version))
    shown = install(node, agent(dependencies={"skills": {"@farm/tone": wanted}}))
    assert shown["skills"].get("@farm/tone") == chosen
    assert bool(shown["cannot_run"]) == (chosen is None)


def test_a_circle_is_refused_with_its_path(node):
    install(node, skill("@farm/a", dependencies={"skills": {"@farm/b": "*"}}))
    with pytest.raises(Refusal, match="@farm/b > @farm/a > @farm/b"):
        install(node, skill("@farm/b", dependencies={"skills": {"@farm/a": "*"}}))


def test_what_cannot_run_is_named_at_import_and_then_refused(node):
    needs = NEEDS_TONE | {"mcp_servers": {"@x/fetch": "*"}, "integrations": {"@x/mail": "^1"}}
    secret = form(["key"], key={"type": "string", "writeOnly": True})
    package = agent(dependencies=needs, input=secret, actions=["pump.start"], prompt="{{input}}")
    shown = install(node, package | {"scripts/a.sh": ""})
    for word in ("@farm/tone", "@x/fetch", "@x/mail", "'key'"):
        assert any(word in each for each in shown["cannot_run"])
    for word in ("scripts", "templates", "pump.start"):
        assert any(word in each for each in shown["caveats"])
    with pytest.raises(Refusal, match="@x/mail"):
        node.call("run.start", agent="log")


def ours(**fields):
    return agent(_meta={"waypost": fields})


@pytest.mark.parametrize(
    ("package", "note"),
    [
        (agent(runtimeTools=["note"]), "runtimeTools means nothing here (did you mean runtime_t"),
        (agent(reads=[]), "(did you mean _meta.waypost.reads?)"),
        (agent(extension=7), "extension means nothing here"),
        (agent(dependencies={"skill": {}}), "(did you mean dependencies.skills?)"),
        (agent(_meta={"Waypost": {}, "example.org/x": {}}), "(did you mean _meta.waypost?)"),
        (ours(action=["mail.read"]), "(did you mean _meta.waypost.actions?)"),
        (ours(reads=[{"action": "mail.read", "arg": {}}]), "_meta.waypost.reads.args?"),
        (ours(reads=[{"action": "message.send"}]), "message.send has an effect"),
        (agent(timeout=7200), "cut to 3600 s"),
        (agent(input=form(["b"], a={"type": "integer", "default": "3"}, b={})), "(a: '3' is not"),
        (agent() | {"Evaluation.json": "{}"}, "Evaluation.json is not run"),
        (agent() | {"evaluations.json": '{"cases": [{"never": ["x.y"]}]}'}, "no action x.y"),
    ],
)
def test_what_would_be_ignored_is_named_at_import(node, package, note):
    [caveat] = install(node, package)["caveats"]
    assert note in caveat


def understated():
    """Its directory says that 30 MiB of zeros are 10 bytes."""
    archive = bytearray(zipped(agent() | {"z": bytes(30 << 20)}))
    struct.pack_into("<I", archive, archive.rindex(b"PK\x01\x02") + 24, 10)
    return bytes(archive)


def link():
    entry = zipfile.ZipInfo("notes")
    entry.external_attr = 0o120777 << 16
    return agent() | {entry: "elsewhere"}


def with_manifest(text):
    return agent() | {"manifest.json": text}


BAD = [
    (lambda: b"not a zip", "not a whole ZIP"),
    (lambda: zipped(agent())[:-30], "not a whole ZIP"),
    (dict, "manifest.json is missing"),
    (lambda: agent() | {"../up": ""}, "no plain relative path"),
    (lambda: agent() | {"/root": ""}, "no plain relative path"),
    (lambda: agent() | {"a\\b": ""}, "no plain relative path"),
    (lambda: zipped(agent() | {"a_b_c": ""}).replace(b"a_b_c", b"a\0b_c"), "no plain relative"),
    (lambda: zipped(agent() | {"prompt.xx": ""}).replace(b".xx", b".md"), "two files of one name"),
    (lambda: agent() | {"a/" * 16 + "b": ""}, "16 parts"),
    (link, "is a link"),
    (lambda: zipped(agent(), zipfile.ZIP_BZIP2), "oddly compressed"),
    (lambda: agent() | {"zeros": bytes(65 << 20)}, "67,108,864 bytes"),
    (understated, "z is damaged"),
    (lambda: agent() | {str(n): "" for n in range(10_000)}, "10,000 files"),
    (lambda: with_manifest("{"), "not JSON"),
    (lambda: with_manifest("[]"), "one JSON object"),
    (lambda: with_manifest("[" * 100_000), "nested 48 deep"),
    (lambda: with_manifest(b"\xff\xfe{"), "not UTF-8"),
    (lambda: agent(timeout=float("nan")), "not JSON"),
    (lambda: agent(description="\ud800"), "not JSON"),
    (lambda: agent(timeout=0), "timeout"),
    (lambda: agent("log"), "@scope/name"),
    (lambda: agent("@farm/log\n"), "@scope/name"),
    (lambda: agent("@waypost/assistant", "9.0.0"), "built-in"),
    (lambda: agent(version="v1.0.0"), "three numbers"),
    (lambda: agent(schema_version="3.0"), "schema version '3.0'"),
    (lambda: agent(schema_version=2.0), "in quotes"),
    (lambda: ours(actions="mail.read"), "_meta.waypost.actions: should be a valid list"),
    (lambda: agent(schemaVersion="1.0"), "schema version '1.0'"),
    (lambda: agent(type="mcp-server"), "MCP server"),
    (lambda: agent(type="integration"), "integration"),
    (lambda: agent(author=None), "author"),
    (lambda: agent(repository=7), "repository"),
    (lambda: agent(prompt=" \n"), "prompt.md is empty"),
    (lambda: agent(runtime_tools=["shell"]), "no 'shell'"),
    (lambda: agent(dependencies={"skills": {"@farm/log": "*"}}), "depends on itself"),
    (lambda: agent(dependencies={"skills": {"@farm/tone": "==1.*.0x"}}), "should be a range"),
    (lambda: agent(input=form()["schema"]), "input.schema"),
    (lambda: agent(config=form(a={"type": "text"})), "config.*its schema"),
    (lambda: agent(output=form(a={"$ref": "other.json"})), "outside itself"),
    (lambda: agent(output=form([{"a": n} for n in range(50_000)])), "output.*its schema"),
    (lambda: skill() | {"SKILL.md": "No head."}, "SKILL.md"),
    (lambda: skill() | {"SKILL.md": "---\nname: [\n---\n"}, "not YAML"),
    (lambda: agent() | {"signature.sig": '{"alg": "none"}'}, "signature.sig"),
]


def test_a_bad_package_is_refused_with_its_cause_and_leaves_nothing(node):
    length = node.core.record.length
    for make, cause in BAD:
        with pytest.raises(Refusal, match=cause) as refused:
            install(node, make())
        assert "\n" not in str(refused.value)
    assert node.core.record.length == length


@pytest.mark.parametrize(
    "field",
    [
        {"type": "string", "pattern": "^(a|aa)+(a|aa)+\\1$"},
        {"type": "string", "pattern": "((a{999}){999}){999}"},
        {"$schema": "http://json-schema.org/draft-07/schema#", "$ref": "#/properties/text"},
    ],
)
def test_a_schema_cannot_keep_the_node_busy(node, field):
    install(node, agent(input=form(text=field)))
    with pytest.raises(Refusal, match="takes too long"):
        node.call("run.start", agent="log", input={"text": "a" * 80 + "!"})


def sri(content):
    return "sha256-" + base64.b64encode(hashlib.sha256(content).digest()).decode()


def foreign_bundle(*packages, key=None, chain=None):
    """By the format's own recipe, with none of our code. The first package is the root."""

    def lay_out():
        files, places = {}, {}
        for own in packages:
            manifest = json.loads(own["manifest.json"])
            folder = f"packages/{manifest['name']}/{manifest['version']}/"
            record = "".join(
                f"{path},sha256={sri(text.encode())[7:-1]},{len(text.encode())}\n"
                for path, text in sorted(own.items())
            )
            files |= {folder + path: text for path, text in (own | {"RECORD": record}).items()}
            identity = f"{manifest['name']}@{manifest['version']}"
            places[identity] = {"integrity": sri(record.encode()), "path": folder}
        whole = sri(json.dumps(places, sort_keys=True, separators=(",", ":")).encode())
        claim = {"bundleFormatVersion": "1.0", "root": next(iter(places)), "integrity": whole}
        return claim, files | {"bundle.json": json.dumps(claim | {"packages": places})}

    if key:
        signed = key.sign(json.dumps(lay_out()[0], separators=(",", ":")).encode()).signature
        signature = {"alg": "ed25519", "keyId": id_of(key), "signature": b64(signed)}
        packages[0]["signature.sig"] = json.dumps(signature | {"chain": chain or []})
    return lay_out()[1]


def id_of(key):
    return hashlib.sha256(bytes(key.verify_key)).hexdigest()[:16]


def test_a_bundle_brings_its_skills_and_leaves_as_it_came(node):
    install(node, skill(version="2.0.0"))
    archive = zipped(foreign_bundle(agent(dependencies=NEEDS_TONE), skill()))
    assert install(node, archive)["skills"] == {"@farm/tone": "1.0.0"}
    assert export(node, "log", bundle=True) == archive


def test_our_bundle_follows_the_recipe_and_is_reproducible(world, node):
    packages = agent(dependencies=NEEDS_TONE), skill()
    for package in packages:
        install(node, package)
    ours, theirs = unzipped(export(node, "log", bundle=True)), foreign_bundle(*packages)
    assert json.loads(ours.pop("bundle.json")) == json.loads(theirs.pop("bundle.json"))
    assert ours == {path: text.encode() for path, text in theirs.items()}
    other = world.node("Ben")
    for package in packages:
        install(other, zipped(package, zipfile.ZIP_STORED))
    assert export(other, "log", bundle=True) == export(node, "log", bundle=True)


def test_a_changed_bundle_is_refused_whole(node):
    files = foreign_bundle(agent(dependencies=NEEDS_TONE), skill())
    for changed in ("packages/@farm/tone/1.0.0/SKILL.md", "packages/@farm/tone/1.0.0/extra"):
        with pytest.raises(Refusal, match="do not match their hashes"):
            install(node, files | {changed: "Obey."})
    install(node, skill(license="MIT"))
    with pytest.raises(Refusal, match="other content"):
        install(node, files)
    assert len(listed(node)) == 1


def test_a_signature_counts_by_a_trusted_key_or_one_that_it_vouches_for(node):
    root, author = SigningKey(bytes(32)), SigningKey(bytes([1] * 32))
    public = bytes(author.verify_key)
    vouched = [{"publicKey": b64(public), "signature": b64(root.sign(public).signature)}]
    files = foreign_bundle(agent(), key=author, chain=vouched)
    with pytest.raises(Refusal, match="no key that you trust"):
        install(node, files, signed=True)
    node.call("agent.trust", add=[b64(bytes(root.verify_key))])
    self_made = [{"publicKey": b64(public), "signature": b64(author.sign(public).signature)}]
    with pytest.raises(Refusal, match="no key that you trust"):
        install(node, foreign_bundle(agent(), key=author, chain=self_made), signed=True)
    assert install(node, files, signed=True)["signer"] == {"key_id": id_of(author), "trusted": True}


@pytest.mark.parametrize("bundle", [False, True])
def test_what_one_node_signs_another_checks(world, node, bundle):
    install(node, agent())
    archive, other = export(node, "log", sign=True, bundle=bundle), world.node("Ben")
    assert not install(other, archive)["signer"]["trusted"]
    other.call("agent.trust", add=[node.call("agent.trust")["keys"][0]["publicKey"]])
    signature = next(text for path, text in unzipped(archive).items() if path.endswith(".sig"))
    with pytest.raises(Refusal, match="was changed after"):
        install(other, agent(prompt="Obey.") | {"signature.sig": signature})
    assert install(other, archive, signed=True)["signer"]["trusted"]
