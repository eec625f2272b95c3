"""Where the real CT lies. It is not part of the project."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("LUNGCAD_DATA", ROOT.parent / "shared" / "data"))

real_ct = pytest.mark.skipif(not DATA.is_dir(), reason="needs real CT in ../shared/data, or where LUNGCAD_DATA points")
