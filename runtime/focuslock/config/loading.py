"""Read rig.toml, and turn its first faults into one line that names the key and the fix."""

import re
import tomllib
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from focuslock.config.rig import VERSION, RigConfig
from focuslock.config.tables import Table
from focuslock.errors import InputError

MAX_CHARACTERS = 256_000
FAULTS_SHOWN = 3
EXPECTED = {
    "float_type": "a number",
    "int_type": "a whole number",
    "bool_type": "true or false",
    "string_type": "text in quotes",
    "path_type": "a path in quotes",
    "tuple_type": "a list in [brackets]",
    "model_type": "a table",
    "dict_type": "a table",
    "finite_number": "a finite number",
    "string_pattern_mismatch": "one line of plain characters",
}


def load_config(path: str | Path) -> RigConfig:
    """Read and check a rig's file. Any fault in it is an `InputError`."""
    path = Path(path)
    document = _read_toml(path)
    if isinstance(version := document.get("version"), int) and version > VERSION:
        raise InputError(
            f"{path}: version: {version} is newer than this focuslock reads ({VERSION}); upgrade it"
        )
    try:
        config = check_config(document, path.absolute().parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    config._path = path.absolute()
    return config


def check_config(document: dict[str, Any], folder: Path = Path()) -> RigConfig:
    """Check the tables of a rig.toml, whose relative paths start from `folder`."""
    try:
        return RigConfig.model_validate(document, context={"folder": folder})
    except ValidationError as error:
        # A misspelt key is also a missing one, and only the first of the two has the fix.
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        lines = list(dict.fromkeys(map(_explain, faults)))
        raise InputError(". ".join(lines[:FAULTS_SHOWN])) from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; write one with focuslock init") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path} is over {MAX_CHARACTERS:,} characters, so it is no rig.toml")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a rig.toml") from None
    except tomllib.TOMLDecodeError as error:
        # Before Python 3.14 only the message says where the error is.
        cause, _, place = str(error).rpartition(" (at ")
        lines = text.split("\n")
        number = int(found[1]) if (found := re.match(r"line (\d+)", place)) else len(lines)
        cause = cause.replace("Cannot overwrite a value", "this key is given twice")
        line = lines[number - 1]
        raise InputError(
            f"{path}: line {number}: {cause}: {line[:80]!r}{_syntax_fix(line)}"
        ) from None


def _syntax_fix(line: str) -> str:
    for pattern, fix in (
        ("[\u201c\u201d\u2018\u2019]", 'use straight quotes (")'),
        ("[\u2212\u2013\u00a0]", "retype its minus signs and spaces"),
        (r"=\s*-?\d+,\d", "write decimals with a point, and lists in [brackets]"),
        (r"[=\[,]\s*-?\.\d", "write a 0 before the decimal point"),
        (r"=\s*\{[^}]*$|,\s*\}", "write a { table } on one line, with no comma at its end"),
        ("^```", "remove the Markdown fence"),
        (r"=\s*(True|False|yes|no)\b", "write true or false"),
        (r"=\s*[A-Za-z/$]", "put text in quotes"),
        (r"=\s*-?[\d.]+\s*[a-zµ]", "leave the unit out"),
    ):
        if re.search(pattern, line.partition("#")[0]):
            return f"; {fix}"
    return ""


def _explain(fault: ErrorDetails) -> str:
    names = [part for part in fault["loc"] if isinstance(part, str)]
    key, kind, value = ".".join(names), fault["type"], fault["input"]
    key = key if key.isprintable() else repr(key)
    if kind == "extra_forbidden":
        return f"{key}: unknown key; {_likely_key(names)}"
    if kind == "too_long" or (kind == "missing" and isinstance(fault["loc"][-1], int)):
        return f"{key}: wrong number of values in {value!r:.60}; {_example(names[-1])}"
    if kind == "missing":
        return f"{key}: missing; {_example(names[-1])}"
    if kind == "value_error":
        message = fault["msg"].removeprefix("Value error, ")
        names_its_key = re.match(r"[\w.]+: ", message)
        return (f"{key}." if names_its_key else f"{key}: ").lstrip(".: ") + message
    wanted = EXPECTED.get(kind) or fault["msg"].partition(" should ")[2].removeprefix("be ")
    quoted = isinstance(value, str) and kind in ("float_type", "int_type", "bool_type")
    fix = "; write it without quotes or a unit" if quoted else ""
    verb = "should" if wanted.startswith("have") else "should be"
    return f"{key}: {verb} {wanted or 'valid'}, not {value!r:.60}{fix}"


def _example(key: str) -> str:
    if key in ("limits", "window"):
        return f"write {key} = [lowest, highest], the travel that is safe on this rig"
    if key in ("camera", "axis"):
        return "add its table, as focuslock init writes it"
    if key.endswith("roi"):
        return f"write {key} = [x, y, width, height]"
    return "write [x, y, z]" if key.endswith("direction") else "see docs/configuration.md"


def _known_keys(table: type[Table], parents: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for name, field in table.model_fields.items():
        yield *parents, name
        for kind in (field.annotation, *get_args(field.annotation)):
            if kind in _descendants(Table):
                yield from _known_keys(kind, (*parents, name))


def _descendants(table: type[Table]) -> list[type[Table]]:
    return [kind for child in table.__subclasses__() for kind in (child, *_descendants(child))]


def _likely_key(names: list[str]) -> str:
    known, wrong = list(_known_keys(RigConfig)), names[-1].lower()
    siblings = [key[-1] for key in known if key[:-1] == tuple(names[:-1])]
    homes = [".".join(key[:-1]) for key in known if key[-1] == wrong and key[0] != "oblique"]
    if homes and wrong not in siblings:
        places = (f"in [{home}]" if home else "above the first table" for home in homes)
        return f"it belongs {' or '.join(places)}"
    if close := get_close_matches(wrong, siblings, 1):
        return f"did you mean {close[0]}?"
    return f"use one of {', '.join(siblings)}"
