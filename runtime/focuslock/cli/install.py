"""`focuslock install`: the systemd unit, its user, and a config to edit."""

import argparse
import re
import subprocess
import sys
import sysconfig
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from focuslock.atomic import write_atomically
from focuslock.cli import OK
from focuslock.cli.init import template
from focuslock.errors import InputError

UNIT = Path("etc/systemd/system/focuslock.service")
ENABLED = UNIT.parent / "multi-user.target.wants" / UNIT.name
ACCOUNTS = Path("etc/sysusers.d/focuslock.conf")
CONFIG = Path("etc/focuslock/rig.toml")
SYSUSERS = """\
u focuslock - "focuslock autofocus" /var/lib/focuslock
m focuslock dialout
m focuslock video
m focuslock render
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--root", type=Path, default=Path("/"), metavar="DIR", help="a mounted image to install in")
    add("--command", type=Path, metavar="PATH", help="focuslock's path there (default: this one's)")


def run(args: argparse.Namespace) -> int:
    root = args.root.absolute()
    text = unit_text(args.command or Path(sysconfig.get_path("scripts"), "focuslock"))
    try:
        first = not (root / UNIT).exists()
        for path in (ENABLED, ACCOUNTS, CONFIG):
            for folder in reversed((root / path).parents):
                if not folder.exists():
                    folder.mkdir()
                    folder.chmod(0o755)  # whatever the umask, the service must get in
        for path, content in ((ACCOUNTS, SYSUSERS), (UNIT, text)):
            write_atomically(root / path, content.encode())
            (root / path).chmod(0o644)
        with suppress(FileExistsError):
            if first:  # an upgrade does not undo systemctl disable
                (root / ENABLED).symlink_to("/" / UNIT)
        kept = (root / CONFIG).exists() or (root / CONFIG).is_symlink()
        if not kept:
            write_atomically(root / CONFIG, template().encode())
            (root / CONFIG).chmod(0o644)
    except OSError as error:
        advice = "; run it with sudo" if isinstance(error, PermissionError) else ""
        raise InputError(f"cannot install in {root}: {error.strerror}{advice}") from error
    _call("systemd-sysusers", f"--root={root}", str(root / ACCOUNTS))
    if root == Path("/") and Path("/run/systemd/system").is_dir():
        _call("systemctl", "daemon-reload")
    print(f"Installed {root / UNIT}.")
    print(f"Kept {root / CONFIG}." if kept else f"Describe your rig in {root / CONFIG}.")
    print("Start it now with: sudo systemctl restart focuslock")
    return OK


def unit_text(command: Path) -> str:
    if not command.is_absolute() or re.search(r"""[\x00-\x1f\x7f"'\\$]""", str(command)):
        raise InputError(
            f"systemd cannot run {str(command)!r}: give an absolute path with no quote, \\ or $"
        )
    places = (command, Path(sys.base_prefix))
    at_home = any(place.is_relative_to(home) for place in places for home in ("/home", "/root"))
    if at_home:
        advice = "the user focuslock must be able to read it, so /opt is a better place"
        print(f"focuslock: it runs from a home folder; {advice}", file=sys.stderr)
    unit = files("focuslock").joinpath("service", UNIT.name).read_text(encoding="utf-8")
    quoted = '"' + str(command).replace("%", "%%") + '"'
    return unit.format(command=quoted, protect_home="read-only" if at_home else "yes")


def _call(*command: str) -> None:
    try:
        subprocess.run(command, check=True, capture_output=True, text=True)
    except FileNotFoundError:
        raise InputError(f"{command[0]} is missing: the service needs systemd") from None
    except subprocess.CalledProcessError as error:
        raise InputError(f"{command[0]} failed: {' '.join(error.stderr.split())}") from None
