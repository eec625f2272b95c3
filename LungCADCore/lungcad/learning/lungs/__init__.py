"""Training and measuring the shipped lung mask.

Start at `training.train`. `cutting` takes a plane from a labelled chest, `organs`, `disease` and `scanner` alter it,
and `examples` turns it into the network's input and answers. `accuracy` measures the result on the `trials`.
"""
