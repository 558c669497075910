import io

import pytest

from waypost.daemon.kernel.config import new_config
from waypost.daemon.kernel.home import Home
from waypost.daemon.kernel.record.damage import Witness
from waypost.daemon.kernel.secret_store import IDENTITY, write_secrets
from waypost.daemon.upkeep.recovery import backup, mending, salvage, swap


class Keeper:
    """Backs up, restores and salvages the world's nodes, in real homes but on virtual clocks."""

    def __init__(self, folder, monkeypatch):
        self._folder, self._monkeypatch, self._homes = folder, monkeypatch, 0

    def home(self, node):
        for module in (backup, mending, salvage):
            self._monkeypatch.setattr(module, "read_host_time", node.read_time)
        if node.path.name != "record.db":
            home = self._blank()
            home.write(home.config, new_config(node.config.name, [], "").encode())
            write_secrets(home, {IDENTITY: node.number.to_bytes(32)})
            node.stop()
            node.path = node.path.rename(home.record)
            node.start()
        return Home(node.path.parent)

    def back_up(self, node, passphrase=None):
        backup.pack(self.home(node), node.config.name, file := io.BytesIO(), passphrase)
        file.name = "a.backup"
        return file

    def restore(self, node, file, blank=False):
        """A blank machine has just booted, and its clock knows nothing of the time between."""
        home = self.home(node)
        node.stop()
        if blank:
            home = self._blank()
            node.path, node.boots, node.booted_at = home.record, node.boots + 1, node.world.now
        with mending.prepared_restore(home, file, None, may_replace=False):
            swap.commit(home, swap.RESTORE)
        mending.finish(home)
        node.start()
        return node.call("recovery.show")

    def stop(self, node):
        home = self.home(node)
        Witness(home.head).note(node.core.record.length)
        node.stop()
        return home

    def salvage(self, node):
        mending.salvage(self.home(node), "a test broke it")
        node.start()
        return node.call("recovery.show")

    def _blank(self):
        self._homes += 1
        (path := self._folder / f"home{self._homes}").mkdir()
        return Home(path)


@pytest.fixture
def keeper(tmp_path, monkeypatch):
    return Keeper(tmp_path, monkeypatch)
