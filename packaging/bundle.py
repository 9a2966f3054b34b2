"""Make one archive that installs focuslock on an aarch64 board with no network."""

import argparse
import email
import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from conda_prefix import BOARD_GLIBC, install_for_board
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

CHECKOUT = Path(__file__).resolve().parents[1]
WEIGHTS = CHECKOUT / "runtime" / "focuslock" / "weights"
PYTHON = "3.12"  # the newest that Rockchip's NPU library supports
INSTALLED_PYTHON = Path("/opt/focuslock/current/python")
PLATFORMS = [
    "manylinux2014_aarch64",
    *(f"manylinux_2_{minor}_aarch64" for minor in range(17, int(BOARD_GLIBC[2:]) + 1)),
]
EXTRAS = ("bench", "genicam")
# What only compiling, a desktop or a package manager would use.
UNUSED = (
    "bin/[!p]*", "compiler_compat", "conda-meta", "include", "man", "sbin", "*-conda*",
    "share/doc", "share/man", "lib/*.a", "lib/libpython*", "lib/lib[atl]san*", "lib/libtcl*",
    "lib/libtk*", "lib/tcl*", "lib/tk*", "lib/itcl*", "lib/tdbc*", "lib/python*/config-*",
    "lib/python*/ensurepip", "lib/python*/idlelib", "lib/python*/tkinter",
    "lib/python*/lib-dynload/_tkinter*",
)  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--models", type=Path, default=Path("build"), help="where make export wrote")
    add("--out", type=Path, default=Path("dist"), help="folder (default: %(default)s)")
    args = parser.parse_args()
    try:
        print(make_bundle(args.models, args.out))
    except subprocess.CalledProcessError:
        sys.exit("bundle: pip failed, as it says above")


def make_bundle(models: Path, out: Path) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        toolkit = copy_models(models, folder / "models")
        _pip("wheel", "--no-deps", f"--wheel-dir={folder / 'wheels'}", str(CHECKOUT))
        wheel = next(folder.glob("wheels/*.whl"))
        # The NPU's runtime must match the toolkit that converted the models.
        download(wheel, f"rknn-toolkit-lite2=={toolkit}", "pip")
        add_python(folder / "python")
        for name in ("benchmarks", "docs"):
            skipped = shutil.ignore_patterns("__pycache__")
            shutil.copytree(CHECKOUT / name, folder / name, ignore=skipped)
        for name in ("LICENSE", "README.md", "packaging/install.sh"):
            shutil.copy(CHECKOUT / name, folder)
        (folder / "SHA256SUMS").write_text("".join(checksums(folder)))
        name = f"focuslock-{parse_wheel_filename(wheel.name)[1]}-aarch64"
        out.mkdir(parents=True, exist_ok=True)
        with tarfile.open(partial := out / f".{name}.partial", "w:gz", compresslevel=6) as archive:
            archive.add(folder, name, filter=_owned_by_root)
        return partial.replace(out / f"{name}.tar.gz")


def add_python(folder: Path) -> None:
    """Unpack an aarch64 Python that needs only glibc, with the licences of its parts."""
    install_for_board(folder, [f"python={PYTHON}"], INSTALLED_PYTHON)
    for record in folder.glob("conda-meta/*.json"):
        package = json.loads(record.read_bytes())
        if (licences := Path(package["extracted_package_dir"], "info/licenses")).exists():
            shutil.copytree(licences, folder / "licences" / package["name"])
    for path in [path for pattern in UNUSED for path in folder.glob(pattern)]:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def copy_models(source: Path, folder: Path) -> str:
    """Copy each shipped network's conversion, and return the version of the toolkit."""
    folder.mkdir()
    toolkits = set()
    for onnx in sorted(WEIGHTS.glob("*.onnx")):
        files = [source / f"{onnx.stem}.rknn", source / f"{onnx.stem}.rknn.json"]
        if not all(file.exists() for file in files):
            sys.exit(f"bundle: {files[0]} is missing; run make export")
        npu = json.loads(files[1].read_bytes())["npu"]
        if npu["source_sha256"] != hashlib.sha256(onnx.read_bytes()).hexdigest():
            sys.exit(f"bundle: {files[0]} was made from other weights; run make export")
        toolkits.add(npu["toolkit"])
        for file in files:
            shutil.copy(file, folder)
    if len(toolkits) != 1:
        sys.exit(f"bundle: the models in {source} come from different toolkits; run make export")
    return str(toolkits.pop())


def download(wheel: Path, *others: str) -> None:
    """pip judges a dependency's conditions by this machine, so those are judged again here."""
    target = [f"--python-version={PYTHON}", *(f"--platform={tag}" for tag in PLATFORMS)]
    wanted = [f"{wheel}[{','.join(EXTRAS)}]", *others]
    with tempfile.TemporaryDirectory(dir=wheel.parent.parent) as scratch:
        while True:
            fetched = Path(tempfile.mkdtemp(dir=scratch))
            _pip("download", "--only-binary=:all:", *target, f"--dest={fetched}", *wanted)
            if not (missing := sorted(set(unmet(fetched)) - set(wanted))):
                break
            wanted += missing
        shutil.copytree(fetched, wheel.parent, dirs_exist_ok=True)


def unmet(folder: Path) -> Iterator[str]:
    """Yield what the wheels in `folder` need on the board, and the folder lacks."""
    board = {"python_version": PYTHON, "python_full_version": f"{PYTHON}.0", "extra": ""}
    board |= {"platform_machine": "aarch64", "sys_platform": "linux", "platform_system": "Linux"}
    wheels = sorted(folder.glob("*.whl"))
    versions = dict(parse_wheel_filename(wheel.name)[:2] for wheel in wheels)
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            name = min((n for n in archive.namelist() if n.endswith("-info/METADATA")), key=len)
            metadata = email.message_from_bytes(archive.read(name))
        for need in map(Requirement, metadata.get_all("Requires-Dist", [])):
            version = versions.get(canonicalize_name(need.name))
            applies = need.marker is None or need.marker.evaluate(board)
            if applies and (version is None or not need.specifier.contains(version, True)):
                yield f"{need.name}{need.specifier}"


def checksums(folder: Path) -> Iterator[str]:
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        yield f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(folder)}\n"


def _owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "root", "root"
    member.mode = 0o755 if member.isdir() or member.mode & 0o100 else 0o644
    return member


def _pip(command: str, *words: str) -> None:
    quiet = ["--quiet", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", command, *quiet, *words], check=True)


if __name__ == "__main__":
    main()
