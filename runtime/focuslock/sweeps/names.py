"""Positions from the number that varies in file names."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePath

from natsort import natsorted, ns

from focuslock.errors import InputError

NUMBER = re.compile(r"([-+]*)(\d+(?:[.,]\d+)?)")
TIMESTAMP = re.compile(
    r"(?<!\d)20\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?:[-_ t]| at )?[0-2]\d[-_.:h]?[0-5]\d[-_.:m]?[0-5]\d"
    r"(?:\.?\d+)?"
)
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
REMEDY = "list the frames in a positions.csv with the columns file and position"

log = logging.getLogger(__name__)
type Column = list[float]


def in_order(names: Sequence[str]) -> list[str]:
    return natsorted(sorted(names), alg=ns.IGNORECASE)


def some(names: Sequence[str]) -> str:
    """Name a few files, for a message."""
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def without_strays(names: Sequence[str]) -> list[str]:
    """Keep the one numbered series, and leave out the likes of `stacked.png` and `7 copy.png`."""
    series = defaultdict(list)
    for name, stem in zip(names, _stems(names), strict=True):
        series[_pattern(stem)].append(name)
    main, *others = sorted(series.values(), key=len, reverse=True)
    if len(main) == 1 or not others:
        return list(names)
    if len(others[0]) > 1 or len(others) >= len(main):
        raise InputError(
            f"the names form more than one series ({main[0]}, {others[0][0]}): "
            f"give each its own folder, or {REMEDY}"
        )
    log.warning("left out %s: not named like %s", some([group[0] for group in others]), main[0])
    return main


def positions_from_names(names: Sequence[str]) -> Column | None:
    """Return a position for each name, or None where the names give only an order."""
    stems = _stems(names)
    if len(set(map(_pattern, stems))) > 1:
        return None
    fields = zip(*(NUMBER.finditer(stem) for stem in stems), strict=True)
    varying = [column for column in map(_column, fields) if len(set(column)) > 1]
    unique = [column for column in varying if len(set(column)) == len(names)]
    if len(names) == 1:
        return None
    if not unique:
        return _repeated_positions(names, varying)
    # A frame counter beside another number is not the position; the two must still agree.
    chosen = [column for column in unique if not _counts(column)] or unique[:1]
    if len(chosen) > 1 or not all(_same_order(chosen[0], column) for column in unique):
        raise InputError(_ambiguous(names))
    if len(unique) == 1 and _counts(unique[0]):
        _check_one_pass(names, unique[0], varying)
    return chosen[0]


def _stems(names: Sequence[str]) -> list[str]:
    """A time stamp says only which frame came first, so each becomes its rank."""
    stems = [
        UUID.sub("", PurePath(name).stem.casefold()).replace("\N{MINUS SIGN}", "-")
        for name in names
    ]
    stamps = sorted({stamp for stem in stems for stamp in TIMESTAMP.findall(stem)})
    rank = {stamp: f"t{index}t" for index, stamp in enumerate(stamps)}
    return [TIMESTAMP.sub(lambda match: rank[match[0]], stem) for stem in stems]


def _pattern(stem: str) -> str:
    return NUMBER.sub("#", stem)


def _column(matches: Sequence[re.Match[str]]) -> Column:
    """A hyphen that every name has after a word (`FS-2`) only separates; any other is a minus."""
    hyphens = [match[1].count("-") for match in matches]
    first = matches[0]
    after_word = first.string[: first.start()][-1:].isalnum()
    separators = min(*hyphens, 1) if after_word else 0
    return [
        float(match[2].replace(",", ".")) * (-1 if count > separators else 1) + 0.0
        for match, count in zip(matches, hyphens, strict=True)
    ]


def _counts(column: Column) -> bool:
    return all(value.is_integer() for value in column) and (
        max(column) - min(column) == len(column) - 1
    )


def _same_order(one: Column, other: Column) -> bool:
    """Whether `other` only rises, or only falls, along `one`."""
    along = [value for _, value in sorted(zip(one, other, strict=True))]
    return along in (sorted(along), sorted(along, reverse=True))


def _check_one_pass(names: Sequence[str], counter: Column, varying: list[Column]) -> None:
    """Beside a counter, a number that repeats may be a position visited twice, or a channel."""
    if not all(_same_order(counter, column) for column in varying):
        raise InputError(_ambiguous(names))


def _repeated_positions(names: Sequence[str], varying: list[Column]) -> Column:
    """Accept `STEP_EXPOSURE` names, where a few steps were taken again at other settings.

    A full grid, such as every depth at every time, does not say which number is the focus.
    """
    rows = list(zip(*varying, strict=True)) or [()] * len(names)
    twice, count = Counter(rows).most_common(1)[0]
    if count > 1:
        same = [name for name, row in zip(names, rows, strict=True) if row == twice]
        raise InputError(f"{some(same)} have the same number: keep one, or {REMEDY}")
    sizes = [len(set(column)) for column in varying]
    if sizes[0] <= max(sizes[1:]) or len(names) > math.prod(sizes) / 2:
        raise InputError(_ambiguous(names))
    log.warning(
        "several numbers vary in the names: taking the first as the position (%g in %s)",
        varying[0][-1],
        names[-1],
    )
    return varying[0]


def _ambiguous(names: Sequence[str]) -> str:
    return (
        f"more than one number varies in the names ({names[0]}, {names[-1]}), "
        f"so the position is ambiguous: {REMEDY}"
    )
