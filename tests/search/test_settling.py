"""Frames that still show the move before them are counted."""

import pytest

from focuslock.search.sample import Sample
from focuslock.search.settling import late_frames
from focuslock.search.visit import Visit
from tests.search.toy import Toy


@pytest.mark.parametrize(
    ("places", "late"),
    [
        ([290], 0),
        ([290] * 8, 0),
        ([250] + [290] * 7, 1),
        ([250] * 4 + [290] * 4, 4),
        ([270, 282, 287] + [290] * 5, 3),
        ([298, 290, 287] + [290] * 5, 3),
    ],
    ids=["one frame", "prompt", "one late", "four late", "creep", "ringing through its rest"],
)
def test_late_frames_are_those_before_the_picture_is_steady(places, late):
    rig, visit = Toy(), Visit(290, lens=None, doubt=None, late=0)
    for place in places:
        rig.move_to(place)
        visit.frames.append(Sample(290, rig.capture(), rig.white))
    assert late_frames(visit) == late
