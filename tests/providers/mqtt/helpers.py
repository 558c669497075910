"""Debian's Mosquitto, on loopback."""

import getpass
import os
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest
import trio

from tests.providers.running import free_port

PROGRAM = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
needs_mosquitto = pytest.mark.skipif(
    not (PROGRAM and shutil.which("openssl")), reason="needs mosquitto and openssl"
)


def make_certificate(folder, name, subject="IP:127.0.0.1"):
    """Self-signed, so it is its own authority. Returns its path; the key lies beside it."""
    path = folder / f"{name}.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={subject}"]
    files = ["-out", path, "-keyout", path.with_suffix(".key")]
    subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)
    return path


class Mosquitto:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.process = None
        self._settings = {"allow_anonymous": "true"}

    def require_tls(self, certificate):
        self._settings |= {"certfile": certificate, "keyfile": certificate.with_suffix(".key")}

    def require_password(self, user, password):
        path = self.folder / "passwords"
        subprocess.run(["mosquitto_passwd", "-b", "-c", path, user, password], check=True)
        self._settings |= {"allow_anonymous": "false", "password_file": path}

    def restrict(self, rules):
        (self.folder / "acl").write_text(rules)
        self._settings["acl_file"] = self.folder / "acl"

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    async def start(self):
        settings = {"user": getpass.getuser(), "listener": f"{self.port} 127.0.0.1"}
        config = self.folder / "mosquitto.conf"
        config.write_text("".join(f"{k} {v}\n" for k, v in (settings | self._settings).items()))
        with (self.folder / "mosquitto.log").open("ab") as log:
            self.process = await trio.lowlevel.open_process([PROGRAM, "-c", config], stderr=log)
        while self.process.poll() is None:
            with suppress(OSError):
                return await (await trio.open_tcp_stream("127.0.0.1", self.port)).aclose()
            await trio.sleep(0.02)
        raise AssertionError((self.folder / "mosquitto.log").read_text())

    async def kill(self):
        if self.process:
            self.process.kill()
            with trio.CancelScope(shield=True):
                await self.process.wait()

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.kill()
