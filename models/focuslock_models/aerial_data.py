"""The CNN's frames from the simulated aerial rig."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from focuslock.sim import LENSES, Sensor, SimRig, aerial_rig
from focuslock_models.examples import NEAR_PX, Example

RIG = "the simulated aerial rig: wide lens, chart"
FRAMES_PER_RIG = 6
VALIDATION_SEEDS = range(6_000_000, 6_000_100)
TRAVEL = 512


def training_examples(count: int, seed: int) -> Iterator[Example]:
    """Yield frames from anywhere in the travel, and half of them from near focus."""
    rng = np.random.default_rng(seed)
    near = NEAR_PX / LENSES["wide"].blur_per_unit
    for index in range(count):
        if index % FRAMES_PER_RIG == 0:
            rig = _disturbed(aerial_rig(int(rng.integers(VALIDATION_SEEDS.start))), rng)
        anywhere = rng.uniform(0, TRAVEL) - rng.uniform(0, TRAVEL)
        reach = (near / 3, near, TRAVEL)[index % 3]
        defocus = rng.uniform(-reach, reach) if index % 2 else anywhere
        yield Example(rig.render(defocus), defocus, rig.lens.blur_per_unit)


def _disturbed(rig: SimRig, rng: np.random.Generator) -> SimRig:
    """Give some rigs a dimmer or brighter lamp, a poorer sensor, or vibration."""
    if rng.random() < 0.4:
        rig.view = replace(rig.view, light=float(np.exp(rng.uniform(np.log(0.1), np.log(1.5)))))
    if rng.random() < 0.1:
        rig.view = replace(rig.view, smear_px=rng.uniform(0, 1))
    if rng.random() < 0.2:
        rig.sensor = Sensor(
            bits=int(rng.choice([8, 12])),
            hot_pixel_share=rng.choice([0, 2e-4]),
            fixed_pattern=rng.uniform(0, 0.015),
            vignetting=rng.uniform(0, 0.3),
        )
    return rig


def unseen_examples(seeds: range, near: bool = False) -> Iterator[Example]:
    """Yield each seeded rig's first frame, or with `near` one from within 6 px of blur."""
    for seed in seeds:
        rig = aerial_rig(seed)
        blur_px = np.random.default_rng([seed, 1]).uniform(-NEAR_PX, NEAR_PX)
        defocus = blur_px / rig.lens.blur_per_unit if near else rig.error()
        yield Example(rig.render(defocus), defocus, rig.lens.blur_per_unit)
