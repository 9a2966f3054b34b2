"""The training loop of both networks: Adam, cosine annealing, progress, and exact resumption."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from focuslock.errors import InputError
from focuslock.inference.manifest import Manifest
from focuslock_models.storage import read_checkpoint, save_onnx, write_checkpoint

SAVE_EVERY_S = 30
LEAST_RATE = 1e-6
WARM_UP_SHARE = 0.03


@dataclass(frozen=True)
class Job:
    """`recipe` describes the job in words; only a checkpoint with the same words is resumed."""

    folder: Path
    recipe: str
    steps: int
    seed: int = 0
    device: str = "cpu"

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.pt"

    @property
    def model(self) -> Path:
        return self.folder / "model.onnx"

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self.device)

    def mixed_precision(self) -> torch.autocast:
        """bfloat16 where the processor has it; emulated, it is slower than float32."""
        kind = torch.device(self.device).type
        native = kind == "cuda" or (kind == "cpu" and torch.cpu._is_avx512_bf16_supported())
        return torch.autocast(kind, torch.bfloat16, enabled=native)

    def check_folder(self) -> None:
        """Refuse, before any work, a folder whose contents this job would destroy."""
        if self.checkpoint.exists():
            recipe = read_checkpoint(self.checkpoint).get("recipe")
            if recipe != self.recipe:
                raise InputError(f"{self.folder} holds another training ({recipe}): change --out")
        elif self.model.exists():
            raise InputError(f"{self.model} exists already: change --out")


def annealed(rate: float, step: int, steps: int) -> float:
    cosine = LEAST_RATE + (rate - LEAST_RATE) * (1 + math.cos(math.pi * step / steps)) / 2
    return cosine * min(1, (step + 1) / (WARM_UP_SHARE * steps))


def descend(optimiser: torch.optim.Optimizer, loss: Tensor, rate: float) -> None:
    group = optimiser.param_groups[0]
    group["lr"] = rate
    optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(group["params"], 1.0, error_if_nonfinite=True, foreach=True)
    optimiser.step()


def fit(
    job: Job,
    network: nn.Module,
    loss_at: Callable[[int, np.random.Generator], Tensor],
    rate: float,
    weight_decay: float = 0.0,
) -> None:
    """Train from the last checkpoint on. A step's randomness comes from its number alone."""
    job.folder.mkdir(parents=True, exist_ok=True)
    network.to(job.device).train()
    optimiser = torch.optim.Adam(network.parameters(), weight_decay=weight_decay, fused=True)
    done = 0
    if job.checkpoint.exists():
        saved = read_checkpoint(job.checkpoint)
        network.load_state_dict(saved["weights"])
        done = saved["step"]
        if done < job.steps:
            optimiser.load_state_dict(saved["optimiser"])
    saved_at, recent = time.monotonic(), math.nan
    progress = tqdm(range(done, job.steps), "training", job.steps, initial=done, mininterval=2)
    for step in progress:
        rng = np.random.default_rng([job.seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        loss = loss_at(step, rng)
        descend(optimiser, loss, annealed(rate, step, job.steps))
        recent = loss.item() if step == done else 0.98 * recent + 0.02 * loss.item()
        progress.set_postfix_str(f"loss {recent:.4f}", refresh=False)
        if step + 1 == job.steps or time.monotonic() - saved_at >= SAVE_EVERY_S:
            state = {"weights": network.state_dict(), "optimiser": optimiser.state_dict()}
            write_checkpoint(job.checkpoint, {"recipe": job.recipe, "step": step + 1, **state})
            saved_at = time.monotonic()
    network.eval()


def finish(job: Job, network: nn.Module, manifest: Manifest) -> Manifest:
    """Write the ONNX model, and make the checkpoint one that `focuslock-export` takes."""
    manifest = save_onnx(network, manifest, job.model)
    state = {"weights": network.state_dict(), "manifest": manifest.model_dump_json()}
    write_checkpoint(job.checkpoint, {"recipe": job.recipe, "step": job.steps, **state})
    return manifest
