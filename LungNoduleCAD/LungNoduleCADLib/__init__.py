"""The nodule module. Imports point one way: `panel` (Qt), `display` (MRML nodes), `logic` (the case), `lungcad`."""
