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

from focuslock_export.toolkit import converter_python
from tests.system.arm64 import arm64

pytestmark = pytest.mark.system

CHECKOUT = Path(__file__).parents[2]
TOOLS = (
    "sh cat chmod cp dirname flock id ln mkdir mktemp mv readlink rm rmdir sha256sum sync tail "
    "systemd-sysusers"
)
# Runs aarch64 programs through qemu, in a user namespace alone: the host's own table is untouched.
AARCH64 = r"\x7fELF\x02\x01\x01" + r"\x00" * 9 + r"\x02\x00\xb7\x00"
MASK = r"\xff" * 7 + r"\x00" + r"\xff" * 8 + r"\xfe\xff\xff\xff"
EMULATE = f"""set -e
/usr/bin/mount -t binfmt_misc none "$0/binfmt"
printf %s ':arm64:M::{AARCH64}:{MASK}:/usr/bin/qemu-aarch64-static:F' >"$0/binfmt/register"
exec /usr/sbin/chroot "$0" "$@"
"""
RELEASE_0_1_0 = "6244e53"
# For the installer's dealings with a running service. Its process changes if the version crashes.
STAND_INS = {
    "bundle/python/bin/python3": """
[ "$2" = -m ] || exit 0
mkdir "$5/bin"; cp /bundle/focuslock "$5/bin"; ln -s /usr/bin/sleep "$5/bin/python"
""",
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
def models(tmp_path_factory):
    out = tmp_path_factory.mktemp("models")
    subprocess.run([Path(sys.executable).with_name("focuslock-export"), "--out", out], check=True)
    return out


@pytest.fixture(scope="module")
def archive(tmp_path_factory, models):
    return make_bundle(sys.executable, CHECKOUT, models, tmp_path_factory.mktemp("bundle"))


def make_bundle(python, checkout, models, out, *options):
    script = checkout / "packaging/bundle.py"
    subprocess.run([python, script, *options, "--models", models, "--out", out], check=True)
    return next(out.glob("*.tar.gz"))


def unpack(archive, folder):
    with tarfile.open(archive) as packed:
        packed.extractall(folder.parent, filter="tar")
    return next(folder.parent.glob("focuslock-*")).rename(folder)


def add_tools(root):
    for folder in ("bin", "usr/bin", "binfmt", "dev", "tmp"):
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
    unshare = [shutil.which("unshare"), "--map-root-user", "--mount", "/bin/sh", "-c", EMULATE]
    environment = {"PATH": "/usr/local/bin:/usr/bin"}
    done = subprocess.run(
        [*unshare, root, *command], env=environment, capture_output=True, text=True
    )
    print(command, done.stdout, done.stderr)
    return done


def locks(root):
    command = "QEMU_CPU=cortex-a76 focuslock focus --config /etc/focuslock/rig.toml"
    return run_inside(root, "sh", "-c", command).returncode == 0


def seal(bundle, name):
    (bundle / "SHA256SUMS").write_bytes(subprocess.check_output(["sha256sum", name], cwd=bundle))


def spoil(bundle):
    """Make a bundle that is intact and installs, but whose search is broken."""
    wheel = next(bundle.glob("wheels/focuslock-*.whl"))
    with zipfile.ZipFile(wheel) as good:
        members = {name: good.read(name) for name in good.namelist()}
    with zipfile.ZipFile(wheel, "w") as bad:
        for name, data in (
            members | {"focuslock/search/__init__.py": b"raise RuntimeError"}
        ).items():
            bad.writestr(name, data)
    seal(bundle, wheel.relative_to(bundle))


def test_install_upgrade_failed_upgrade_and_uninstall(tmp_path, archive):
    add_tools(root := arm64().copy(tmp_path / "root").root)
    for python in root.glob("usr/bin/python*"):  # The image's own Python must not be needed.
        python.unlink()
    bundle = unpack(archive, root / "bundle")
    assert list(bundle.glob("wheels/rknn_toolkit_lite2-*aarch64*.whl"))
    inside = partial(run_inside, root)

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
    assert locks(root)

    assert inside("/bundle/install.sh", "--uninstall").returncode == 0
    assert not any(map(os.path.lexists, (unit, current.parent, root / "usr/local/bin/focuslock")))
    assert (config.read_text(), state.read_text()) == kept


def test_it_installs_over_release_0_1_0_and_keeps_config_and_state(tmp_path, archive, models):
    (old := tmp_path / "old").mkdir()
    source = subprocess.check_output(["git", "archive", RELEASE_0_1_0], cwd=CHECKOUT)
    subprocess.run(["tar", "x"], input=source, cwd=old, check=True)
    # That release needs a Python below 3.13 to build, and Debian 12's own to run.
    old_archive = make_bundle(converter_python(), old, models, old, "--python", "3.11")
    add_tools(root := arm64().copy(tmp_path / "root").root)
    inside = partial(run_inside, root)
    assert inside(f"/{unpack(old_archive, root / 'old').name}/install.sh").returncode == 0
    config, state = root / "etc/focuslock/rig.toml", root / "var/lib/focuslock/state.json"
    config.unlink()
    assert inside("focuslock", "init", "--sim", "/etc/focuslock").returncode == 0
    state.parent.mkdir(parents=True)
    state.write_text("learnt")
    kept = config.read_text(), state.read_text()

    assert inside(f"/{unpack(archive, root / 'new').name}/install.sh").returncode == 0
    assert "3.12" in inside("/opt/focuslock/current/bin/python", "--version").stdout
    assert (config.read_text(), state.read_text()) == kept
    assert locks(root)


def test_an_upgrade_whose_service_does_not_stay_up_is_rolled_back(tmp_path):
    add_tools(root := tmp_path)
    for name, text in STAND_INS.items():
        add_script(root / name, f"#!/bin/sh\n{text}\n")
    for folder in ("run/systemd/system", "etc/systemd/system", "bundle/benchmarks", "bundle/docs"):
        (root / folder).mkdir(parents=True)
    add_script(root / "bundle/models/aerial.rknn", "")
    shutil.copy(CHECKOUT / "packaging/install.sh", bundle := root / "bundle")
    seal(bundle, "focuslock")
    for _ in range(3):
        assert run_inside(root, "/bundle/install.sh").returncode == 0
    good = str((root / "opt/focuslock/current").readlink())

    (bundle / "docs/crashes").touch()
    assert "was undone" in run_inside(root, "/bundle/install.sh").stderr
    before, tried, after = (root / "restarts").read_text().split()[-3:]
    assert before == after == good != tried
    assert (root / "etc/systemd/system/focuslock.service").read_text().strip() == good
    assert len(list(root.glob("opt/focuslock/releases/*"))) == 2

    (bundle / "python/bin/python3").write_bytes(b"\x7fELF for another machine")
    assert "needs aarch64 Linux" in run_inside(root, "/bundle/install.sh").stderr
