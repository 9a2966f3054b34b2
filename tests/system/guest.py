"""Debian's kernel in a qemu guest with no network, running this machine's programs.

The guest sees /usr, this Python and the checkout at their own paths. What it writes to them stays
in its memory. Only /out, a folder of the caller's, is really written.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
CACHE = CHECKOUT / "build" / "guest"
BOOT_MODULES = ("virtio_pci", "9pnet_virtio", "9p", "overlay")
TOP_FOLDERS = [Path("/", name) for name in ("bin", "lib", "lib64", "sbin")]

INIT = """#!/busybox sh
set -e
/busybox --install -s /bin
for module in /modules/*; do insmod $module; done
mount -t tmpfs -o mode=755 root /new
cd /new
mkdir -p proc sys dev run tmp var/tmp var/log var/lib out root
chmod 1777 tmp var/tmp
share() {{
    mkdir -p /lower/$1 /new/.layers/$1/upper /new/.layers/$1/work "/new$2"
    mount -t 9p -o trans=virtio,version=9p2000.L,msize=1048576,cache=loose,ro $1 /lower/$1
    mount -t overlay -o lowerdir=/lower/$1,upperdir=/new/.layers/$1/upper,\
workdir=/new/.layers/$1/work overlay "/new$2"
}}
{mounts}
mount -t 9p -o trans=virtio,version=9p2000.L out out
cp -a /files/. /busybox .
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t devtmpfs devtmpfs dev
mkdir dev/pts
mount -t devpts devpts dev/pts
exec switch_root /new /bin/sh /guest-main
"""
MAIN = """export PATH={python_folder}:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root
export OMP_NUM_THREADS=1
trap 'guest-exit $?' EXIT
set -e
/busybox ip link set lo up
cd {checkout}
{script}
"""
FILES = {
    "/etc/passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/usr/sbin/nologin\n",
    "/etc/group": "root:x:0:\ndialout:x:20:\nvideo:x:44:\nnogroup:x:65534:\n",
    "/usr/local/bin/guest-exit": '#!/bin/sh\necho "$1" >/out/status\nsync\n/busybox poweroff -f\n',
}


@dataclass(frozen=True)
class Outcome:
    """`status` is None if the guest crashed or ran out of time."""

    status: int | None
    console: str


def boot(out, script, *, files=None, timeout_s=600):
    """Run a shell script as the guest's first process, with `set -e`, from the checkout.

    `files` maps guest paths to text; those that begin with #! are executable. `modprobe` works.
    A script that ends in `exec /lib/systemd/systemd` has a unit call `guest-exit STATUS`.
    """
    kernel, modules = _kernel()
    release = next((modules / "lib/modules").iterdir())
    wanted = [Path("/usr"), Path(sys.base_prefix), Path(sys.prefix), CHECKOUT]
    wanted += [top for top in TOP_FOLDERS if top.is_dir() and not top.is_symlink()]
    shares = {path: path for path in wanted if not set(path.parents) & set(wanted)}
    shares[Path("/lib").resolve() / "modules" / release.name] = release
    mounts = [f"ln -s {top.readlink()} {top.name}" for top in TOP_FOLDERS if top.is_symlink()]
    mounts += [f"share share{index} '{inside}'" for index, inside in enumerate(shares)]
    main = MAIN.format(python_folder=Path(sys.executable).parent, checkout=CHECKOUT, script=script)
    texts = {f"files{path}": text for path, text in (FILES | (files or {})).items()}
    texts |= {"init": INIT.format(mounts="\n".join(mounts)), "files/guest-main": main}
    initramfs, console, status = out / "initramfs", out / "console", out / "status"
    _pack(initramfs, texts, modules, release.name)
    status.unlink(missing_ok=True)
    command = ["qemu-system-x86_64", "-m", "2048", "-cpu", "max", "-nic", "none", "-no-reboot"]
    command += ["-display", "none", "-serial", f"file:{console}", "-serial", "null"]
    command += ["-kernel", kernel, "-initrd", initramfs]
    command += ["-append", "console=ttyS0 quiet panic=-1 mitigations=off"]
    exports = [f"{path},mount_tag=share{n},readonly=on" for n, path in enumerate(shares.values())]
    for export in (*exports, f"{out},mount_tag=out"):
        command += ["-virtfs", f"local,path={export},security_model=none,multidevs=remap"]
    subprocess.run(["timeout", str(timeout_s), *command], stdin=subprocess.DEVNULL)
    code = int(status.read_text()) if status.exists() else None
    return Outcome(code, console.read_text(errors="replace"))


def _output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def _kernel():
    """Unpack Debian's kernel package into the cache, once. Nothing is installed."""
    if not CACHE.exists():
        CACHE.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE.parent) as scratch:
            depends = _output("apt-cache", "depends", "linux-image-amd64", text=True)
            _output("apt-get", "download", re.search(r"Depends: (\S+)", depends)[1], cwd=scratch)
            root = Path(scratch, "root")
            _output("dpkg-deb", "--extract", *Path(scratch).glob("*.deb"), root)
            if not (root / "lib").exists():
                (root / "lib").symlink_to("usr/lib")
            _output("/sbin/depmod", "-b", root, next((root / "lib/modules").iterdir()).name)
            root.rename(CACHE)
    return next(CACHE.glob("boot/vmlinuz-*")), CACHE


def _pack(archive, texts, modules, release):
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for folder in ("bin", "modules", "new"):
            (root / folder).mkdir()
        shutil.copy(shutil.which("busybox"), root)
        modprobe = ["/sbin/modprobe", "-d", modules, "-S", release, "--show-depends", "--all"]
        needed = re.findall(r"insmod (\S+)", _output(*modprobe, *BOOT_MODULES, text=True))
        for index, module in enumerate(map(Path, dict.fromkeys(needed))):
            shutil.copy(module, root / "modules" / f"{index:02}-{module.name}")
        for name, text in texts.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
            (root / name).chmod(0o755 if text.startswith("#!") else 0o644)
        names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
        cpio = ["cpio", "--create", "--quiet", "--format=newc", "--owner=0:0"]
        archive.write_bytes(_output(*cpio, input=names.encode(), cwd=root))
