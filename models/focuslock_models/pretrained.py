"""Published starting weights, by Hugging Face name or from a folder."""

from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from focuslock.errors import InputError

FILE_NAME = "model.safetensors"


def read_pretrained(source: str) -> dict[str, Tensor]:
    try:
        folder = Path(source)
        return load_file(
            folder / FILE_NAME if folder.is_dir() else hf_hub_download(source, FILE_NAME)
        )
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"cannot read weights from {source} ({cause}); name a folder that holds {FILE_NAME}"
        ) from error


def load_backbone(
    network: nn.Module, weights: dict[str, Tensor], source: str, fresh: str | None = None
) -> None:
    """Fill every tensor of `network`, but those whose names start with `fresh`."""
    state = network.state_dict()
    for name, tensor in state.items():
        if fresh and name.startswith(fresh):
            continue
        if name not in weights or weights[name].shape != tensor.shape:
            raise InputError(f"{source} has no {name} of shape {tuple(tensor.shape)}")
        state[name] = weights[name]
    network.load_state_dict(state)
