"""Small sweeps on disk. A frame's brightness tells which one it is."""

import cv2
import numpy as np


def flat(value, shape=(48, 64), dtype=np.uint8):
    return np.full(shape, value, dtype)


def folder_of(folder, names):
    """Frame `i` of `names` has the brightness 10 x `i`."""
    folder.mkdir(exist_ok=True)
    for index, name in enumerate(names):
        assert cv2.imwrite(str(folder / name), flat(10 * index))
    return folder


def order_of(sweep):
    return [round(frame.mean() / 10) for frame in sweep]


def write_video(path, frames, codec="MJPG"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, frames[0].shape[::-1])
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    writer.release()
    return path


def through_focus(best=4, count=9, side=96):
    """Frames of one texture, blurred in proportion to their distance from `best`."""
    texture = cv2.resize(np.random.default_rng(0).uniform(20, 200, (side // 3,) * 2), (side, side))
    sigmas = [0.3 + 0.6 * abs(index - best) for index in range(count)]
    return [cv2.GaussianBlur(texture, (0, 0), sigma).astype(np.uint8) for sigma in sigmas]
