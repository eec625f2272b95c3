"""One step of the boundary network's training, on a GPU if there is one."""

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from lungcad.learning.lidc.network.batches import DECOYS, NODULES, Batch
from lungcad.learning.lidc.network.unet import UNet
from lungcad.learning.muon import orthogonal

_KERNEL_RATE, _OTHER_RATE = 0.012, 0.004
"""The peak learning rates of Muon and of Adam."""
_WEIGHT_DECAY = 0.02
"""Each step shrinks the kernels by this share of the learning rate."""
_MOMENTUM = 0.93
"""Muon's running mean of the gradient keeps this share of its value each step."""
_PRESENCE_WEIGHT = 0.35
"""The weight of the presence's loss, where the outline's has 1."""


class Trainer:
    """A network with its optimisers: Muon for the kernels, which needs far fewer steps, and Adam for the rest."""

    def __init__(self) -> None:
        torch.manual_seed(0)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self.network = UNet().to(self._device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
        named = dict(self.network.named_parameters())
        # Muon is meant for the large inner kernels. The two small output layers, and all vectors, go to Adam.
        hidden = {name for name, values in named.items() if values.ndim == 5 and values.numel() > 1000}
        self._kernels = [(values, torch.zeros_like(values)) for name, values in named.items() if name in hidden]
        self._adam = torch.optim.Adam([values for name, values in named.items() if name not in hidden])

    def step(self, batch: Batch, rate: float) -> np.ndarray:
        """Learn from a batch, at this share of the peak rate. Returns each decoy's presence, from 0 to 1."""
        channels, inside, scored, present = (part.to(self._device).float() for part in batch[:4])
        logits, presence = self.network.train()(channels, NODULES)
        loss = outline_loss(logits, inside, scored) + _PRESENCE_WEIGHT * presence_loss(presence, present)
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self._update(rate)
        return presence[-DECOYS:].detach().sigmoid().cpu().numpy()

    @torch.no_grad()
    def _update(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = rate * _OTHER_RATE
        self._adam.step()
        for kernel, velocity in self._kernels:
            assert kernel.grad is not None
            velocity.lerp_(kernel.grad, 1 - _MOMENTUM)
            kernel.mul_(1 - rate * _KERNEL_RATE * _WEIGHT_DECAY)
            # Nesterov's momentum: step along a mix of the gradient and its running mean, made orthogonal.
            kernel.sub_(orthogonal(kernel.grad.lerp(velocity, _MOMENTUM)), alpha=rate * _KERNEL_RATE)


def presence_loss(presence: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
    """The mean cross entropy of the views whose presence is known."""
    known = ~present.isnan()
    return cross_entropy(presence, present.nan_to_num(), known, reduction="sum") / known.sum()


def outline_loss(logits: torch.Tensor, inside: torch.Tensor, scored: torch.Tensor) -> torch.Tensor:
    """Soft Dice and cross entropy, both relative to the nodule's size so that small nodules count as much."""

    def total(values: torch.Tensor) -> torch.Tensor:
        return (values * scored).flatten(1).sum(dim=1)

    found = logits.sigmoid()
    size = total(inside)
    # This is 1 - 2 sum(found * inside) / (sum(found^2) + sum(inside^2)), the soft Dice loss. The 1 avoids 0 / 0.
    dice = total((found - inside) ** 2) / (total(found**2) + total(inside**2) + 1)
    # The cross entropy for each voxel of the nodule. Adding 300 voxels keeps a tiny one from outweighing the rest.
    entropy = total(cross_entropy(logits, inside, reduction="none")) / (size + 300)
    return (dice + 0.15 * entropy).mean()
