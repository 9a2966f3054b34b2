"""What a run on a one-camera rig reports."""

from dataclasses import dataclass

from focuslock.focusing import FocusResult


@dataclass(frozen=True, kw_only=True)
class RigResult(FocusResult):
    """After a lock on a chart, `position` is the scene's focus and `chart_position` the chart's.

    `lens_position` is `position` less the lens's lag within a stated or calibrated backlash.
    """

    chart_position: float | None = None
    lens_position: float
