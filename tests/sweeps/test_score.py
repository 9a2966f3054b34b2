import json
import tracemalloc

import cv2
import numpy as np
import pytest
import tifffile

from focuslock.cli import main
from focuslock.measures import sharpness
from focuslock.sweeps import open_sweep
from focuslock.sweeps.scoring import CLASSICAL, score_sweep
from tests.sweeps.stores import flat, through_focus


def saved(folder, frames):
    for index, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"z{5 * index}.png"), frame)
    return str(folder)


def test_the_table_and_the_json_name_the_best_frame(tmp_path, capsys):
    frames = through_focus(best=3)
    assert main(["score", saved(tmp_path, frames)]) == 0
    assert "best: z15.png at position 15" in capsys.readouterr().out
    assert main(["score", str(tmp_path), "--json", "--measure", "brenner"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert (scores["best"], scores["notes"]) == (scores["frames"][3], [])
    assert scores["best"]["measures"] == {"brenner": sharpness(frames[3], "brenner")}


@pytest.mark.parametrize("measure", CLASSICAL)
def test_exposure_and_a_dropped_frame_do_not_pass_for_focus(tmp_path, measure):
    frames = [frame // (1 if index == 6 else 2) for index, frame in enumerate(through_focus())]
    frames[1] = np.random.default_rng(0).integers(0, 2, frames[1].shape, np.uint8)
    scores = score_sweep(open_sweep(saved(tmp_path, frames)), [measure])
    assert scores.best.index == 4
    assert any("Brightness varies" in note for note in scores.notes)


def test_the_region_decides(tmp_path, capsys):
    halves = zip(through_focus(best=1), through_focus(best=7), strict=True)
    folder = saved(tmp_path, map(np.hstack, halves))
    assert "second peak" in score_sweep(open_sweep(folder)).notes[0]
    assert main(["score", folder, "--roi", "96", "0", "96", "96"]) == 0
    assert "best: z35.png" in capsys.readouterr().out
    assert main(["score", folder, "--roi", "97", "0", "96", "96"]) == 2


def glints(sigma):
    light = np.zeros((96, 96))
    light[24::48, 24::48] = 100_000
    return np.minimum(cv2.GaussianBlur(light, (0, 0), sigma), 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("frames", "note"),
    [
        (through_focus(best=0), "at an end"),
        ([flat(0)] * 3, "no clear focus"),
        (through_focus(count=1), "one position"),
        ([glints(sigma) for sigma in (6, 3, 1, 3, 6)], "clipped highlights"),
    ],
)
def test_doubts_are_stated(tmp_path, frames, note):
    assert note in " ".join(score_sweep(open_sweep(saved(tmp_path, frames))).notes)


def test_no_frame_is_kept(tmp_path):
    tifffile.imwrite(tmp_path / "long.tif", np.ones((300, 256, 256), np.uint16))
    tracemalloc.start()
    scores = score_sweep(open_sweep(tmp_path), ["smsg"])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(scores.frames) == 300
    assert peak < (tmp_path / "long.tif").stat().st_size / 10


def test_a_centre_at_another_depth_is_named(tmp_path):
    pairs = zip(through_focus(1, 5, 600), through_focus(3, 5, 600), strict=True)
    frames = [np.hstack([edge, centre // 2, edge]) for edge, centre in pairs]
    scores = score_sweep(open_sweep(saved(tmp_path, frames)), ["smsg"])
    assert scores.best.index == 1
    assert "sharpest in z15.png" in scores.notes[0]
