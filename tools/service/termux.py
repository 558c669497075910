"""On a phone, the Termux:Boot app runs a script that keeps the daemon alive and awake."""

import shlex
import sys
from pathlib import Path

from ...daemon.kernel.home import Home
from ...providers.files import make_folder, replacing


def script_text(home: Home) -> str:
    run = shlex.join([sys.executable, "-m", "waypost.tools.cli", "--home", str(home.path), "run"])
    log = shlex.quote(str(home.path / "daemon.log"))
    return f"""\
#!/data/data/com.termux/files/usr/bin/sh
termux-wake-lock
# Android kills processes when it likes. A clean stop ends the loop; a crash keeps its log.
until {run} 2>{log}; do
    mv -f {log} {log}.old
    sleep 10
done
termux-wake-unlock
"""


def install(home: Home) -> Path:
    home.require_node()
    script = Path.home() / ".termux" / "boot" / "waypost"
    make_folder(script.parent)
    with replacing(script, 0o700) as file:
        file.write(script_text(home).encode())
    return script
