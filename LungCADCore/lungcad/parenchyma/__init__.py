"""Labels and densitometry for the lung parenchyma. `analysis.label_parenchyma` is the way in."""
