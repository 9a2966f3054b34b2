"""The fit finds a known focus from a few frames."""

import numpy as np
import pytest

from focuslock.search.fit.scores import main_hill
from tests.search.driving import claim_of, evidence_from
from tests.search.faulty import TwoSurfaces
from tests.search.toy import Toy


@pytest.mark.parametrize(("focus", "slope"), [(300, 0.3), (291.5, 0.15), (308, 0.6)])
def test_a_known_focus_and_rate_of_blur_are_recovered(focus, slope):
    fit = evidence_from(Toy(focus, slope=slope), [250, 280, 297, 315, 340]).fit()
    assert fit.blur.focus == pytest.approx(focus, abs=1)
    assert fit.blur.blur_per_unit == pytest.approx(slope, rel=0.15)
    assert fit.blur.roughness == 0


def test_frames_from_one_side_place_focus_beyond_them():
    focus, _ = claim_of(evidence_from(Toy(), [240, 265, 285])).focus
    assert focus == pytest.approx(300, abs=4)


def test_frames_near_focus_narrow_the_belief():
    far, near = ([240, 350], [240, 350, 293, 307])
    spreads = [claim_of(evidence_from(Toy(), places)).focus[1] for places in (far, near)]
    assert spreads[1] < spreads[0] / 2


@pytest.mark.parametrize(("slope", "places"), [(0.3, [280]), (0, [100, 250, 400])])
def test_there_is_no_fit_until_sharpness_has_changed(slope, places):
    assert evidence_from(Toy(slope=slope), places).fit() is None


def test_the_main_hill_ends_at_the_valley_before_another_surface():
    places = np.array([270, 290, 300, 310, 345, 385, 390])
    evidence = evidence_from(TwoSurfaces(slope=0.6), places, without=["main hill", "upper hill"])
    assert places[main_hill(evidence.fit().scores)].tolist() == [270, 290, 300, 310, 345]


def test_the_main_hill_of_one_surface_is_every_frame():
    scores = evidence_from(Toy(), [200, 270, 295, 310, 345, 420]).fit().scores
    assert len(scores.positions[main_hill(scores)]) == 6
