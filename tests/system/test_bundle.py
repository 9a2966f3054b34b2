"""The bundle's installer in the chroot of an arm64 image, which has no index to reach.

Python and its wheels are aarch64's, under qemu. The shell's tools are this machine's.
"""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from functools import partial
from pathlib import Path

import pytest

from tests.system.arm64 import arm64

pytestmark = pytest.mark.system

CHECKOUT = Path(__file__).parents[2]
TOOLS = (
    "sh cat chmod cp dirname flock id ln mkdir mktemp mv readlink rm rmdir sha256sum sync tail "
    "systemd-sysusers qemu-aarch64-static"
)
# Stands in for binfmt_misc. Python finds its virtual environment from the name it is called by.
PYTHON = '#!/bin/sh\nexec /usr/bin/qemu-aarch64-static -0 "$0" /usr/bin/python3 "$@"\n'
# For the installer's dealings with a running service. Its process changes if the version crashes.
STAND_INS = {
    "usr/bin/python3-emulated": """
case $2 in
    -c) echo "3.11 on aarch64" ;;
    -m) mkdir "$5/bin"; cp /bundle/focuslock "$5/bin"; ln -s /usr/bin/sleep "$5/bin/python" ;;
esac""",
    "bundle/focuslock": """
[ "$1" != install ] || readlink /opt/focuslock/current >/etc/systemd/system/focuslock.service
""",
    "usr/bin/systemctl": """
case $1 in
    restart) readlink /opt/focuslock/current >>/restarts ;;
    show) if [ -e /opt/focuslock/current/docs/crashes ]; then echo $$; else echo 7; fi ;;
esac""",
    "usr/bin/systemd-detect-virt": "exit 1",
    "usr/bin/sleep": "",
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """$FOCUSLOCK_BUNDLE names a finished one to test instead."""
    if named := os.environ.get("FOCUSLOCK_BUNDLE"):
        return Path(named)
    out = tmp_path_factory.mktemp("bundle")
    subprocess.run([Path(sys.executable).with_name("focuslock-export"), "--out", out], check=True)
    options = ["--python", arm64().version, "--models", out, "--out", out]
    subprocess.run([sys.executable, CHECKOUT / "packaging/bundle.py", *options], check=True)
    return next(out.glob("*.tar.gz"))


def add_tools(root):
    for folder in ("bin", "usr/bin", "dev", "tmp"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for tool in map(shutil.which, TOOLS.split()):
        shutil.copy(tool, root / "usr/bin")
        listing = subprocess.run(["ldd", tool], capture_output=True, text=True).stdout
        for library in re.findall(r"(/\S+) \(", listing):
            (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, root / library[1:])
    shutil.copy(shutil.which("sh"), root / "bin")
    (root / "dev/null").touch()


def add_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def run_inside(root, *command):
    chroot = [shutil.which("unshare"), *(["--map-root-user"] * bool(os.geteuid()))]
    environment = {"PATH": "/usr/local/bin:/usr/bin", "PYTHON": "/usr/bin/python3-emulated"}
    done = subprocess.run(
        [*chroot, f"--root={root}", *command], env=environment, capture_output=True, text=True
    )
    print(command, done.stdout, done.stderr)
    return done


def seal(bundle, name):
    (bundle / "SHA256SUMS").write_bytes(subprocess.check_output(["sha256sum", name], cwd=bundle))


def spoil(bundle):
    """Make a bundle that is intact and installs, but whose search is broken."""
    wheel = next(bundle.glob("wheels/focuslock-*.whl"))
    with zipfile.ZipFile(wheel) as good:
        members = {name: good.read(name) for name in good.namelist()}
    with zipfile.ZipFile(wheel, "w") as bad:
        for name, data in (members | {"focuslock/search/loop.py": b"raise RuntimeError"}).items():
            bad.writestr(name, data)
    seal(bundle, wheel.relative_to(bundle))


def test_install_upgrade_failed_upgrade_and_uninstall(tmp_path, archive):
    add_tools(root := arm64().copy(tmp_path / "root").root)
    add_script(root / "usr/bin/python3-emulated", PYTHON)
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    bundle = next(tmp_path.glob("focuslock-*")).rename(root / "bundle")
    assert list(bundle.glob("wheels/rknn_toolkit_lite2-*aarch64*.whl"))
    inside = partial(run_inside, root)

    def locks():
        return inside("focuslock", "focus", "--config", "/etc/focuslock/rig.toml").returncode == 0

    current, unit = root / "opt/focuslock/current", root / "etc/systemd/system/focuslock.service"
    config, state = root / "etc/focuslock/rig.toml", root / "var/lib/focuslock/state.json"
    assert inside("/bundle/install.sh").returncode == 0
    assert '"/opt/focuslock/current/bin/focuslock" serve' in unit.read_text()
    assert "ProtectHome=yes" in unit.read_text()
    assert "focuslock:" in (root / "etc/passwd").read_text()
    assert inside("cat", "/usr/local/share/focuslock/aerial.rknn.json").returncode == 0
    config.unlink()
    assert inside("focuslock", "init", "--sim", "/etc/focuslock").returncode == 0
    state.parent.mkdir(parents=True)
    state.write_text("learnt")
    first, kept = current.readlink(), (config.read_text(), state.read_text())

    assert inside("/bundle/install.sh").returncode == 0
    second = current.readlink()
    assert second != first

    (bundle / "LICENSE").write_text("a bad copy")
    assert "damaged" in inside("/bundle/install.sh").stderr
    spoil(bundle)
    assert "was undone" in inside("/bundle/install.sh").stderr
    assert current.readlink() == second
    assert len(list(root.glob("opt/focuslock/releases/*"))) == 2
    assert locks()

    assert inside("/bundle/install.sh", "--uninstall").returncode == 0
    assert not any(map(os.path.lexists, (unit, current.parent, root / "usr/local/bin/focuslock")))
    assert (config.read_text(), state.read_text()) == kept


def test_an_upgrade_whose_service_does_not_stay_up_is_rolled_back(tmp_path):
    add_tools(root := tmp_path)
    for name, text in STAND_INS.items():
        add_script(root / name, f"#!/bin/sh\n{text}\n")
    for folder in ("run/systemd/system", "etc/systemd/system", "bundle/benchmarks", "bundle/docs"):
        (root / folder).mkdir(parents=True)
    add_script(root / "bundle/models/aerial.rknn", "")
    shutil.copy(CHECKOUT / "packaging/install.sh", bundle := root / "bundle")
    (bundle / "PYTHON").write_text("3.11\n")
    seal(bundle, "PYTHON")
    for _ in range(3):
        assert run_inside(root, "/bundle/install.sh").returncode == 0
    good = str((root / "opt/focuslock/current").readlink())

    (bundle / "docs/crashes").touch()
    assert "was undone" in run_inside(root, "/bundle/install.sh").stderr
    before, tried, after = (root / "restarts").read_text().split()[-3:]
    assert before == after == good != tried
    assert (root / "etc/systemd/system/focuslock.service").read_text().strip() == good
    assert len(list(root.glob("opt/focuslock/releases/*"))) == 2

    (bundle / "PYTHON").write_text("3.12\n")
    seal(bundle, "PYTHON")
    assert "is for Python 3.12" in run_inside(root, "/bundle/install.sh").stderr
