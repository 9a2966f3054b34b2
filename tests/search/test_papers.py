"""The papers' strategies, on a made-up score and no device."""

from types import SimpleNamespace

import numpy as np
import pytest

from focuslock import Prior, autofocus, load_defocus_model
from focuslock.motion.travel import Travel
from focuslock.search import STRATEGIES
from focuslock.search.evidence import Evidence
from focuslock.search.strategy import Context
from focuslock.sim import aerial_rig


def follow(strategy, score, start=0.0, jump=0.0, prior=None, high=512.0):
    evidence = Evidence(Travel.within((0.0, high), None, 0.1, ()), start)
    context = Context(evidence, prior, lambda _: (start - jump, 1), lambda s: score(s.position))
    search, looks = STRATEGIES[strategy](context), []
    try:
        looks.append(next(search).position)
        while len(looks) < 200:
            looks.append(search.send(SimpleNamespace(position=looks[-1])).position)
    except StopIteration as end:
        return looks, end.value
    pytest.fail("the search did not end")


def peak(focus):
    return lambda position: 1 / (1 + ((position - focus) / 20) ** 2)


def test_hybrid_takes_the_steps_of_algorithms_2_and_3():
    looks, answer = follow("hybrid", peak(186), jump=200)
    assert looks == [0, 200, 192, 184, 176, 186, 188, 189]
    assert answer == 186


def test_as_printed_it_searches_one_side_only():
    assert follow("hybrid", peak(240), jump=200)[1] == 220


@pytest.mark.parametrize("jump", [0, 3, 512])
@pytest.mark.parametrize("strategy", ["hybrid", "hill-climb", "cma", "scan"])
def test_a_boundary_and_a_zero_score_end_the_search(strategy, jump):
    looks, _ = follow(strategy, lambda position: 0.0, start=jump, jump=jump)
    assert min(looks) >= 0 and max(looks) <= 512


@pytest.mark.parametrize("start", [0, 200, 500])
def test_hill_climb_finds_the_peak_from_either_side(start):
    assert follow("hill-climb", peak(300), start)[1] == pytest.approx(300, abs=4)


def test_scan_steps_25_um_over_125_um_each_way():
    looks, answer = follow("scan", peak(1060), prior=Prior(1000, 125 / 1.5), high=4000.0)
    assert looks == pytest.approx(np.arange(875, 1126, 25))
    assert answer == pytest.approx(1050)


def test_cma_is_silent_leaves_no_trace_and_stops_after_three_idle_generations(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    before = np.random.get_state()[1].copy()
    assert follow("cma", peak(300), 100)[1] == pytest.approx(300, abs=10)
    assert len(follow("cma", lambda position: 1.0)[0]) == 4 * (1 + 3)
    assert capsys.readouterr() == ("", "") and not list(tmp_path.iterdir())
    assert np.array_equal(before, np.random.get_state()[1])


@pytest.mark.parametrize("strategy", ["hybrid", "hill-climb", "cnn", "cma"])
def test_each_locks_on_the_aerial_rig(strategy):
    rig = aerial_rig(0)
    result = autofocus(rig.camera, rig.axis, strategy, model=load_defocus_model("aerial"))
    assert result.locked and result.position == pytest.approx(result.answer)
    assert abs(rig.error()) <= result.tolerance


def test_an_answer_that_frames_do_not_bear_out_is_no_lock():
    rig = aerial_rig(0, start=20, focus=282)  # halfway between two of the scan's frames
    result = autofocus(rig.camera, rig.axis, "scan", tolerance=2)
    assert (result.reason, result.position) == ("missed_peak", 20)
