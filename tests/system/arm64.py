"""An arm64 Debian under qemu, unpacked into build/ without root or any change to the host."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from sys import executable

CHECKOUT = Path(__file__).parents[2]
CACHE = CHECKOUT / "build" / "arm64"
PYTHON = "3.12"
PACKAGES = ("python3", "python3-venv", "libstdc++6")
PLATFORMS = ("manylinux2014_aarch64", "manylinux_2_27_aarch64", "manylinux_2_28_aarch64")


@dataclass(frozen=True)
class Arm64:
    """qemu looks for an absolute path under `root` first, and then on the host."""

    root: Path

    @property
    def python(self):
        """The command that starts the interpreter that a bundle carries."""
        python = _cached(f"python{PYTHON}", _add_python) / "bin/python3"
        return ["qemu-aarch64-static", "-L", str(self.root), str(python)]

    def copy(self, folder):
        """Return a root of one's own, to add files to."""
        return Arm64(Path(shutil.copytree(self.root, folder, symlinks=True)))

    def site_packages(self, name, *requirements):
        """Return a cached folder of aarch64 wheels, installed as listed, for PYTHONPATH."""

        def install(folder):
            pip = [executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
            wheels = ["--only-binary=:all:", *(f"--platform={tag}" for tag in PLATFORMS)]
            place = [f"--python-version={PYTHON}", f"--target={folder}"]
            subprocess.run([*pip, *wheels, *place, *requirements], check=True)

        return _cached(name, install)


def arm64():
    return Arm64(_cached("root", _unpack))


def _cached(name, fill):
    folder = CACHE / name
    if not folder.exists():
        partial = CACHE / f"{name}.{os.getpid()}"
        partial.mkdir(parents=True)
        fill(partial)
        partial.rename(folder)
    return folder


def _add_python(folder):
    code = "import bundle, pathlib, sys; bundle.add_python(pathlib.Path(sys.argv[1]))"
    subprocess.run([executable, "-c", code, folder], cwd=CHECKOUT / "packaging", check=True)


def _unpack(root):
    state = root / "apt"
    for folder in ("lists/partial", "archives/partial"):
        (state / folder).mkdir(parents=True)
    (state / "status").touch()
    options = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Dir::Cache": state,
        "Debug::NoLocking": 1,
    }
    apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in options.items())]
    subprocess.run([*apt, "update"], check=True)
    fetch = ["install", "--download-only", "--no-install-recommends", *PACKAGES]
    subprocess.run([*apt, *fetch], check=True)
    for package in (state / "archives").glob("*.deb"):
        subprocess.run(["dpkg", "-x", package, root], check=True)
    shutil.rmtree(state)
    if not (root / "lib").exists():  # Newer releases keep the loader under /usr alone.
        (root / "lib").symlink_to("usr/lib")
