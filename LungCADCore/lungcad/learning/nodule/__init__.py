"""The experiments of the nodule paper."""
