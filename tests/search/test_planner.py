"""The planner's looks are those that the proof needs."""

import numpy as np
import pytest

from focuslock.search.planner import next_look
from tests.search.driving import claim_of, evidence_from, look
from tests.search.toy import Toy


@pytest.mark.parametrize("places", [(370, 220, 252), (220, 370, 348)])
def test_it_looks_at_a_flank_the_other_flank_and_the_answer_crossing_focus(places):
    evidence, looks = evidence_from(rig := Toy(), places), []
    for _ in range(3):
        looks.append(next_look(claim_of(evidence)))
        look(evidence, rig, looks[-1].position)
    assert [each.purpose for each in looks] == ["flank", "flank", "answer"]
    first, second, answer = (each.position - rig.focus for each in looks)
    assert np.sign(places[-1] - rig.focus) == -np.sign(first) == np.sign(second)
    assert 2 < abs(first) < 20 and 2 < abs(second) < 20 and abs(answer) <= 2


@pytest.mark.parametrize("side", [-1, 1])
def test_the_side_that_has_not_been_seen_comes_next(side):
    planned = next_look(claim_of(evidence_from(Toy(), 300 - side * np.array([-100, 100, 25, 7]))))
    assert planned.purpose == "flank" and 2 < side * (planned.position - 300) < 20


def test_an_answer_that_was_refused_is_not_asked_for_again_on_the_spot():
    claim = claim_of(evidence_from(Toy(), [220, 370, 294, 306, 300]))
    assert next_look(claim).purpose == "answer"
    assert abs(next_look(claim, refused_here=True).position - 300) > 1
