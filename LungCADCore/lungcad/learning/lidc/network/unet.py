"""The boundary network in PyTorch, and its export as plain arrays."""

import copy

import numpy as np
import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from lungcad.nodule.outline.network import CHANNELS, VIEW, decode, encode, probe_input, unfold

FINE, MIDDLE, COARSE, LAST = 32, 48, 96, 16
"""The channels at 16, 8 and 4 cells a side, and in the last hidden layer. A cell holds 2 x 2 x 2 voxels at first."""


def _block(channels_in: int, channels_out: int, size: int) -> nn.Module:
    """A convolution, batch normalisation and ReLU. Size 3 keeps the resolution, and size 2 halves it."""
    convolution = nn.Conv3d(channels_in, channels_out, size, stride=4 - size, padding=size - 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm3d(channels_out), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Takes a batch of `network_input`, and gives the folded inside logits and the presence logit."""

    def __init__(self) -> None:
        super().__init__()
        widths = [(CHANNELS, FINE), *[(MIDDLE, MIDDLE)] * 2, *[(COARSE, COARSE)] * 2]
        widths += [(MIDDLE, MIDDLE), (FINE, LAST)]
        self.layers = nn.ModuleDict({f"conv{i}": _block(*width, 3) for i, width in enumerate(widths)})
        self.layers["down0"] = _block(FINE, MIDDLE, 2)
        self.layers["down1"] = _block(MIDDLE, COARSE, 2)
        self.layers["up0"] = nn.ConvTranspose3d(COARSE, MIDDLE, 2, 2)
        self.layers["up1"] = nn.ConvTranspose3d(MIDDLE, FINE, 2, 2)
        # Each output cell has 8 channels: the log odds of its 2 x 2 x 2 voxels.
        self.layers["direct"] = nn.Conv3d(FINE, 8, 1)
        self.layers["inside"] = nn.Conv3d(LAST, 8, 1)
        self.presence = nn.Linear(COARSE, 1)
        # Start by calling 5% of a view inside (log odds of -3), since most of it lies outside the nodule.
        nn.init.constant_(self.layers["inside"].bias, -3.0)

    def forward(self, channels: torch.Tensor, outlined: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Only the first `outlined` views get inside logits: the others hold no nodule."""

        def layer(name: str, x: torch.Tensor) -> torch.Tensor:
            return self.layers[name](x)

        fine, middle, coarse = encode(channels.permute(0, 4, 1, 2, 3), layer)
        # Taking the first views with the channels last keeps the gradient in that memory layout, which is much faster.
        inside = decode(*(x.movedim(1, -1)[:outlined].movedim(-1, 1) for x in (fine, middle, coarse)), layer)  # type: ignore[call-arg]
        # The presence is read from the mean of the eight coarse cells around the view's centre.
        return inside.permute(0, 2, 3, 4, 1), self.presence(coarse[:, :, 1:3, 1:3, 1:3].mean(dim=(2, 3, 4)))[:, 0]


def export_weights(network: UNet) -> dict[str, np.ndarray]:
    """The weights as `lungcad.nodule.outline.network.predict` reads them, with the normalisation folded in."""
    network.eval()
    tensors = {"presence": network.presence.weight.T, "presence_bias": network.presence.bias}
    for name, module in network.layers.items():
        layer = fuse_conv_bn_eval(module[0], module[1]) if isinstance(module, nn.Sequential) else module
        if name.startswith("up"):
            kernel, bias = layer.weight.permute(0, 2, 3, 4, 1).flatten(1), layer.bias.repeat(8)
        else:
            kernel, bias = layer.weight.permute(2, 3, 4, 1, 0), layer.bias
            kernel = kernel.flatten(1, 3) if name.startswith("conv") else kernel.flatten(0, 3)
        tensors[name], tensors[f"{name}_bias"] = kernel, bias
    return {name: tensor.detach().cpu().contiguous().numpy().astype(np.float16) for name, tensor in tensors.items()}


def probe(network: UNet) -> dict[str, list[float] | float]:
    """The network's answer to `probe_input`: its central row of log odds, and the presence."""
    with torch.no_grad():
        inside, presence = copy.deepcopy(network).cpu().eval()(torch.from_numpy(probe_input()[None]), 1)
    return {"log_odds": unfold(inside[0].numpy())[VIEW // 2, VIEW // 2, :, 0].tolist(), "presence": float(presence)}
