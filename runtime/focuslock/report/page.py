"""What all pages share: the templates, numbers and thumbnails."""

import base64
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from focuslock.errors import InputError

THUMBNAIL_PX = 192
MOST_THUMBNAILS = 24


class Thumbnail(NamedTuple):
    source: str
    caption: str
    chosen: bool


def write_page(path: str | os.PathLike[str], template: str, **values: Any) -> None:
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["number"] = number
    page = templates.get_template(template).render(values)
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm") and path.is_file():
        raise InputError(f"{path} exists and is not a report: choose a name that ends in .html")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"cannot write the report {path}: {error.strerror}") from error


def number(value: float | None, digits: int = 4) -> str:
    return "\N{EN DASH}" if value is None else f"{value:.{digits}g}"


def shrink(grey: np.ndarray) -> np.ndarray:
    scale = min(THUMBNAIL_PX / max(grey.shape[:2]), 1)
    size = [max(round(side * scale), 1) for side in grey.shape[1::-1]]
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA)


def thumbnails(pictures: Sequence[tuple[np.ndarray, str, bool]]) -> list[Thumbnail]:
    """Take (picture, caption, chosen). One white level serves all, so a failing lamp shows."""
    white = max((float(picture.max()) for picture, _, _ in pictures), default=0)
    shown = []
    for picture, caption, chosen in pictures:
        gain = 1 if picture.dtype == np.uint8 else 255 / (white or 1)
        _, jpeg = cv2.imencode(".jpg", np.clip(picture * float(gain), 0, 255).astype(np.uint8))
        source = "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
        shown.append(Thumbnail(source, caption, chosen))
    return shown


def spread(count: int, keep: int, most: int = MOST_THUMBNAILS) -> list[int]:
    """Choose up to `most` indices evenly, with `keep` among them."""
    even = np.linspace(0, count - 1, min(count, most)).round().astype(int)
    even[np.abs(even - keep).argmin()] = keep
    return sorted(set(even.tolist()))
