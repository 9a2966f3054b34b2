"""Seeded rigs with the faults that users of autofocus report.

Each rig is both the camera and the axis: run `autofocus(rig, rig, **rig.options)`, and then compare
`rig.error()` with `rig.tolerance`. The options hold the tolerance for even seeds only.
"""

from collections.abc import Iterable

import numpy as np

from benchmarks.hostile_device import HostileRig
from benchmarks.hostile_faults import FAULTS, KINDS
from benchmarks.hostile_unfocusable import UNFOCUSABLE

__all__ = ["FAULTS", "UNFOCUSABLE", "HostileRig", "hostile_rig", "unfocusable_rig"]

PAIR_SHARE = 0.65
# Two surfaces of a few stars each have no clear main one, and slip carries focus out of a window.
UNFAIR_PAIRS = (
    {"sparse_detail", "surfaces_side_by_side"},
    {"sparse_detail", "surfaces_overlaid"},
    {"steady_slip", "backlash_in_a_window"},
    {"random_slip", "backlash_in_a_window"},
)


def hostile_rig(seed: int, faults: Iterable[str] | None = None) -> HostileRig:
    """Return a rig that can be focused, with the named `FAULTS`, or one or two drawn by `seed`."""
    names = _drawn_faults(seed) if faults is None else set(faults)
    if unknown := names - FAULTS.keys():
        raise ValueError(f"unknown faults {sorted(unknown)}: choose from {', '.join(FAULTS)}")
    rig = HostileRig(seed)
    rig.faults = tuple(name for name in FAULTS if name in names)
    for name in rig.faults:
        FAULTS[name](rig)
    return rig


def unfocusable_rig(seed: int) -> HostileRig:
    """Return a rig that may be refused. Where it has no focus at all, its error is infinite."""
    name = list(UNFOCUSABLE)[seed % len(UNFOCUSABLE)]
    rig = HostileRig(seed)
    rig.faults = (name,)
    UNFOCUSABLE[name](rig)
    return rig


def _drawn_faults(seed: int) -> set[str]:
    rng, kinds = np.random.default_rng(seed), list(KINDS.values())
    count = 2 if rng.random() < PAIR_SHARE else 1
    while True:
        chosen = [kinds[index] for index in rng.choice(len(kinds), count, replace=False)]
        names = {kind[rng.integers(len(kind))].__name__ for kind in chosen}
        if names not in UNFAIR_PAIRS:
            return names
