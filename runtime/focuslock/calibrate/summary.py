"""A calibration in words, for the terminal and for the report."""

from collections.abc import Iterator

from focuslock.config import RigConfig
from focuslock.config.devices import AxisConfig
from focuslock.rig.calibration import AxisCalibration, Calibration

type Figures = list[tuple[str, str]]


def summary(calibration: Calibration, config: RigConfig) -> dict[str, Figures]:
    """Return (name, value) rows under each heading: the cameras first, in order."""
    headings = ("Horizontal camera", "Oblique camera") if config.oblique else ("Camera and axis",)
    parts = zip(headings, calibration.axes, config.axes, strict=True)
    sections = {heading: list(_figures(found, stated)) for heading, found, stated in parts}
    if pair := calibration.reference:
        sections["Reference pair"] = [
            ("Horizontal position", f"{pair.horizontal_position:.6g}"),
            ("Oblique position", f"{pair.oblique_position:.6g}"),
            ("Sphere radius", f"{pair.radius_um:g} um"),
        ]
    return sections


def _figures(found: AxisCalibration, stated: AxisConfig) -> Iterator[tuple[str, str]]:
    units = f" {stated.units}" if stated.units else ""

    def overruled(value: float, unit: str) -> str:
        return f" (the config's {value:g}{unit} is used instead)" if value else ""

    yield "Best focus", f"{found.best_focus:.6g}{units}"
    yield "Depth of field", f"{found.depth_of_field:.3g}{units}"
    yield "Blur per unit", f"{found.blur_per_unit:.3g} px"
    yield "Backlash", f"{found.backlash:.3g}{units}{overruled(stated.backlash, units)}"
    yield "Settling time", f"{found.settle_s:.3g} s{overruled(stated.settle_s, ' s')}"
    yield "Stale frames", str(found.stale_frames)
    roi = found.suggested_roi
    yield "Region", f"roi = {list(roi)} has far more detail" if roi else "good as it is"
    if found.clipped:
        yield "Highlights", "clipped, so these figures are rough: a shorter exposure gives better"
