"""`focuslock-train`, in forms short enough to test."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from focuslock.errors import InputError
from focuslock.inference import load_defocus_model, load_score_model
from focuslock.sim import View, aerial_rig
from focuslock_models import loop
from focuslock_models.cli import main
from focuslock_models.examples import Example, defocus_figures
from focuslock_models.loop import Job, fit
from focuslock_models.storage import build, load_network
from focuslock_models.sweep_data import read_sweeps, split
from focuslock_models.verdicts import Replays, defocus_verdict

POSITIONS = range(100, 300, 8)


def record(folder, seed=0, focus=203.0, positions=POSITIONS, scene="texture", side=96):
    folder.mkdir()
    rig = aerial_rig(seed, scene=scene, view=View((side, side)))
    for position in positions:
        cv2.imwrite(str(folder / f"{position}.png"), rig.render(position - focus))
    return folder


@pytest.fixture(scope="module")
def sweeps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweeps")
    return [record(folder / f"sweep{n}", n, 190.0 + 13 * n) for n in range(2)]


def test_an_interrupted_training_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)

    def train(folder, stop_at=None):
        torch.manual_seed(0)
        network, steps = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(3, 1)), []

        def loss_at(step, rng):
            if step == stop_at:
                raise KeyboardInterrupt
            steps.append(step)
            return (network(torch.tensor(rng.normal(size=(4, 3))).float()) - 1).square().mean()

        fit(Job(tmp_path / folder, "a test", 8), network, loss_at, 0.1)
        return network[1].weight, steps

    with pytest.raises(KeyboardInterrupt):
        train("broken", stop_at=5)
    resumed, steps = train("broken")
    assert steps == [5, 6, 7]
    assert torch.equal(resumed, train("whole")[0])


def test_rounding_to_fp16_leaves_folded_filters_exact():
    torch.manual_seed(0)
    network = build("mobilenetv2").eval()
    network.bn1.running_var.uniform_(0.5, 2)
    network.round_backbone_to_fp16()
    folded = torch.nn.utils.fuse_conv_bn_eval(network.conv_stem, network.bn1).weight
    torch.testing.assert_close(folded, folded.half().float(), rtol=1e-6, atol=0)


def test_figures_count_the_sign_only_where_there_is_one():
    examples = [Example(None, defocus, 0.1) for defocus in (-100, 2, 50, 200)]
    figures = defocus_figures(np.array([100, -2, 52, 190]), examples)
    assert figures == pytest.approx({"mean_error": 54, "near_error": 3, "sign_accuracy": 2 / 3})


@pytest.mark.parametrize("learned", [False, True])
def test_sweeps_are_labelled_with_their_own_focus_and_the_lens_slope(sweeps, learned):
    labelled = read_sweeps(sweeps, None, None, learned)
    assert [one.focus for one in labelled] == pytest.approx([190, 203], abs=2)
    assert labelled[0].examples[0].blur_per_unit == pytest.approx(0.15, rel=0.25)


def test_whole_sweeps_are_held_out_where_there_are_several(sweeps):
    first, second = read_sweeps(sweeps, (8, 8, 64, 80), (190, 203), learned=False)
    assert first.examples[0].grey.shape == (80, 64)
    both = split([first, second])
    assert [e.defocus for e in both.training] == [position - 190 for position in POSITIONS]
    assert both.held_out[0] is second
    alone = split([first])
    tested = {example.defocus for example in alone.held_out[0].examples}
    assert len(tested) == 5 and not tested & {example.defocus for example in alone.training}
    assert "flatters" in alone.note


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"focus": 340.0}, "at an end"),
        ({"scene": "blank"}, "hardly changes|at an end"),
        ({"positions": range(180, 220, 8)}, "9 positions or more"),
        ({"side": 80}, "differ in size"),
    ],
)
def test_a_sweep_that_cannot_be_labelled_is_refused(sweeps, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        read_sweeps([sweeps[0], record(tmp_path / "bad", **options)], None, None, learned=False)


@pytest.mark.parametrize(
    ("sign", "helped", "verdict"),
    [
        (0.55, Replays(1, 3), "No usable sign"),
        (0.99, Replays(1, 4.4), "The model does not help"),
        (0.99, Replays(0.9, 3), "The model does not help"),
        (0.99, Replays(1, 3.2), "The model helps"),
    ],
)
def test_the_verdict(sign, helped, verdict):
    assert defocus_verdict(sign, helped, Replays(1, 4.5)).startswith(verdict)


def test_the_cnn_trains_on_sweeps_and_is_compared_with_no_model(sweeps, tmp_path, capsys):
    words = [*map(str, sweeps), "--out", str(tmp_path), "--steps", "2"]
    assert main(words) == 0
    printed = capsys.readouterr().out
    assert f"Held out from training: {sweeps[1]}" in printed
    assert "Replayed with no model" in printed
    model = load_defocus_model(tmp_path)
    assert model.accepts((96, 96)) and "sweep1" in model.manifest.rig
    assert load_network(tmp_path / "checkpoint.pt")[1] == model.manifest

    assert main([*words[:-1], "3"]) == 2
    assert "holds another training" in capsys.readouterr().err
    assert load_defocus_model(tmp_path).manifest == model.manifest


def test_wavemamba_is_fine_tuned_from_the_shipped_weights(sweeps, tmp_path, capsys):
    words = [*map(str, sweeps), "--network", "edge", "--out", str(tmp_path), "--steps", "2"]
    assert main(words) == 0
    assert "SROCC of SMSG, with no model" in capsys.readouterr().out
    assert load_score_model(tmp_path).manifest.srocc > 0.9
    tuned, shipped = (load_network(name)[0].narrow.weight for name in (tmp_path, "wavemamba"))
    assert 0 < (tuned - shipped).abs().max() < 0.01


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent"], "absent"),
        (["--focus", "3"], "none is named"),
        (["--start", "wavemamba"], "not mobilenetv2"),
        (["--network", "edge", "--pretrained", "."], "--pretrained"),
        (["--pretrained", "."], "model.safetensors"),
        (["--seed", "-1"], "--seed"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(words, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(words) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("build").exists()


@pytest.mark.slow
def test_the_cnn_trains_on_the_simulator(tmp_path):
    assert main(["--out", str(tmp_path), "--steps", "40", "--start", "aerial"]) == 0
    assert load_defocus_model(tmp_path).manifest.mean_error < 80  # Saying 0 would give 165.
