"""Each named check objects to frames that would pass for a lock without it."""

import pytest

from focuslock import Check, Reason
from focuslock.search.lock_checks import CHECKS, first_objection
from focuslock.search.strategy import REPEAT
from focuslock.search.tuning import Tuning
from tests.search.driving import claim_of, evidence_from, run, tuning_without
from tests.search.faulty import Dimming, TwoSurfaces
from tests.search.toy import Toy, picture

PROOF = [220, 370, 294, 306, 300, 300]  # two probes, two flanks, and the answer twice


class Slipping(Toy):
    """Focus moves by `slip` just before frame number `when`, counted from 1."""

    def light(self):
        self.focus += self.slip * (self.captures == self.when)
        return super().light()


class Knocked(Toy):
    """The fourth frame is blurred by a knock."""

    def light(self):
        return self.blur(super().light(), 4 * (self.captures == 4))


def sole_objection(check, rig, places, overlapping=()):
    """Assert that nothing but `check` stands against a lock, and return the look it asks for."""
    evidence = evidence_from(rig, places, without=overlapping)
    objection = first_objection(claim_of(evidence))
    assert objection is not None and objection.check is check
    evidence.tuning = tuning_without(check, *overlapping)
    assert first_objection(claim_of(evidence)) is None
    return objection.look


def test_two_flanks_and_a_repeated_answer_pass_every_check():
    assert first_objection(claim_of(evidence_from(Toy(), PROOF))) is None


def test_the_main_peak_asks_for_a_look_at_a_side_that_no_frame_has_seen():
    evidence = evidence_from(Toy(), [200, 280, 306, 294, 300, 300])
    assert first_objection(claim_of(evidence), Check.THE_MAIN_PEAK) is None
    evidence.tuning = Tuning()
    assert first_objection(claim_of(evidence), Check.THE_MAIN_PEAK).look.position > 380


def test_at_the_answer_sees_that_the_last_move_slipped():
    sole_objection(Check.AT_THE_ANSWER, rig := Slipping(slip=4, when=5), [*PROOF, 300])
    assert rig.error == 4


def test_falls_on_both_sides_wants_a_flank_near_enough_to_bound_the_error():
    sole_objection(Check.FALLS_ON_BOTH_SIDES, Toy(), [220, 370, 280, 320, 300, 300, 300])


@pytest.mark.parametrize("places", [[220, 370, 280, 288, 288, 288], [370, 220, 320, 312, 312, 312]])
def test_falls_on_both_sides_does_not_take_a_flank_for_the_peak(places):
    overlapping = [Check.AT_THE_ANSWER, Check.THE_MAIN_PEAK, Check.NO_SINGLE_FRAME]
    sole_objection(Check.FALLS_ON_BOTH_SIDES, rig := Toy(), places, overlapping)
    assert rig.error > 6


def test_no_single_frame_takes_a_flank_again_where_a_knock_has_pushed_the_answer_aside():
    places, overlapping = [220, 370, 292, 304, 293, 293, 293], [Check.AT_THE_ANSWER]
    look = sole_objection(Check.NO_SINGLE_FRAME, rig := Knocked(), places, overlapping)
    assert look.purpose == "again" and look.position in (292, 304)
    assert rig.error > 6


def test_measured_scatter_asks_for_the_repeat_that_shows_a_lens_still_moving():
    assert sole_objection(Check.MEASURED_SCATTER, Slipping(slip=8, when=6), PROOF[:-1]) is REPEAT
    assert first_objection(claim_of(evidence_from(Slipping(slip=8, when=6), PROOF))) is not None


def test_it_is_blur_does_not_take_a_peak_of_brightness_for_focus():
    # No blur curve fits these frames, so the checks that rest on the fit object too.
    overlapping = set(Check) - {Check.IT_IS_BLUR, Check.MEASURED_SCATTER}
    sole_objection(Check.IT_IS_BLUR, Dimming(), [100, 370, 280, 320, *[300] * 5], overlapping)


def test_the_main_peak_leaves_a_weaker_surface_for_the_stronger():
    checked, unchecked = (TwoSurfaces(start=410.0, slope=0.6) for _ in range(2))
    assert run(checked).locked and checked.error <= 2
    assert run(unchecked, tuning=Tuning(without=[Check.THE_MAIN_PEAK])).locked
    assert unchecked.error == pytest.approx(unchecked.gap, abs=2)


@pytest.mark.parametrize("check", Check)
def test_a_refusal_names_the_check_that_failed_and_says_what_to_do(check, monkeypatch):
    monkeypatch.setitem(CHECKS, check, lambda claim: False)
    result = run(Toy(scene=picture(size=128)), max_frames=12)
    assert (result.locked, result.reason, result.failed_check) == (False, Reason.UNCONFIRMED, check)
    assert check.advice and check.advice in result.message and check.value in result.message


def test_a_lens_that_never_blurs_fails_the_check_for_blur():
    result = run(Dimming(scene=picture(size=128)))
    assert (result.locked, result.failed_check) == (False, Check.IT_IS_BLUR)
    assert "it_is_blur" in result.message
