"""Frames from across the focus range, on which a conversion is checked and calibrated."""

from pathlib import Path

import numpy as np

from focuslock.errors import InputError
from focuslock.frames import resolve_roi
from focuslock.inference.manifest import Manifest
from focuslock.sim import aerial_rig
from focuslock.sweeps import open_sweep
from focuslock_models import aerial_data, score_data
from focuslock_models.examples import KEPT_FOLDER, KEPT_FRAMES, spread_out

PAPER_FRAMES = 3  # each takes the simulator ten crops of a full ViT


def check_frames(manifest: Manifest, model_folder: Path, sweep: Path | None) -> list[np.ndarray]:
    """Take `sweep`; failing that, the frames that training kept; failing that, simulated ones."""
    count = PAPER_FRAMES if manifest.network == "paper" else KEPT_FRAMES
    cnn, kept = manifest.network == "mobilenetv2", model_folder / KEPT_FOLDER
    if manifest.rig not in (aerial_data.RIG, score_data.RIG) and kept.is_dir():
        sweep = sweep or kept
    if sweep:
        return _recorded(sweep, count, manifest.input_shape[2:] if cnn else None)
    seeds = enumerate(aerial_data.VALIDATION_SEEDS[:count])
    places = np.linspace(-1, 1, count).tolist()
    if not cnn:
        return [score_data.unseen_frame(seed, places[index]).grey for index, seed in seeds]
    if manifest.rig != aerial_data.RIG:
        raise InputError(f"the model is for {manifest.rig}: give a sweep of it with --frames")
    reach = 0.9 * aerial_data.TRAVEL
    return [aerial_rig(seed).render(reach * places[i] * abs(places[i])) for i, seed in seeds]


def _recorded(path: Path, count: int, shape: tuple[int, ...] | None) -> list[np.ndarray]:
    sweep = open_sweep(path)
    box = resolve_roi(sweep.shape)
    if shape:
        down, across = np.subtract(sweep.shape, shape).tolist()
        if min(down, across) < 0:
            raise InputError(f"{path}: the model needs frames of {shape[1]}x{shape[0]} px or more")
        box = resolve_roi(sweep.shape, (across // 2, down // 2, shape[1], shape[0]))
    return [box.cut(sweep.frame(index)).copy() for index in spread_out(len(sweep), count)]
