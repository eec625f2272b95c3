"""The regions that a user has marked for teaching. They keep their pixels, so the scans need not stay at hand."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.learning.parenchyma.cutting import WindowCutter
from lungcad.models.format import read_model, write_model
from lungcad.parenchyma.features import FeatureSettings
from lungcad.parenchyma.legend import make_legend
from lungcad.parenchyma.slices import Slicing
from lungcad.scan import Scan

KIND = "parenchyma teaching-set"


@dataclass(frozen=True, eq=False)
class MarkedRegion:
    """All that was marked as one class on one scan."""

    patient: str = field(repr=False)
    """The `scan_key` again, until somebody says whose scan it is."""
    scan_key: str
    class_name: str
    windows: np.ndarray = field(repr=False)
    """Harmonised HU (window, row, column), centred on marked pixels."""

    @property
    def has_patient(self) -> bool:
        return self.patient != self.scan_key


@dataclass(frozen=True, eq=False)
class TeachingSet:
    """Marked regions over any number of scans. Every change gives a new set."""

    regions: tuple[MarkedRegion, ...] = ()

    def counts(self) -> dict[str, tuple[int, int]]:
        """The number of patients and of windows for each class."""
        names = dict.fromkeys(region.class_name for region in self.regions)
        members = {name: [region for region in self.regions if region.class_name == name] for name in names}
        return {n: (len({r.patient for r in rs}), sum(len(r.windows) for r in rs)) for n, rs in members.items()}

    def patients(self) -> list[str]:
        """The patients that the set knows, to offer when asking whose a scan is."""
        return list(dict.fromkeys(region.patient for region in self.regions if region.has_patient))

    def unnamed_scans(self) -> dict[str, tuple[str, ...]]:
        """The classes marked on each scan whose patient is unknown, by `scan_key`. Ask the user whose they are."""
        unnamed = [region for region in self.regions if not region.has_patient]
        return {r.scan_key: tuple(o.class_name for o in unnamed if o.scan_key == r.scan_key) for r in unnamed}

    def with_patient(self, key: str, patient: str) -> "TeachingSet":
        """The set in which the scan that has this `scan_key` is this patient's."""
        if not patient.strip():
            raise InputError("Give the patient a name or number. Any will do, if each patient has their own.")
        return TeachingSet(tuple(replace(r, patient=patient.strip()) if r.scan_key == key else r for r in self.regions))

    def with_scan(
        self, scan: Scan, marks: Mapping[str, np.ndarray], patient: str | None = None, lungs: sitk.Image | None = None
    ) -> "TeachingSet":
        """Add a scan's marks in place of its earlier ones.

        Parameters
        ----------
        scan
            CT in HU, in any orientation.
        marks
            For each class name, a boolean array shaped like `scan.array`.
        patient
            By default the one that the set already has for this scan, and then DICOM's patient ID. A scan with none of
            these is learnt from, but is kept out of cross-validation: see `needs_patient`.
        lungs
            The user's own mask of the lungs.

        Returns
        -------
        A new set.

        Raises
        ------
        InputError
            If nothing is marked in the lungs, or the class names cannot make a legend.
        """
        cutter, key = WindowCutter(scan, lungs), scan_key(scan)
        earlier = next((r.patient for r in self.regions if r.scan_key == key and r.has_patient), None)
        patient = (patient or "").strip() or earlier or scan.info.patient_id or key
        added = [
            MarkedRegion(patient, key, name.strip(), cutter.cut(cutter.spread_over(mask, name), FeatureSettings.window))
            for name, mask in marks.items()
            if mask.any()
        ]
        if not added:
            raise InputError("Nothing is marked on this scan.")
        grown = TeachingSet((*self.without_scan(key).regions, *added))
        make_legend(list(grown.counts()), {})
        return grown

    def without_scan(self, key: str) -> "TeachingSet":
        """The set without the marks of the scan that has this `scan_key`."""
        return TeachingSet(tuple(region for region in self.regions if region.scan_key != key))

    def save(self, path: Path | str) -> None:
        """Write the set.

        Parameters
        ----------
        path
            An `.npz` file. It holds patient IDs and small pieces of the scans.

        Raises
        ------
        OSError
            If the file cannot be written. An earlier file of that name is then unchanged.
        """
        header = {"regions": [(region.patient, region.scan_key, region.class_name) for region in self.regions]}
        write_model(Path(path), KIND, header, {f"windows{i}": region.windows for i, region in enumerate(self.regions)})

    @classmethod
    def load(cls, path: Path | str) -> "TeachingSet":
        """Read a set.

        Parameters
        ----------
        path
            A file that `save` wrote, in this release or an earlier one.

        Returns
        -------
        The set.

        Raises
        ------
        InputError
            If the file is damaged, holds something else, or comes from a newer release.
        """
        file, size = read_model(Path(path), KIND), FeatureSettings.window
        try:
            regions = [
                MarkedRegion(str(patient), str(key), str(name), file.arrays[f"windows{i}"].reshape(-1, size, size))
                for i, (patient, key, name) in enumerate(file.header["regions"])
            ]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{Path(path).name} is a damaged set of marked regions ({error}).") from error
        return cls(tuple(regions))


def needs_patient(scan: Scan) -> bool:
    """Whether only the user can say whose scan this is. It might be another scan of a patient already in the set."""
    return not scan.info.patient_id


def scan_key(scan: Scan) -> str:
    """What tells one scan from another, in whatever form it is loaded: a digest of its middle slice."""
    images = Slicing(scan).view(scan.array)
    return hashlib.sha256(np.ascontiguousarray(images[len(images) // 2], np.float32).tobytes()).hexdigest()[:16]
