"""The page for a scored sweep."""

import os

from focuslock.report.chart import chart
from focuslock.report.page import shrink, spread, thumbnails, write_page
from focuslock.sweeps import Sweep
from focuslock.sweeps.scoring import Scores


def write_score_report(path: str | os.PathLike[str], scores: Scores, sweep: Sweep) -> None:
    best = scores.best
    pictures = [
        (shrink(scores.roi.cut(sweep.frame(index))), sweep.names[index], index == best.index)
        for index in spread(len(sweep), best.index, most=12)
    ]
    write_page(
        path,
        "score.html",
        title=f"Sweep {sweep.path.absolute().name}",
        scores=scores,
        chart=chart(sweep.positions, [frame.score for frame in scores.frames], best.position),
        thumbnails=thumbnails(pictures),
    )
