"""Where the lens is under each guess at backlash and slip."""

import numpy as np
import pytest

from focuslock.motion.travel import Travel
from focuslock.search.lens_guesses import LensGuesses
from focuslock.search.tuning import Tuning


def guesses(stated=0, window=None, stops=()):
    return LensGuesses.at_start(Travel.within((0, 500), window, None, stops), 200, stated, Tuning())


def test_the_first_and_likeliest_guess_is_a_true_mechanism():
    moved = guesses().after(400).after(123)
    assert (moved.lens[0], moved.doubt[0], moved.prior.argmax()) == (123, 0, 0)


def test_the_lens_trails_each_move_and_stands_still_within_the_dead_band():
    up = guesses().after(400)
    widest = up.slack.argmax()
    slack = up.slack[widest]
    assert up.lens[widest] == 400 - slack
    assert up.after(400 - slack).lens[widest] == 400 - slack
    assert up.after(100).lens[widest] == 100 + slack


def test_a_long_move_ends_the_doubt_about_where_the_lens_began():
    assert guesses().doubt.max() > 0 == guesses().after(400).doubt.max()


def test_a_window_does_not_shrink_the_widest_guess():
    assert guesses(window=(180, 240)).slack.max() == guesses().slack.max() >= 0.15 * 500 / 2


def test_a_stated_backlash_may_be_absent():
    assert (guesses().slack.min(), guesses(stated=20).slack.min()) == (0, -10)


def test_slip_adds_up_over_a_round_trip():
    back = guesses().after(300).after(200)
    slips = back.drift != 0
    assert set(np.sign(back.drift[slips])) == {-1, 1}
    assert back.lens[slips] == pytest.approx(200 + 200 * back.drift[slips])


def test_a_recording_has_no_mechanism_to_guess_at():
    assert guesses(stops=(0, 200, 500)).after(500).lens.tolist() == [500]
