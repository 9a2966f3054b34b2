"""Marks that never blur are left out of the score, and the scene is not."""

import cv2
import numpy as np
import pytest

from focuslock.measures.masking import CELL_PX
from focuslock.search.marks import far_apart, find_marks
from tests.search.driving import evidence_from
from tests.search.toy import Toy

INK = cv2.putText(np.zeros((256, 256), np.uint8), "ALT 3156", (12, 50), 0, 1.2, 255, 2) > 127


class Captioned(Toy):
    def capture(self):
        return np.where(INK, np.uint8(255), super().capture())


def test_burnt_in_text_is_covered_and_the_rest_is_not():
    hidden = find_marks(far_apart(evidence_from(Captioned(), [150, 300, 450]))).hidden
    rows, columns = np.nonzero(INK)
    assert hidden[rows // CELL_PX, columns // CELL_PX].all()
    assert not hidden[96 // CELL_PX :].any()


@pytest.mark.parametrize("slope", [0.3, 0.02, 0])
def test_a_scene_is_not_covered_however_little_it_blurs(slope):
    assert find_marks(far_apart(evidence_from(Toy(slope=slope), [150, 300, 450]))) is None


def test_only_frames_far_apart_are_compared():
    samples = far_apart(evidence_from(Toy(), [100, 450, 290, 310, 300]))
    assert [sample.position for sample in samples] == [300, 450, 100]
