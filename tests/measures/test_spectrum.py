import numpy as np
import pytest

from focuslock.measures.outline import find_outline, refine_outline
from focuslock.measures.spectrum import spectrum, without_hot_pixels
from focuslock.sim import microassembly_rig
from tests.search.toy import gaussian, picture


@pytest.mark.parametrize("shape", [(512, 512), (286, 330), (67, 101)])
def test_white_noise_reads_its_variance_in_the_corners_and_the_top_band(shape):
    found = spectrum(np.random.default_rng(0).normal(100, 3, shape).astype(np.float32))
    assert found.noise == pytest.approx(9, rel=0.1)
    assert found.power[-1].mean() == pytest.approx(9, rel=0.1)


@pytest.mark.parametrize(("across", "down", "sector"), [(0.1, 0, 0), (0, 0.1, 2), (0.07, 0.07, 1)])
def test_a_wave_lands_in_its_band_and_direction(across, down, sector):
    y, x = np.indices((256, 256))
    found = spectrum(np.sin(2 * np.pi * (across * x + down * y)).astype(np.float32))
    band, direction = np.unravel_index(found.power.argmax(), found.power.shape)
    assert found.bands.edges[band] < 0.1 < found.bands.edges[band + 1]
    assert direction == sector


def test_hot_pixels_go_and_stars_stay():
    star = np.zeros((64, 64), np.float32)
    star[30, 30] = 3000
    frame = (100 + gaussian(star, 2)).astype(np.uint16)
    spoilt = frame.copy()
    spoilt[10, 50] = spoilt[50, 20:22] = 4095
    assert np.array_equal(without_hot_pixels(spoilt), frame)


@pytest.mark.parametrize("defocus", [0, 100])
def test_a_ball_is_fitted_despite_glints_and_blur(defocus):
    rig = microassembly_rig(4)
    frame = rig.oblique.render(defocus)
    circle = refine_outline(frame, find_outline(frame))
    assert circle == pytest.approx((rig.outline.x, rig.outline.y, rig.outline.radius), abs=0.5)


@pytest.mark.parametrize("frame", [picture(), np.zeros((128, 128), np.uint8)])
def test_no_ball_is_fitted_where_there_is_none(frame):
    found = find_outline(frame)
    assert found is None or refine_outline(frame, found) is None
