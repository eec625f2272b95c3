"""Feature selection, resampling, ROC analysis and training. Analyses never import this package."""
