"""Training of the boundary network, which outlines nodules. It needs PyTorch: `pip install ".[outline-training]"`.

The network looks at a *view*: a cube of 32 voxels a side, whose voxel size suits the nodule. It answers which voxels
lie inside the nodule, and gives its *presence*: the probability that the view holds a nodule at all. Training views are
cut from *slabs* (images that end at a nodule's first and last slice), from *volumes* (small 3D images with lung all
round the nodule) and from whole *chests*. A *decoy* is a place that looks like a nodule and is none.

Start reading at `schedule.train_networks`. `sources` loads the data, `examples` cuts views from it, and `fitting`
learns from them.

A name that ends in `_pos` is a position in millimetres along an array's axes (z, y, x), from its first voxel. Every
share, range and threshold in this package is our own choice unless its comment names a source. The ranges are meant to
cover clinical scans and the ways in which readers click.
"""
