import gzip
import io
import itertools
import json
import shutil
import tarfile
import zlib
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

from tests.daemon.upkeep.recovery.helpers import named, tarred
from waypost.daemon.kernel.home import Home
from waypost.daemon.serve import node
from waypost.daemon.upkeep.recovery import backup, mending, passphrase, swap
from waypost.providers.contract.errors import Refusal


def files(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def restore(home, content, words=None, may_replace=False):
    backup.check(named(content), words)
    with mending.prepared_restore(home, named(content), words, may_replace):
        swap.commit(home, swap.RESTORE)
    mending.finish(home)


def repacked(content, change):
    with tarfile.open(fileobj=io.BytesIO(content)) as tar:
        parts = {part.name: tar.extractfile(part).read() for part in tar}
    change(parts)
    return gzip.compress(tarred(parts))


@pytest.fixture
def home(ana, keeper):
    ana.send("Maya", "the north gate is open")
    home = keeper.home(ana)
    (home.path / "key.pem").write_text("for TLS")
    return home


@pytest.fixture
def saved(ana, keeper, home):
    saved = keeper.back_up(ana).getvalue()
    ana.send("Maya", "and now it is shut")
    keeper.stop(ana)
    return saved


def test_any_damage_to_a_backup_is_found_before_anything_is_written(ana, keeper, monkeypatch):
    monkeypatch.setattr(passphrase, "_MEMORY_BYTES", 8192)
    monkeypatch.setattr(passphrase, "_CHUNK_BYTES", 1024)
    random = Random(1)
    for words in (None, "caf\u00e9"):
        whole = keeper.back_up(ana, words).getvalue()
        assert backup.check(named(whole), words and "cafe\u0301").name == "Ana"
        for at in (0, 20, 40, len(whole) - 5, *random.sample(range(20, len(whole) - 9), 25)):
            flipped = whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]
            is_harmless = False  # Deflate has more than one way to say the same.
            with suppress(OSError, EOFError, zlib.error):
                is_harmless = gzip.decompress(flipped) == gzip.decompress(whole)
            for spoilt in [whole[:at], *[flipped] * (not is_harmless)]:
                with pytest.raises(Refusal, match=r"a\.backup cannot be restored|passphrase"):
                    backup.check(named(spoilt), words)
    with pytest.raises(Refusal, match="passphrase is wrong"):
        backup.check(named(whole), "cafe")


def newer(parts):
    parts["waypost-backup.json"] = json.dumps({"version": 2}).encode()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (newer, "from a newer Waypost"),
        (lambda parts: parts.update({"waypost-backup.json": b"[]"}), "manifest is incomplete"),
        (lambda parts: parts.update({"../outside.pem": b"x"}), "no part of a node"),
        (lambda parts: parts.pop("secrets.cbor"), "lacks the key"),
        (lambda parts: parts.update({"secrets.cbor": b"junk"}), "does not verify"),
        (lambda parts: parts.update({"record.db": b"junk" * 999}), "does not verify"),
        (lambda parts: parts.update({"record.db": b""}), "not hold what its manifest says"),
        (
            lambda parts: parts.update(
                {"record.db": parts["record.db"].replace(b"north", b"south")}
            ),
            "does not verify",
        ),
        (lambda parts: parts.update({"config.toml": b"name = ["}), "the old ones stay"),
    ],
)
def test_a_backup_that_is_not_sound_changes_nothing(home, saved, change, cause):
    before = files(home.path)
    with pytest.raises(Refusal, match=cause):
        restore(home, repacked(saved, change))
    assert files(home.path) == before


def test_another_node_is_replaced_only_on_request_and_is_kept(saved, tmp_path):
    node.create(other := Home(tmp_path / "other"), "Other", [])
    before = files(other.path)
    with pytest.raises(Refusal, match="holds another node than Ana"):
        restore(other, saved)
    restore(other, saved, may_replace=True)
    assert files(other.kept / "1") == before
    assert (other.path / "key.pem").read_text() == "for TLS"
    assert not any(path.stat().st_mode & 0o077 for path in other.path.rglob("*"))


def test_a_backup_that_would_fill_the_nodes_disk_is_not_begun(ana, keeper, home, monkeypatch):
    usage = shutil.disk_usage(home.path)._replace(free=home.record.stat().st_size)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(Refusal, match=r"needs \d+ MiB in the home"):
        keeper.back_up(ana)


def test_a_damaged_record_is_not_backed_up(ana, keeper, home, saved):
    home.record.write_bytes(home.record.read_bytes().replace(b"north", b"south"))
    with pytest.raises(Refusal, match="recovery salvage"):
        keeper.back_up(ana)


@pytest.mark.parametrize("is_blank", [False, True])
def test_a_kill_at_any_step_leaves_the_old_node_or_the_new(
    home, saved, tmp_path, monkeypatch, is_blank
):
    """The home is copied as it stands before each sync or rename, so no handler has tidied it."""
    if is_blank:
        (home := Home(tmp_path / "blank")).path.mkdir()
    old_record, moments = is_blank or home.record.read_bytes(), []

    def copying_first(step):
        def copy_and_step(*args):
            moment = files(home.path), sorted(home.path.rglob("*"))
            if moment not in [seen for seen, _ in moments]:
                moments.append((moment, shutil.copytree(home.path, tmp_path / f"{len(moments)}")))
            return step(*args)

        return copy_and_step

    with monkeypatch.context() as patched:
        patched.setattr(swap, "sync", copying_first(swap.sync))
        patched.setattr(Path, "rename", copying_first(Path.rename))
        restore(home, saved)

    outcomes = []
    for killed in (Home(path) for _, path in moments):
        is_decided = killed.incoming.exists() or killed.kept.exists()
        if not is_decided:
            assert (
                not killed.record.exists() if is_blank else killed.record.read_bytes() == old_record
            )
            restore(killed, saved)
        killed.require_node()
        assert node.call_offline(killed, "recovery.show", {})["in_review"]
        assert len(node.call_offline(killed, "mail.outbox", {})) == 1
        assert is_blank or (killed.kept / "1/record.db").read_bytes() == old_record
        outcomes.append(is_decided)
    assert [is_decided for is_decided, _ in itertools.groupby(outcomes)] == [False, True]
