"""Learning the slope and the lag, from locks that are made up here."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.day import ambient_c, fly
from focuslock.service.thermal import LAGS_S, Point, lagged, learn, remember
from focuslock.sim import Thermal, VirtualClock


def flown(units_per_c, lag_s, hours, every_s=180, spoil=lambda index: 0.0):
    clock, rng, points = VirtualClock(), np.random.default_rng(0), ()
    lens, seen_c = Thermal(clock, ambient_c, units_per_c, lag_s), (ambient_c(0),) * len(LAGS_S)
    for index in range(round(hours * 3600 / every_s)):
        clock.sleep(every_s)
        seen_c = lagged(seen_c, lens.read(), every_s)
        focus = lens.shift() + rng.normal(0, 0.3) + spoil(index)
        points = remember(points, Point(focus=focus, temperatures_c=seen_c, series=0))
    return points


@settings(derandomize=True, max_examples=12, deadline=None)
@given(st.floats(0.5, 4), st.sampled_from([-1, 1]), st.floats(60, 900))
def test_the_slope_and_the_lag_are_found(size, sign, lag_s):
    slope = learn(flown(sign * size, lag_s, hours=5))
    assert slope.units_per_c == pytest.approx(sign * size, rel=0.06)
    assert LAGS_S[slope.lag] == pytest.approx(lag_s, rel=0.25, abs=40)
    assert slope.certain


def test_stray_locks_and_a_new_subject_do_not_bend_it():
    slope = learn(
        flown(1.5, 300, 5, spoil=lambda index: 60 * (index % 17 == 0) + 90 * (index > 35))
    )
    assert slope.units_per_c == pytest.approx(1.5, rel=0.05)


def test_a_long_steady_climb_does_not_make_it_forget_the_lag():
    assert LAGS_S[learn(flown(1.5, 300, hours=7.05, every_s=20)).lag] == 280


def test_nothing_is_learnt_at_one_temperature():
    assert learn(flown(1.5, 300, hours=0.9)) is None


@pytest.mark.slow
@pytest.mark.parametrize(("lens", "model"), [("wide", True), ("narrow", False)])
def test_a_day_of_flights(lens, model):
    day = fly(2, lens, model, {})
    assert day["in focus %"] >= 99.9
    assert day["moving %"] < 0.2
    assert day["false locks"] == 0
