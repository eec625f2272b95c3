"""The shipped nodule models and their accuracy, from the LIDC-IDRI nodules: `python -m lungcad.learning.lidc`."""
