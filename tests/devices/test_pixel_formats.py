import cv2
import numpy as np
import pytest

from focuslock.devices.pixel_formats import decode, fourcc_of

PICTURE = np.add.outer(np.arange(48), 3 * np.arange(64)).astype(np.uint8)
CHROMA = np.full_like(PICTURE, 128)
DEEP = PICTURE.astype("<u2") * 4


@pytest.mark.parametrize("padding", [0, 64])
@pytest.mark.parametrize(
    ("name", "rows", "expected"),
    [
        ("gray", PICTURE, PICTURE),
        ("Y10", DEEP.view(np.uint8), DEEP),
        ("YUYV", np.dstack([PICTURE, CHROMA]).reshape(48, -1), PICTURE),
        ("UYVY", np.dstack([CHROMA, PICTURE]).reshape(48, -1), PICTURE),
        ("NV12", np.vstack([PICTURE, CHROMA[:24]]), PICTURE),
        (
            "RGB3",
            np.dstack([PICTURE, CHROMA, CHROMA]).reshape(48, -1),
            np.dstack([CHROMA, CHROMA, PICTURE]),
        ),
    ],
)
def test_flat_bytes_become_the_picture_whatever_the_row_padding(name, rows, expected, padding):
    rows = np.pad(rows, ((0, 0), (0, padding)))
    frame = decode(rows.reshape(1, -1), fourcc_of(name), 64, 48, rows.shape[1])
    assert frame.dtype == expected.dtype
    assert np.array_equal(frame, expected)


def test_mjpeg_is_decoded_to_grey():
    jpeg = cv2.imencode(".jpg", np.dstack([PICTURE] * 3))[1]
    assert np.allclose(decode(jpeg, fourcc_of("mjpeg"), 64, 48, 0), PICTURE, atol=3)


@pytest.mark.parametrize("name", ["MJPG", "GREY"])
@pytest.mark.parametrize("size", [0, 100])
def test_a_short_buffer_is_a_device_fault(name, size):
    with pytest.raises(OSError, match="the camera sent"):
        decode(np.zeros(size, np.uint8), name, 64, 48, 64)
