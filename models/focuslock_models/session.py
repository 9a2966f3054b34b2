"""PyTorch as a back end."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from focuslock.inference.backends import LoadedModel
from focuslock.inference.manifest import Manifest


@dataclass(frozen=True)
class TorchSession:
    """Lets a PyTorch network stand behind the runtime's own encoding and pooling."""

    network: nn.Module

    def run(self, batch: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            device = next(self.network.parameters()).device
            return np.asarray(self.network(torch.from_numpy(batch).to(device)).cpu())


def in_pytorch(network: nn.Module, manifest: Manifest) -> LoadedModel:
    return LoadedModel(manifest, TorchSession(network.eval()), "pytorch", "asked for by name")
