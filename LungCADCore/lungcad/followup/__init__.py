"""Finding a nodule again on a prior scan: one registration for the pair, then a local match for each nodule."""
