"""The maritime paper's rig: travel of 0 to 512 units of 5 um, looking at a built-in chart."""

from dataclasses import replace

import numpy as np

from focuslock.sim.motor import Motor
from focuslock.sim.optics import Lens
from focuslock.sim.rig import SimRig, View, scene_shape
from focuslock.sim.scenes import SCENES, Layer
from focuslock.sim.sensor import Sensor

# "wide" has the paper's 100 um depth of field (f/6.7 on 4.6 um pixels); "narrow" has the
# 12-unit SMSG peak of its Table 6. Spherical aberration is what shows the CNN the side of focus.
WIDE = Lens(blur_per_unit=0.15, spherical_waves=0.4, astigmatism_waves=0.03, colour_waves=0.05)
PAPER_LENSES = {"wide": WIDE, "narrow": replace(WIDE, blur_per_unit=0.9)}
# Unlike either, for trying `focuslock-train` on a lens that the shipped CNN does not know.
OTHER = Lens(blur_per_unit=0.25, diffraction_px=1.1, spherical_waves=-0.3, colour_waves=0.05)
LENSES = PAPER_LENSES | {"other": OTHER}


def aerial_rig(
    seed: int = 0,
    lens: str | Lens = "wide",
    scene: str = "chart",
    *,
    start: float | None = None,
    focus: float | None = None,
    motor: Motor | None = None,
    sensor: Sensor | None = None,
    view: View | None = None,
) -> SimRig:
    """Start, focus, lighting and the chart's pose come from `seed` unless they are given."""
    rng = np.random.default_rng(seed)
    low, high = (motor or Motor()).limits
    start_share, focus_share = rng.uniform(0, 1), rng.uniform(0.04, 0.96)
    x, y = rng.uniform(-10, 10, 2).tolist()
    drawn = View(light=rng.uniform(0.6, 1.2), offset_px=(x, y), rotation_deg=rng.uniform(-2, 2))
    view = view or drawn
    return SimRig(
        [Layer(SCENES[scene](rng, scene_shape(view.shape)))],
        LENSES[lens] if isinstance(lens, str) else lens,
        focus=low + focus_share * (high - low) if focus is None else focus,
        start=round(low + start_share * (high - low), 1) if start is None else start,
        rng=rng,
        motor=motor,
        sensor=sensor,
        view=view,
    )
