"""The shipped weights, on frames that they were not trained on."""

import re
from pathlib import Path

import numpy as np
import pytest

from focuslock.inference import load_defocus_model
from focuslock.measures import sharpness
from focuslock.measures.learned import BLUR_RANGE_PX, wavemamba
from focuslock.sim import LENSES, Layer, Sensor, SimRig, View, aerial_rig, microassembly_rig
from focuslock.sim.scenes import spots

SEED = 6_500_000


def blur_seen(rig, blur_px):
    return (1 - wavemamba(rig.render(blur_px / rig.lens.blur_per_unit))) * BLUR_RANGE_PX


@pytest.fixture(scope="module")
def cnn():
    return load_defocus_model("aerial")


@pytest.mark.parametrize("defocus", [-400, -150, -30, -8, 8, 30, 150, 400])
def test_the_cnn_tells_distance_and_side(cnn, defocus):
    frame = aerial_rig(SEED + defocus).render(defocus)
    assert cnn.defocus(frame) == pytest.approx(defocus, abs=3, rel=0.05)


def test_the_manifest_describes_the_simulated_lens(cnn):
    assert cnn.manifest.blur_per_unit == LENSES["wide"].blur_per_unit
    assert cnn.manifest.mean_error < 8.5


def test_gain_and_bit_depth_change_nothing(cnn):
    frame = aerial_rig(SEED).render(60)
    for read, bound in ((cnn.defocus, 0.01), (wavemamba, 1e-3)):
        for same in (frame << 4, frame.astype(np.float32) / 4095):
            assert read(same) == pytest.approx(read(frame), abs=bound)
    assert cnn.defocus((frame >> 4).astype(np.uint8)) == pytest.approx(60, abs=4)


def test_one_image_has_one_score():
    frame = aerial_rig(SEED, scene="texture").render(60)
    assert sharpness(np.dstack([frame] * 3), "wavemamba") == wavemamba(frame) == wavemamba(frame)


@pytest.mark.parametrize("scene", ["chart", "texture", "sphere", "points"])
def test_the_score_means_the_same_blur_in_every_scene_and_falls_beyond_its_range(scene):
    rig = aerial_rig(SEED, scene=scene)
    blurs_px = [0, 5, 12, 24, 45, 75]
    seen = [blur_seen(rig, blur_px) for blur_px in blurs_px]
    assert seen == sorted(seen)
    assert seen[:4] == pytest.approx(blurs_px[:4], abs=3, rel=0.25)


@pytest.mark.parametrize("radius_um", [150, 400])
def test_the_score_follows_a_spheres_outline_and_not_its_glints(radius_um):
    rig = microassembly_rig(SEED, radius_um, off_centre=0.3).oblique
    blurs_px = np.array([-24, -12, -4, 0, 4, 12, 24])
    seen = [blur_seen(rig, blur_px) for blur_px in blurs_px]
    assert seen == pytest.approx(np.abs(blurs_px), abs=3, rel=0.15)


def test_a_sphere_that_overfills_the_view_still_scores_highest_in_focus():
    rigs = [microassembly_rig(SEED + index, 720).oblique for index in range(4)]
    seen = np.array([[blur_seen(rig, px) for px in (-30, -12, 0, 12, 30)] for rig in rigs])
    assert (seen.argmin(1) == 2).all()


def test_one_clipped_star_near_a_corner_is_enough():
    rng = np.random.default_rng(SEED)
    sky = Layer(0.02 + spots(rng, (640, 640), 1, places=np.array([[150.0, 480.0]])))
    rig = SimRig([sky], LENSES["wide"], focus=0, start=0, rng=rng)
    seen = [blur_seen(rig, blur_px) for blur_px in (0, 8, 16, 32)]
    assert seen == sorted(seen)


@pytest.mark.parametrize("shape", [(64, 64), (64, 700), (97, 131)])
def test_small_and_processed_frames_are_ranked(shape):
    sensor = Sensor(bits=8, gamma=2.2, sharpening=0.8, jpeg_quality=80)
    rig = aerial_rig(SEED, scene="texture", view=View(shape), sensor=sensor)
    seen = [blur_seen(rig, blur_px) for blur_px in (0, 6, 18)]
    assert seen == sorted(seen)


@pytest.mark.parametrize("level", [0, 255])
def test_a_flat_frame_is_not_sharp(level):
    assert wavemamba(np.full((200, 200), level, np.uint8)) < 0.5


def test_the_example_in_the_docs_runs():
    page = (Path(__file__).parents[2] / "docs" / "networks.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(example, {})
