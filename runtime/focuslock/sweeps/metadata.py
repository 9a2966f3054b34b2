"""sweep.json: what `focuslock sweep` records beside the frames."""

import json
from pathlib import Path
from typing import Any

from focuslock.errors import InputError

NAME = "sweep.json"
FORMAT = "focuslock-sweep"
VERSION = 1


def read_metadata(folder: Path) -> dict[str, Any]:
    """Return nothing for a folder that another program wrote, whatever its sweep.json holds."""
    path = folder / NAME
    data = path.read_bytes() if path.is_file() else b""
    if FORMAT.encode() not in data:
        return {}
    metadata: dict[str, Any] = json.loads(data)
    if metadata["version"] > VERSION:
        raise InputError(
            f"version {metadata['version']} is newer than this focuslock reads ({VERSION}): upgrade"
        )
    return metadata
