"""What a benchmark is given, and what it returns."""

from dataclasses import dataclass
from pathlib import Path

type Cell = float | int | str | None
type Row = dict[str, Cell]


@dataclass(frozen=True)
class Options:
    """`seed` is the first of the runs' seeds. Tuning, training and tests keep below it."""

    runs: int = 500
    seed: int = 10_000_000
    stacks: Path | None = None
    config: Path | None = None
    cases: Path | None = None

    def seeds(self, share: float = 1) -> range:
        return range(self.seed, self.seed + max(round(self.runs * share), 2))


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[Row]
    note: str = ""

    def markdown(self) -> str:
        columns = list(dict.fromkeys(column for row in self.rows for column in row))
        body = [[_text(row.get(column)) for column in columns] for row in self.rows]
        lines = [f"| {' | '.join(cells)} |" for cells in (columns, ["---"] * len(columns), *body)]
        return "\n\n".join(filter(None, [f"### {self.title}", "\n".join(lines), self.note]))


def _text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if abs(cell) >= 1000 else f"{cell:.4g}"
    return "" if cell is None else str(cell)
