"""positions.csv, as programs write it and as spreadsheets save it."""

import csv
import io
import math
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from focuslock.errors import InputError
from focuslock.sweeps.files import SUFFIXES, check_count

NAME = "positions.csv"
MAX_BYTES = 32_000_000
DELIMITERS = ";\t,|"
HEADER_LINES = 50
FILE_HEADER = re.compile(r"(file|image)s?([ _-]?(name|path))?|name|path")
POSITION_HEADER = re.compile(
    r"((focus|z)[ _-]?)?(positions?|pos)([ _-]*[(\[].*|[ _-]\S{1,6})?|(z|focus)([ _]*[(\[].*|_\w+)?"
)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")


class Entry(NamedTuple):
    line: int
    file: str | None  # None where the table lists only positions, one for each frame in order
    position: float


class Layout(NamedTuple):
    delimiter: str
    header_line: int
    width: int
    file_column: int | None
    position_column: int


def read_table(path: Path) -> list[Entry]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"larger than the limit of {MAX_BYTES:,} bytes")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    layout = _find_layout(text)
    rows = [row for row in _rows(text, layout.delimiter) if row[0] > layout.header_line]
    if not rows:
        raise InputError("no frames are listed")
    check_count(len(rows))
    files, numbers = [], []
    for line, cells in rows:
        if any(cells[layout.width :]):
            raise InputError(
                f"line {line} has more cells than the header: put decimal commas in quotes"
            )
        cells += [""] * layout.width
        files.append(None if layout.file_column is None else cells[layout.file_column])
        numbers.append((line, _plain(cells[layout.position_column])))
    decimal = _decimal_mark(numbers, layout.delimiter)
    return [
        Entry(line, file, _number(line, number, decimal))
        for file, (line, number) in zip(files, numbers, strict=True)
    ]


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each line's number and cells, without empty rows and comments."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells) and (not cells[0].startswith("#") or _is_frame(cells[0])):
            yield reader.line_num, cells


def _is_frame(cell: str) -> bool:
    return PurePath(cell).suffix.lower() in SUFFIXES and not cell.startswith("# ")


def _find_layout(text: str) -> Layout:
    """The delimiter is the one that splits a header out of the top lines, under any title."""
    if "\0" in text:
        raise InputError("not UTF-8 text: save it as CSV UTF-8")
    top = "\n".join(text.split("\n", HEADER_LINES)[:HEADER_LINES])
    lines = [(mark, line, cells) for mark in DELIMITERS for line, cells in _rows(top, mark)]
    headers = [
        Layout(mark, line, len(cells), _find(FILE_HEADER, cells), position)
        for mark, line, cells in lines
        if (position := _find(POSITION_HEADER, cells)) is not None
    ]
    if headers:
        best = max(headers, key=lambda found: (found.file_column is not None, found.width))
        _check_one_position(next(row[2] for row in lines if row[:2] == best[:2]), best)
        return best
    for mark, line, cells in lines:
        if line == lines[0][1] and len(cells) == 2 and _is_frame(cells[0]):
            return Layout(mark, 0, 2, 0, 1)
    raise InputError("no column is headed 'position': the first line should be file,position")


def _find(header: re.Pattern[str], cells: list[str]) -> int | None:
    """Of several matches, prefer the usual names."""
    found = [index for index, cell in enumerate(cells) if header.fullmatch(cell.casefold())]
    usual = [index for index in found if cells[index].casefold() in ("file", "position")]
    return next(iter(usual or found), None)


def _check_one_position(cells: list[str], layout: Layout) -> None:
    found = [cell for cell in cells if POSITION_HEADER.fullmatch(cell.casefold())]
    if len(found) > 1 and [cell.casefold() for cell in found].count("position") != 1:
        raise InputError(
            f"line {layout.header_line}: {found[0]!r} or {found[1]!r} could be the position: "
            "head one column 'position'"
        )


def _plain(cell: str) -> str:
    """Drop the spaces and apostrophes that group thousands."""
    cell = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}(\D|$))", "", cell)
    return cell.replace("\N{MINUS SIGN}", "-").lstrip("'")


def _decimal_mark(numbers: list[tuple[int, str]], delimiter: str) -> str:
    """One number that cannot be a grouped integer settles the mark for the whole column."""
    marked = [(line, number) for line, number in numbers if re.search("[.,]", number)]
    for _, number in marked:
        if not GROUPED.fullmatch(number):
            return max(".,", key=number.rfind)
        if len(re.findall("[.,]", number)) > 1:
            return "," if "." in number else "."
    usual, other = (",", ".") if delimiter == ";" else (".", ",")
    for line, number in marked:
        if other in number:
            raise InputError(
                f"line {line}: {number!r} could be {number.replace(other, '')} or "
                f"{number.replace(other, '.')}: use no thousands mark, or four decimals"
            )
    return usual


def _number(line: int, text: str, decimal: str) -> float:
    whole, mark, fraction = text.partition(decimal)
    if GROUPED.fullmatch(whole):
        whole = re.sub("[.,]", "", whole)
    try:
        value = float(whole + "." * len(mark) + fraction)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"line {line}: the position {text[:40]!r} is not a number")
    return value
