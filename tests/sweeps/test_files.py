import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile

from focuslock.errors import InputError
from focuslock.sweeps import Replay, open_sweep
from tests.sweeps.stores import flat, folder_of, order_of, write_video

NOISE = np.random.default_rng(0).integers(0, 4096, (48, 64)).astype(np.uint16)


@pytest.mark.parametrize(
    ("suffix", "dtype", "colour"),
    [
        (".png", np.uint8, True),
        (".PNG", np.uint16, False),
        (".png", np.uint16, True),
        (".Bmp", np.uint8, False),
        (".pgm", np.uint16, False),
        (".TIF", np.uint16, False),
        (".tiff", np.uint16, True),
        (".tif", np.float32, False),
        (".tif", np.float64, False),
    ],
)
def test_values_come_back_as_stored(tmp_path, suffix, dtype, colour):
    stored = NOISE.astype(dtype)
    if colour:
        stored = np.dstack([stored, stored // 2, stored // 3])
    cv2.imwrite(str(tmp_path / f"a{suffix}"), stored)
    expected = cv2.cvtColor(stored, cv2.COLOR_BGR2GRAY) if colour else stored
    frame = open_sweep(tmp_path).frame(0)
    np.testing.assert_allclose(frame, expected, atol=1 if colour else 0)


@pytest.mark.parametrize(
    "options", [{}, {"compression": "lzw"}, {"byteorder": ">"}, {"bigtiff": 1}]
)
def test_multi_page_tiff(tmp_path, options):
    pages = np.stack([flat(10 * index, dtype=np.uint16) for index in range(5)])
    tifffile.imwrite(tmp_path / "stack.tif", pages, **options)
    for path in (tmp_path, tmp_path / "stack.tif"):
        sweep = open_sweep(path)
        assert order_of(sweep) == [0, 1, 2, 3, 4]
        assert (sweep.source, sweep.names[3]) == ("order", "stack.tif[3]")


def test_a_hyperstack_is_ambiguous(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((5, 2, 48, 64), np.uint8), imagej=True)
    with pytest.raises(InputError, match="hyperstack"):
        open_sweep(tmp_path)


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "MJPG"), ("a.MP4", "mp4v")])
def test_video_in_any_order(tmp_path, name, codec):
    sweep = open_sweep(write_video(tmp_path / name, [flat(3 * i) for i in range(80)], codec))
    forwards = [frame.mean() for frame in sweep]
    np.testing.assert_allclose(forwards, 3 * np.arange(80), atol=6)
    for index in (70, 3, 3, 2, 79, 0, 41, 40):
        assert sweep.frame(index).mean() == forwards[index]


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".tif"])
@pytest.mark.parametrize("share", [0, 0.002, 0.6])
def test_a_truncated_image_is_named(tmp_path, suffix, share):
    for index in range(3):
        cv2.imwrite(str(tmp_path / f"{index}{suffix}"), NOISE.astype(np.uint8))
    path = tmp_path / f"1{suffix}"
    path.write_bytes(path.read_bytes()[: round(share * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"1\{suffix}: .*(truncated|empty)"):
        list(open_sweep(tmp_path))


@pytest.mark.parametrize("share", [0.3, 0.5, 0.8])
def test_a_truncated_stack_or_video_is_named(tmp_path, share):
    frames = [np.roll(NOISE, index).astype(np.uint8) for index in range(40)]
    tifffile.imwrite(tmp_path / "a.tif", np.stack(frames))
    cv2.imwritemulti(str(tmp_path / "b.tif"), frames)
    write_video(tmp_path / "c.avi", frames)
    for path in list(tmp_path.iterdir()):
        path.write_bytes(path.read_bytes()[: round(share * path.stat().st_size)])
        with pytest.raises(InputError, match=rf"{path.name}.*truncated"):
            list(open_sweep(path))


@pytest.mark.parametrize("side", [12_000, 40_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    data = bytearray(cv2.imencode(".png", flat(0))[1])
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(InputError, match="limit of 128,000,000 pixels"):
        open_sweep(tmp_path)


def test_sizes_are_cut_about_the_centre(tmp_path):
    cv2.imwrite(str(tmp_path / "0.png"), NOISE)
    cv2.imwrite(str(tmp_path / "1.png"), NOISE[2:-2, 1:-1])
    first, second = open_sweep(tmp_path)
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    ("odd", "cause"),
    [(flat(0, (480, 640)), r"3\.png is 640x480"), (NOISE, r"3\.png holds uint16")],
)
def test_a_frame_unlike_the_others_is_named(tmp_path, odd, cause):
    cv2.imwrite(str(folder_of(tmp_path, ["0.png", "1.png", "2.png"]) / "3.png"), odd)
    with pytest.raises(InputError, match=cause):
        open_sweep(tmp_path)


def test_stray_and_hidden_files(tmp_path, caplog):
    folder_of(tmp_path, ["1.png", "2.png", "3.png", "stacked.jpg"])
    for name in ("._1.png", ".DS_Store", "Thumbs.db", "notes.txt", "sweep.json"):
        (tmp_path / name).write_text("not a picture")
    (tmp_path / "old.png").mkdir()
    assert open_sweep(tmp_path).names == ("1.png", "2.png", "3.png")
    assert "left out stacked.jpg" in caplog.text


def test_what_is_not_one_sweep(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        open_sweep(tmp_path / "missing")
    with pytest.raises(InputError, match="no PNG"):
        open_sweep(tmp_path)
    for name in ("a.avi", "b.avi"):
        write_video(tmp_path / name, [flat(0)] * 3)
    with pytest.raises(InputError, match="several sweeps"):
        open_sweep(tmp_path)


def test_a_newer_sweep_is_refused(tmp_path):
    folder_of(tmp_path, ["1.png", "2.png"])
    (tmp_path / "sweep.json").write_text('{"format": "focuslock-sweep", "version": 2}')
    with pytest.raises(InputError, match="version 2 is newer"):
        open_sweep(tmp_path)


def test_replay_lands_on_the_nearest_frame(tmp_path):
    sweep = open_sweep(folder_of(tmp_path, ["z-2.png", "z0.png", "z2.png", "z10.png"]))
    replay = Replay(sweep)
    assert (replay.limits, replay.resolution, replay.position()) == ((-2, 10), 2, -2)
    assert replay.stops == (-2, 0, 2, 10)
    replay.move_to(5.9)
    assert (replay.position(), replay.capture().mean()) == (2, 20)
    assert Replay(sweep, start=6.1).position() == 10
    with pytest.raises(OSError, match="outside"):
        replay.move_to(11)
    with pytest.raises(InputError, match="outside"):
        Replay(sweep, start=-3)
    with pytest.raises(InputError, match="two positions"):
        Replay(open_sweep(tmp_path / "z0.png"))
