"""Install conda-forge's packages into a folder, for this machine or for the board.

conda-forge has what PyPI lacks: Python itself, also for aarch64, and a PyTorch without CUDA.
"""

import argparse
import asyncio
import sys
from collections.abc import Sequence
from pathlib import Path

import rattler
from rattler import BuildString, GenericVirtualPackage, PackageName, Subdir, Version, VirtualPackage

BOARD_GLIBC = "2.28"


def install(prefix: Path, specs: Sequence[str]) -> None:
    asyncio.run(_install(prefix, specs, Subdir.current(), VirtualPackage.detect(), prefix))


def install_for_board(prefix: Path, specs: Sequence[str], final_prefix: Path) -> None:
    """Some files hold their own location, which on the board is `final_prefix`."""
    facts = {"__glibc": BOARD_GLIBC, "__linux": "4.18", "__unix": "0"}
    board = [
        GenericVirtualPackage(PackageName(k), Version(v), BuildString("0"))
        for k, v in facts.items()
    ]
    asyncio.run(_install(prefix, specs, Subdir("linux-aarch64"), board, final_prefix))


async def _install(
    prefix: Path,
    specs: Sequence[str],
    platform: Subdir,
    machine: Sequence[GenericVirtualPackage | VirtualPackage],
    final_prefix: Path,
) -> None:
    records = await rattler.solve(
        ["conda-forge"], specs, platforms=[platform, "noarch"], virtual_packages=machine
    )
    await rattler.install(
        records,
        prefix.resolve(),
        platform=platform,
        show_progress=sys.stderr.isatty(),
        alternative_target_prefix=final_prefix.absolute(),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("specs", nargs="+", help="such as python=3.12")
    args = parser.parse_args()
    install(args.prefix, args.specs)
