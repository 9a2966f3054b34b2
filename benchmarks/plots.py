"""One picture of every table that compares methods."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.tables import Table

COLUMNS = ("success %", "false locks", "frames")
OURS, OTHERS = "#1a73b8", "#a9b1b9"


def plot_comparisons(tables: Sequence[Table], path: Path) -> bool:
    """Return whether there was anything to plot."""
    compared = [table for table in tables if {"method", *COLUMNS} <= set(table.rows[0])]
    if not compared:
        return False
    heights = [len(table.rows) + 2 for table in compared]
    figure = Figure(figsize=(12, 0.3 * sum(heights)), layout="constrained")
    grid = figure.subplots(
        len(compared), len(COLUMNS), squeeze=False, sharey="row", height_ratios=heights
    )
    for table, panels in zip(compared, grid, strict=True):
        names = [
            ", ".join(str(row[key]) for key in ("method", "stacks") if key in row)
            for row in table.rows
        ]
        colours = [OURS if "predictive" in name else OTHERS for name in names]
        for column, panel in zip(COLUMNS, panels, strict=True):
            values = [row.get(column) for row in table.rows]
            bars = panel.barh(names, [value or 0 for value in values], color=colours)
            panel.bar_label(bars, ["" if v is None else f"{v:.4g}" for v in values], padding=2)
            panel.set_title(f"{table.title}: {column}", fontsize=10, loc="left")
            panel.set_xlim(0, 1.18 * max(panel.get_xlim()[1], 1))
            panel.spines[["top", "right"]].set_visible(False)
        panels[0].invert_yaxis()
    figure.savefig(path, dpi=100)
    return True
