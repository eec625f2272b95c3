"""A zero-padded 3x3x3 convolution of a cube with an even side, as matrix products.

Along z and y it uses Winograd's minimal filtering F(2, 3), which gets two outputs from four products where the plain
sum takes six. Along x, neighbours become columns.
"""

import numpy as np

_TAPS = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], np.float32)
"""Turns a kernel's three taps into the four factors that multiply the terms of `_spread`."""


def prepare_kernel(kernel: np.ndarray) -> np.ndarray:
    """What `convolve` takes, from a kernel whose values run over z, y, x, channels in, and channels out."""
    taps = kernel.reshape(3, 3, -1, kernel.shape[-1])
    return np.ascontiguousarray(np.einsum("az,by,zyio->abio", _TAPS, _TAPS, taps), np.float32)


def convolve(cube: np.ndarray, prepared: np.ndarray) -> np.ndarray:
    """Convolve (z, y, x, channels)."""
    side, half, channels, outputs = len(cube), len(cube) // 2, cube.shape[-1], prepared.shape[-1]
    padded = np.zeros((side + 2, side + 2, side + 2, channels), np.float32)
    padded[1:-1, 1:-1, 1:-1] = cube
    along_z = np.empty((4, half, side, side, outputs), np.float32)
    products = np.empty((4, half, half, side, outputs), np.float32)
    for planes, kernels, sums in zip(_spread(padded), prepared, along_z, strict=True):
        terms = _spread(planes.swapaxes(0, 1))
        # A voxel's channels and those of the next two along x lie side by side in memory. With one product for each
        # x, nothing is copied, and each product is too small for BLAS to start threads.
        term, _, line, voxel, value = terms.strides
        columns = np.ndarray((4, side, half**2, 3 * channels), np.float32, terms, strides=(term, voxel, line, value))
        np.matmul(columns, kernels[:, None], out=products.reshape(4, half**2, side, outputs).swapaxes(1, 2))
        _gather(products, sums.swapaxes(0, 1))
    return _gather(along_z, np.empty((side, side, side, outputs), np.float32))


def _spread(values: np.ndarray) -> np.ndarray:
    """The four terms that F(2, 3) forms from every four neighbours along the first axis, in steps of two."""
    a, b, c, d = values[:-2:2], values[1:-1:2], values[2::2], values[3::2]
    terms = np.empty((4, *a.shape), np.float32)
    np.subtract(a, c, out=terms[0])
    np.add(b, c, out=terms[1])
    np.subtract(c, b, out=terms[2])
    np.subtract(b, d, out=terms[3])
    return terms


def _gather(products: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Fill `outputs` with the two that F(2, 3) forms from its four products, interleaved along the first axis.

    The products are overwritten.
    """
    a, b, c, d = products
    np.add(np.add(a, b, out=a), c, out=outputs[::2])
    np.subtract(np.subtract(b, c, out=b), d, out=outputs[1::2])
    return outputs
