"""The page for one run, of one camera or two."""

import os
from collections.abc import Mapping
from typing import Any, Protocol

from focuslock.report.chart import chart, with_peak
from focuslock.report.page import number, shrink, spread, thumbnails, write_page

CAMERAS = {"horizontal": "Horizontal camera", "oblique": "Oblique camera"}


class Result(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


def write_focus_report(
    path: str | os.PathLike[str], result: Result | Mapping[str, Any], title: str = "Focus run"
) -> None:
    """Take a `FocusResult`, a `PairResult`, or the `to_dict()` of either, which has no pictures."""
    record = result if isinstance(result, Mapping) else result.to_dict()
    if "horizontal" in record:
        runs = [
            _run(heading, record[name], getattr(result, name, None))
            for name, heading in CAMERAS.items()
            if record[name]
        ]
    else:
        runs = [_run(None, record, result)]
    write_page(path, "focus.html", title=title, record=record, runs=runs)


def _run(heading: str | None, record: Mapping[str, Any], result: object) -> dict[str, Any]:
    steps = record["trace"]
    run = {**record, "heading": heading, "chart": None, "thumbnails": []}
    if not steps:
        return run
    positions, scores = ([step[key] for step in steps] for key in ("position", "score"))
    # After a lock on a built-in chart, `position` is the scene's, and the frames are the chart's.
    lock = record["position"] if record.get("chart_position") is None else record["chart_position"]
    marker = lock if record["locked"] else None
    run["chart"] = chart(positions, scores, marker, record.get("tolerance") or 0)
    if record["locked"] and record.get("depth_of_field"):
        run["chart"] = with_peak(run["chart"], lock, record["depth_of_field"])
    if trace := getattr(result, "trace", None):
        best = scores.index(max(scores))
        run["thumbnails"] = thumbnails(
            [
                (shrink(picture), f"{index + 1}: at {number(positions[index], 6)}", index == best)
                for index in spread(len(steps), best)
                if (picture := trace[index].thumbnail) is not None
            ]
        )
    return run
