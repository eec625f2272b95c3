"""The shipped model of the fissures: learning it, and measuring it.

The model has two parts. `fitting` learns where fissures usually lie, from the atlas subjects. `voting` trains the
network that recognises a fissure in CT. `recipe.rebuild` runs both, and measures the result on real scans and on the
simulated chests of `drawn`.

Every number in this package is our own choice unless its comment names a source.
"""
