"""The JSON file beside each model: what it takes and gives, what it is for, how well it does."""

import hashlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, ValidationError

from focuslock.errors import InputError

VERSION = 1
Network = Literal["mobilenetv2", "edge", "paper"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class _Versioned(_Record):
    version: PositiveInt = VERSION


class NpuBuild(_Record):
    """How a `.rknn` file was made, and what it answers to the probes of `npu.probe`."""

    toolkit: str
    precision: str
    source_sha256: str
    known_answers: tuple[list[float], list[float]]


class Manifest(_Versioned):
    """Errors are in axis units for the CNN, and in score for WaveMamba."""

    network: Network
    input_shape: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt]
    scale: PositiveFloat
    """Axis units (CNN) or pixels of blur diameter (WaveMamba) per unit of the network's output."""
    rig: str
    blur_per_unit: PositiveFloat | None = None
    training: str = ""
    mean_error: float = 0.0
    near_error: float | None = None
    """The CNN's mean error within 6 px of blur."""
    sign_accuracy: float | None = None
    srocc: float | None = None
    plcc: float | None = None
    size_bytes: int = 0
    sha256: str = ""
    npu: NpuBuild | None = None


def manifest_path(model: Path) -> Path:
    return model.with_name(f"{model.name}.json")


def write_manifest(model: Path, manifest: Manifest) -> Manifest:
    """Seal `manifest` with the size and hash of `model`, and store it beside it."""
    data = model.read_bytes()
    seal = {"size_bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    sealed = manifest.model_copy(update=seal)
    text = sealed.model_dump_json(indent=2, exclude_none=True)
    manifest_path(model).write_text(f"{text}\n", encoding="utf-8")
    return sealed


def parse_manifest(text: str | bytes, source: Path) -> Manifest:
    try:
        version = _Versioned.model_validate_json(text).version
        if version > VERSION:
            raise InputError(
                f"{source} has format {version}, newer than this focuslock reads ({VERSION}):"
                " upgrade focuslock"
            )
        return Manifest.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"][:1]), first["msg"]])
        raise InputError(f"{source} is not a model's manifest ({cause})") from error


def read_manifest(model: Path) -> Manifest:
    """Return the manifest of `model`, once sure that the file is the one it describes."""
    beside = manifest_path(model)
    try:
        size = model.stat().st_size
        manifest = parse_manifest(beside.read_text("utf-8-sig", "replace"), beside)
        if size < manifest.size_bytes:
            raise InputError(f"{model} is truncated: {size} of {manifest.size_bytes} bytes")
        if size > manifest.size_bytes or (
            hashlib.sha256(model.read_bytes()).hexdigest() != manifest.sha256
        ):
            raise InputError(f"{model} does not match the hash in {beside.name}")
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error
    return manifest
