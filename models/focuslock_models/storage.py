"""Networks on disk. An ONNX file keeps each weight under its PyTorch name, and loads back."""

import pickle
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx.numpy_helper import to_array
from torch import nn

from focuslock.errors import InputError
from focuslock.inference.backends import model_path
from focuslock.inference.manifest import (
    Manifest,
    Network,
    parse_manifest,
    read_manifest,
    write_manifest,
)
from focuslock_models.mobilenet import DefocusNet
from focuslock_models.pretrained import load_backbone
from focuslock_models.wavemamba import PRESETS, WaveMamba

CHECKPOINT_VERSION = 1
OPSET = 17  # RKNN rejects 20, and the graphs of PyTorch's newer exporter.


def build(network: Network) -> DefocusNet | WaveMamba:
    return DefocusNet() if network == "mobilenetv2" else WaveMamba(PRESETS[network])


def save_onnx(network: nn.Module, manifest: Manifest, path: Path) -> Manifest:
    """Write the model and its manifest. Constants stay unfolded: folding loses their names."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracer's notes on shapes, which are fixed by design.
        torch.onnx.export(
            network.cpu().eval(),
            (torch.zeros(manifest.input_shape),),
            path,
            input_names=["input"],
            output_names=["output"],
            opset_version=OPSET,
            do_constant_folding=False,
            dynamo=False,
        )
    return write_manifest(path, manifest)


def load_network(source: str | Path) -> tuple[DefocusNet | WaveMamba, Manifest]:
    """Load a shipped model by name, an ONNX model, or a finished training's checkpoint."""
    if Path(source).suffix == ".pt":
        checkpoint = read_checkpoint(Path(source))
        if "manifest" not in checkpoint:
            raise InputError(f"the training in {source} has not finished: run it again to resume")
        manifest, weights = (
            parse_manifest(checkpoint["manifest"], Path(source)),
            checkpoint["weights"],
        )
    else:
        path = model_path(source)
        if path.suffix != ".onnx":
            raise InputError(f"{path} cannot be read back: name the ONNX model that it came from")
        manifest, weights = read_manifest(path), _onnx_weights(path)
    network = build(manifest.network)
    counters = {name: value for name, value in network.state_dict().items() if value.ndim == 0}
    load_backbone(network, counters | weights, str(source))
    return network.eval(), manifest


def _onnx_weights(path: Path) -> dict[str, torch.Tensor]:
    graph = onnx.load(path).graph
    weights = {tensor.name: torch.tensor(to_array(tensor)) for tensor in graph.initializer}
    for node in graph.node:  # The exporter stores equal tensors once.
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    return weights


def write_checkpoint(path: Path, content: dict[str, Any]) -> None:
    """Replace the file in one step, so that an interruption leaves the last one whole."""
    partial = path.with_suffix(".partial")
    torch.save({"version": CHECKPOINT_VERSION, **content}, partial)
    partial.replace(path)


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        content = torch.load(path, "cpu", weights_only=True)
    except FileNotFoundError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (OSError, EOFError, RuntimeError, pickle.UnpicklingError) as error:
        raise InputError(f"{path} is truncated, or is not a checkpoint") from error
    if not isinstance(content, dict) or not isinstance(content.get("version"), int):
        raise InputError(f"{path} is not a checkpoint of focuslock-train")
    if content["version"] > CHECKPOINT_VERSION:
        raise InputError(
            f"{path} has format {content['version']}, newer than this focuslock reads"
            f" ({CHECKPOINT_VERSION}): upgrade focuslock"
        )
    return content
