"""The lung network in PyTorch: its layers, its training, and its export as plain arrays."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.utils.fusion import fuse_conv_bn_eval

from lungcad.learning.lungs.chests import Chest
from lungcad.learning.lungs.examples import draw_example
from lungcad.learning.muon import orthogonal
from lungcad.lungs.network import architecture
from lungcad.progress import Progress, unwatched

BATCH = 12
_WIDTHS = {6: 32, 12: 48, 24: 64, 48: 80}
"""The channels at each cell width in mm."""
_WARM_UP_STEPS = 50
_LOSS_SCALE, _MOMENTUM, _DECAY, _KERNEL_RATE = 10, 0.9, 0.1, 3
"""All are our choice. The loss is scaled so that its gradient's length is near 1, where it is clipped.

The weight decay and the kernels' rate are multiples of the learning rate.
"""


class UNet(nn.Module):
    """Takes a batch of `network_input`, and gives the folded log odds."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleDict({"mix6": _block(32, _WIDTHS[6], 1), "answers": nn.Conv2d(_WIDTHS[6], 12, 1)})
        for mm, width in _WIDTHS.items():
            self.layers.update({f"conv{mm}{letter}": _block(width, width, 3) for letter in "abc"[: 2 + (mm > 12)]})
            if finer := _WIDTHS.get(mm // 2):
                self.layers[f"down{mm}"] = _block(finer, width, 2)
                self.layers[f"up{mm // 2}"] = nn.ConvTranspose2d(width, finer, 2, 2)

    def forward(self, channels: torch.Tensor) -> torch.Tensor:
        return architecture(channels.permute(0, 3, 1, 2), lambda name, x: self.layers[name](x)).permute(0, 2, 3, 1)


def _block(channels_in: int, channels_out: int, size: int) -> nn.Module:
    convolution = nn.Conv2d(
        channels_in, channels_out, size, stride=2 if size == 2 else 1, padding=size // 3, bias=False
    )
    return nn.Sequential(convolution, nn.BatchNorm2d(channels_out), nn.ReLU(inplace=True))


def fit(
    network: UNet, chests: Sequence[Chest], steps: int, rates: tuple[float, float], progress: Progress = unwatched
) -> None:
    """Train the network further, while the learning rate goes evenly from the first of `rates` to the second.

    The kernels take Muon's steps (Jordan et al. 2024: momentum, made orthogonal), and the other weights Adam's.
    """
    rng = np.random.default_rng([len(chests), steps])
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    kernels = {p: torch.zeros_like(p) for name, p in network.named_parameters() if name.endswith(".0.weight")}
    adam = torch.optim.AdamW([p for p in network.parameters() if p not in kernels], fused=True)
    for step in range(steps):
        batch = [draw_example(chests, rng) for _ in range(BATCH)]
        channels, answers, weights = (torch.from_numpy(np.stack(part)).float() for part in zip(*batch, strict=True))
        log_odds = network(channels)
        network.zero_grad()
        (_LOSS_SCALE * cross_entropy(log_odds, answers, weights)).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        rate = min((step + 1) / _WARM_UP_STEPS, 1) * float(np.interp(step, (0, steps), rates))
        adam.param_groups[0]["lr"] = rate
        adam.step()
        with torch.no_grad():
            for kernel, momentum in kernels.items():
                assert kernel.grad is not None
                direction = kernel.grad.lerp(momentum.lerp_(kernel.grad, 1 - _MOMENTUM), _MOMENTUM)  # Nesterov's
                kernel.mul_(1 - _DECAY * rate).sub_(orthogonal(direction), alpha=_KERNEL_RATE * rate)
        progress(step + 1, steps)


def export_weights(network: UNet) -> dict[str, np.ndarray]:
    """The weights as `lungcad.lungs.network.predict` reads them, with the normalisation folded in."""
    network.eval()
    tensors = {}
    for name, module in network.layers.items():
        layer = fuse_conv_bn_eval(module[0], module[1]) if isinstance(module, nn.Sequential) else module
        if name.startswith("up"):
            tensors[name], tensors[f"{name}_bias"] = layer.weight.permute(0, 2, 3, 1).flatten(1), layer.bias.repeat(4)
        else:
            tensors[name], tensors[f"{name}_bias"] = layer.weight.permute(2, 3, 1, 0).flatten(0, 2), layer.bias
    return {name: tensor.detach().contiguous().numpy().astype(np.float16) for name, tensor in tensors.items()}
