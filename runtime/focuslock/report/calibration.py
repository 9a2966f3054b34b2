"""The page for a calibration."""

import math
import os
from dataclasses import replace
from typing import Any

from focuslock.calibrate import Measurement, Outcome
from focuslock.calibrate.focus_curve import score
from focuslock.calibrate.summary import summary
from focuslock.config import RigConfig
from focuslock.report.chart import chart
from focuslock.report.page import number, shrink, spread, thumbnails, write_page


def write_calibration_report(
    path: str | os.PathLike[str], outcome: Outcome | str, config: RigConfig
) -> None:
    """`outcome` is a string where the rig could not be measured: the reason."""
    title = f"Calibration of {config.name}"
    if isinstance(outcome, str):
        write_page(path, "calibration.html", title=title, failure=outcome)
        return
    write_page(
        path,
        "calibration.html",
        title=title,
        failure=None,
        outcome=outcome,
        sections=summary(outcome.calibration, config),
        passes=[_passes(measurement) for measurement in outcome.measurements],
    )


def _passes(measured: Measurement) -> dict[str, Any]:
    rising, samples = measured.rising, measured.rising + measured.falling
    scores = [math.exp(score(sample)) for sample in samples]
    best = scores.index(max(scores[: len(rising)]))
    pictures = [
        (shrink(rising[index].grey), f"at {number(rising[index].position, 6)}", index == best)
        for index in spread(len(rising), best, most=6)
    ]
    positions = [sample.position for sample in samples]
    both = chart(positions, scores, measured.best_focus, measured.depth_of_field / 2)
    return {
        "chart": replace(both, curve=both.points[: len(rising)]),
        "rising": len(rising),
        "thumbnails": thumbnails(pictures),
    }
