"""Each training from end to end: data, starting weights, training, measurement and export."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from focuslock.errors import InputError
from focuslock.inference import DefocusModel, ScoreModel, load_defocus_model, load_score_model
from focuslock.inference.encoding import PYRAMID_CROPS
from focuslock.inference.manifest import Manifest, Network
from focuslock.inference.models import BLUR_RANGE_PX
from focuslock_models import aerial_data, score_data
from focuslock_models.defocus_training import train_defocus
from focuslock_models.examples import (
    Example,
    defocus_figures,
    keep_frames,
    score_figures,
)
from focuslock_models.loop import Job, finish
from focuslock_models.mobilenet import IMAGENET_WEIGHTS, DefocusNet
from focuslock_models.score_training import train_score
from focuslock_models.session import in_pytorch
from focuslock_models.storage import build, load_network
from focuslock_models.sweep_data import Split, read_sweeps, split
from focuslock_models.verdicts import judge_defocus, judge_score
from focuslock_models.wavemamba import VIT_WEIGHTS, WaveMamba

# On the simulator, and on sweeps.
STEPS = {"mobilenetv2": (3200, 600), "edge": (12000, 1500), "paper": (50000, 2000)}
SCORE_RATES = {"edge": (2e-3, 3e-4), "paper": (1e-5, 1e-5)}
VIEWS_PER_STEP = (1.5, 3)
SHIPPED_START = {"mobilenetv2": "aerial", "edge": "wavemamba"}


@dataclass(frozen=True)
class Request:
    """The options of `focuslock-train`. With no `sweeps`, the simulator gives the frames."""

    network: Network
    out: Path
    sweeps: Sequence[Path] = ()
    steps: int | None = None
    seed: int = 0
    roi: Sequence[int] | None = None
    focus: Sequence[float] | None = None
    start: str | None = None
    pretrained: str | None = None
    device: str = "cpu"


def train(request: Request) -> list[str]:
    """Write the model into `request.out`, and return what to tell the user."""
    if not request.sweeps and (request.roi or request.focus):
        raise InputError("--roi and --focus describe sweeps, and none is named")
    if request.pretrained and (request.start or request.network == "edge"):
        raise InputError("--pretrained goes neither with --start nor with the edge network")
    if request.device == "cuda" and not torch.cuda.is_available():
        raise InputError("this PyTorch sees no CUDA device")
    steps = request.steps or STEPS[request.network][bool(request.sweeps)]
    job = Job(request.out, _recipe(request, steps), steps, request.seed, request.device)
    job.check_folder()
    cnn = request.network == "mobilenetv2"
    data = None
    if request.sweeps:
        labelled = read_sweeps(request.sweeps, request.roi, request.focus, learned=not cnn)
        for one in labelled:
            print(f"{one.sweep.path}: best focus at {one.focus:.6g}", flush=True)
        data = split(labelled)
    torch.manual_seed(request.seed)
    lines = (_train_cnn if cnn else _train_wavemamba)(request, job, data)
    if data:
        keep_frames(data.held_out[0].examples, job.folder)
    return [f"Wrote {job.model}.", *([data.note] if data else []), *lines]


def _recipe(request: Request, steps: int) -> str:
    source = ", ".join(path.resolve().name for path in request.sweeps) or "the simulator"
    options = ("roi", "focus", "start", "pretrained")
    given = "".join(f", {name} {value}" for name in options if (value := getattr(request, name)))
    return f"{request.network} on {source}: {steps} steps, seed {request.seed}{given}"


def _starting_network[Net: (DefocusNet, WaveMamba)](request: Request, kind: type[Net]) -> Net:
    shipped = SHIPPED_START.get(request.network) if request.sweeps else None
    if source := request.start or (None if request.pretrained else shipped):
        network, manifest = load_network(source)
        if manifest.network != request.network:
            raise InputError(f"{source} is a {manifest.network} network, not {request.network}")
    else:
        network = build(request.network)
        if isinstance(network, DefocusNet):
            network.start_from_imagenet(request.pretrained or IMAGENET_WEIGHTS)
        elif request.network == "paper":
            network.start_from_vit(request.pretrained or VIT_WEIGHTS)
    assert isinstance(network, kind)
    return network


def _rig(data: Split) -> str:
    sweep = data.held_out[0].sweep
    return str(sweep.metadata.get("rig") or f"the rig that recorded {sweep.path.resolve().name}")


def _train_cnn(request: Request, job: Job, data: Split | None) -> list[str]:
    network = _starting_network(request, DefocusNet)
    views = round(VIEWS_PER_STEP[bool(data)] * job.steps)
    if data:
        training = data.training
        near = tests = [example for one in data.held_out for example in one.examples]
    else:
        rendering = aerial_data.training_examples(views, job.seed)
        training = list(tqdm(rendering, "rendering", views, mininterval=2))
        seeds = aerial_data.VALIDATION_SEEDS[:views]
        tests, near = (list(aerial_data.unseen_examples(seeds, near)) for near in (False, True))
    height, width = training[0].grey.shape
    manifest = Manifest(
        network=request.network,
        input_shape=(1, 1, height, width),
        scale=train_defocus(job, network, training, views, mirror=not data),
        rig=_rig(data) if data else aerial_data.RIG,
        blur_per_unit=training[0].blur_per_unit,
        training=job.recipe,
    )
    model = DefocusModel(**vars(in_pytorch(network, manifest)))
    figures = _measure(model, tests)
    if near is not tests:
        figures["near_error"] = _measure(model, near)["near_error"]
    manifest = finish(job, network, manifest.model_copy(update=figures))
    sign = "unknown" if manifest.sign_accuracy is None else f"{manifest.sign_accuracy:.1%}"
    line = (
        f"On {len(tests)} unseen frames: mean error {manifest.mean_error:.3g} units, sign {sign}."
    )
    if not data:
        return [line]
    return [line, *judge_defocus(load_defocus_model(job.model, "onnx"), data.held_out)]


def _measure(model: DefocusModel, examples: Sequence[Example]) -> dict[str, float | None]:
    return defocus_figures(np.array([model.defocus(e.grey) for e in examples]), examples)


def _train_wavemamba(request: Request, job: Job, data: Split | None) -> list[str]:
    network = _starting_network(request, WaveMamba)

    def scene(index: int) -> list[Example]:
        """Beside sweeps, every other scene is simulated, so that the score stays a general one."""
        if not data or index % 2:
            return score_data.training_scene(job.seed, index)
        rng = np.random.default_rng([job.seed, index])
        chosen = rng.integers(len(data.training), size=score_data.FRAMES_PER_SCENE)
        return [data.training[frame] for frame in chosen]

    train_score(job, network, scene, SCORE_RATES[request.network][bool(data)])
    preset = network.preset
    batch = PYRAMID_CROPS if request.network == "edge" else 1
    manifest = Manifest(
        network=request.network,
        input_shape=(batch, preset.channels, preset.crop_px, preset.crop_px),
        scale=BLUR_RANGE_PX,
        rig=_rig(data) if data else score_data.RIG,
        training=job.recipe,
    )
    tests = [one.examples for one in data.held_out] if data else score_data.validation_sequences()
    model = ScoreModel(**vars(in_pytorch(network, manifest)))
    figures: dict[str, Any] = score_figures(model.score, tests)
    manifest = finish(job, network, manifest.model_copy(update=figures))
    line = (
        f"On {len(tests)} unseen sequence(s): SROCC {manifest.srocc:.4f}, PLCC {manifest.plcc:.4f}."
    )
    if not data:
        return [line]
    return [line, *judge_score(load_score_model(job.model, "onnx"), data.held_out)]
