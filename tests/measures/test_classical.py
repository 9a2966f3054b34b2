import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from focuslock import FrameError, InputError, sharpness
from focuslock.frames import resolve_roi
from focuslock.measures import MEASURES
from tests.search.toy import disc, picture

CLASSICAL = [name for name in MEASURES if name != "wavemamba"]
DEPTHS = [(np.uint8, 255), (np.uint16, 4095), (np.uint16, 65535), (np.float32, 1), (np.float64, 1)]


def sobel_energy(image):
    gradients = (cv2.Sobel(image.astype(np.float64), -1, *order) for order in ((1, 0), (0, 1)))
    return sum(np.sum(gradient**2) for gradient in gradients)


def median(image):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, "edge"), (3, 3))
    return np.median(windows.astype(np.float64), axis=(2, 3))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(3, 700), st.integers(3, 500), st.sampled_from(DEPTHS), st.integers(0, 99))
def test_each_measure_equals_its_definition_in_float64(height, width, depth, seed):
    dtype, white = depth
    # Black beside white gives the largest gradients, which are the ones that overflow.
    image = (np.random.default_rng(seed).random((height, width)).round(seed % 3) * white).astype(
        dtype
    )
    exact = image.astype(np.float64)
    expected = {
        "smsg": sobel_energy(median(image)),
        "tenengrad": sobel_energy(image),
        "brenner": np.sum((exact[:, 2:] - exact[:, :-2]) ** 2),
        "laplacian": cv2.Laplacian(exact, -1).var(),
        "variance": exact.var(),
    }
    assert {name: sharpness(image, name) for name in expected} == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("measure", CLASSICAL)
@pytest.mark.parametrize(("dtype", "white"), DEPTHS)
def test_blur_lowers_every_score_at_every_depth(measure, dtype, white):
    frames = [(disc(picture(size=64), blur) * white).astype(dtype) for blur in (0, 3, 6, 12)]
    scores = [sharpness(frame, measure) for frame in frames]
    assert scores == sorted(scores, reverse=True)


def test_colour_and_views_score_as_their_grey():
    grey = (picture() * 4095).astype(np.uint16)
    alike = [np.dstack([grey] * 3), np.dstack([grey] * 4), grey[..., None], grey.astype(">u2")]
    assert {sharpness(image) for image in alike} == {sharpness(grey)}
    assert sharpness(grey[::2, ::-1]) == sharpness(grey[::2, ::-1].copy())


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros((0, 0)), "empty"),
        (np.full((64, 64), np.nan), "NaN"),
        (np.zeros((64, 64, 2)), "grey or BGR"),
        (np.zeros((64, 64), bool), "integers or floats"),
        (None, "NumPy array"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "limit"),
    ],
)
def test_a_bad_image_is_refused_with_its_cause(image, cause):
    with pytest.raises(FrameError, match=cause):
        sharpness(image)


def test_an_unknown_measure_lists_the_known_ones():
    with pytest.raises(InputError, match="tenengrad"):
        sharpness(picture(), "tenegrad")


def test_the_default_region_is_the_centre():
    assert resolve_roi((6032, 8424)) == (3956, 2760, 512, 512)
    assert resolve_roi((64, 640)) == (64, 0, 512, 64)
