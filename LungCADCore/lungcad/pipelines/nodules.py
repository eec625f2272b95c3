"""The nodule analysis of one scan: outlines, lobes, and the comparison with earlier scans."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from lungcad.case import Case, Context, Finding, Lobe, LungRadsCategory, OtherPatientError, Patient, add_prior
from lungcad.case.proposals import with_unconfirmed
from lungcad.case.reading import adopt_outline, compare_case, locate, outline_finding, propose, read_case
from lungcad.errors import InputError
from lungcad.followup.registration import register
from lungcad.guidelines.inputs import LOBE_WORDS
from lungcad.lungs.analysis import find_anatomy
from lungcad.lungs.anatomy import Anatomy
from lungcad.nodule.request import Box, Line, Method
from lungcad.nodule.result import NoduleType
from lungcad.nodule.score.model import ScoreModel, load_score_model
from lungcad.nodule.search import find_nodules, search_notices
from lungcad.pipelines.blame import about
from lungcad.pipelines.inputs import MaskFile, ScanFile, imported_lobes, read_lungs
from lungcad.pipelines.outlines import Piece, pieces_of
from lungcad.progress import Stages, quietly
from lungcad.scan import Point, Scan
from lungcad.tables.table import YES_NO

ANSWER_WORDS: dict[str, Mapping[str, Any]] = {
    "lobe": LOBE_WORDS,
    "spiculated": YES_NO,
    "prior_category": {category.casefold(): category for category in get_args(LungRadsCategory)},
    "confirmed_new": YES_NO,
    "confirmed_type": {kind: kind for kind in get_args(NoduleType)} | {"ground-glass": "ground glass"},
    "confirmed_outline": YES_NO,
}
"""For each field of `Answers` in turn: its option or column, and the meaning of each word in lower case."""


@dataclass(frozen=True)
class Answers:
    """What the user says of a nodule. Each field is that of `Finding`, and None leaves it open or automatic."""

    lobe: Lobe | None = None
    spiculated_override: bool | None = None
    prior_category: LungRadsCategory | None = None
    confirmed_new: bool | None = None
    type_override: NoduleType | None = None
    confirmed_outline: bool | None = None

    def given_to(self, finding: Finding) -> Finding:
        return replace(finding, **{name: value for name, value in vars(self).items() if value is not None})


@dataclass(frozen=True)
class Mark:
    """How the user shows a nodule: by a point, a box or line, or a mask. A mask alone stands for every nodule in it."""

    point: Point | None = None
    hint: Box | Line | None = None
    mask: MaskFile | None = None
    name: str | None = None
    answers: Answers = field(default_factory=Answers)


@dataclass(frozen=True)
class NoduleRequest:
    """The inputs of `lungcad nodule`."""

    scan: ScanFile
    marks: tuple[Mark, ...] = ()
    context: Context | None = None
    patient: Patient = field(default_factory=Patient)
    priors: tuple[ScanFile, ...] = ()
    same_patient: bool = False
    """Accept priors with another patient ID."""
    lobes: MaskFile | None = None
    method: Method = "learned"
    model: str | None = None
    anatomy: bool = True
    """Whether to find the lobes where none are given."""
    find: bool = False
    """Whether to search the scan for more nodules, which are then marked as unconfirmed."""
    impression: str = ""


@dataclass(frozen=True)
class NoduleRun:
    scan: Scan
    case: Case
    priors: dict[str, Scan]
    """By their ids in the case, for the report's pictures."""
    marks: dict[str, int]
    """By a finding's id, the number of the mark that it comes from."""
    notes: tuple[str, ...]
    """Why lobes are missing or in doubt, and what limits the search."""
    not_searched: str | None
    """Why a search that was asked for could not be made."""


def run_nodules(
    request: NoduleRequest, stages: Stages = quietly, review: Callable[[Case], Case] = lambda case: case
) -> NoduleRun:
    """Outline, locate and compare the nodules of a scan. One that gets no outline stays, with its `failure`.

    `review` may amend or refuse the marked nodules, before the long steps.
    """
    model = None if request.model is None else load_score_model(request.model)
    scan = request.scan.read()
    case = read_case(scan, [], context=request.context, patient=request.patient)
    case = replace(case, impression=request.impression)
    if request.scan.study_date:
        case = replace(case, scan=replace(case.scan, study_date=request.scan.study_date))
    # The priors come first, since a new one withdraws the call that a nodule is new.
    case, priors = _with_priors(case, request)
    marks: dict[str, int] = {}
    for number, mark in enumerate(request.marks):
        case = _with_mark(scan, case, mark, request.method, model)
        marks = dict.fromkeys((finding.id for finding in case.findings), number) | marks
    case = review(case)
    anatomy, notes = _anatomy(scan, request, stages)
    not_searched = None
    if request.find:
        try:
            notes += tuple(search_notices(scan))
            with stages("Searching for nodules") as progress:
                candidates = find_nodules(scan, lungs=anatomy, progress=progress)
        except InputError as error:
            if not case.findings:
                raise
            not_searched = str(error)
        else:
            case = propose(scan, case, candidates, method=request.method, model=model, anatomy=anatomy)
    case = locate(case, anatomy)
    for prior_id, prior in priors.items() if case.findings or case.proposals else ():
        with about("--prior"), stages("Aligning a prior scan") as progress:
            registration = register(scan, prior, progress)
        case = compare_case(case, prior_id, registration, method=request.method, model=model)
    return NoduleRun(scan, with_unconfirmed(case), priors, marks, notes, not_searched)


def _with_mark(scan: Scan, case: Case, mark: Mark, method: Method, model: ScoreModel | None) -> Case:
    def finding_at(point: Point, name: str | None) -> Finding:
        finding = case.new_finding(point)
        return mark.answers.given_to(replace(finding, name=name or finding.name, box=mark.hint))

    if mark.mask is not None:
        with about("--mask"):
            pieces = pieces_of(mark.mask, scan, mark.point)
        for place, piece in enumerate(pieces, 1):
            name = f"{mark.name} ({place})" if mark.name and len(pieces) > 1 else mark.name or piece.title
            case = case.with_finding(_adopted(scan, case, finding_at(piece.center, name), piece, model))
    elif point := mark.point or (mark.hint and mark.hint.middle):
        finding = outline_finding(scan, finding_at(point, mark.name), case.patient, method=method, model=model)
        case = case.with_finding(finding)
    return case


def _with_priors(case: Case, request: NoduleRequest) -> tuple[Case, dict[str, Scan]]:
    priors = {}
    with about("--prior"):
        for file in request.priors:
            prior = file.read()
            try:
                case, prior_id = add_prior(case, prior, study_date=file.study_date, same_patient=request.same_patient)
            except OtherPatientError as error:
                raise InputError(f"{error} If they are of one patient, say so with --same-patient.") from error
            priors[prior_id] = prior
    return case, priors


def _anatomy(scan: Scan, request: NoduleRequest, stages: Stages) -> tuple[Anatomy | None, tuple[str, ...]]:
    """The scan's anatomy and its notes. A scan whose anatomy cannot be found, such as a crop, keeps its nodules."""
    if (lobes := read_lungs(request.lobes, scan, "--lobes")) is not None:
        with about("--lobes"):
            return imported_lobes(scan, lobes), ()
    if not request.anatomy:
        return None, ()
    try:
        with stages("Finding the lobes") as progress:
            anatomy = find_anatomy(scan, progress=progress)
    except InputError as error:
        return None, (f"There are no automatic lobes. {error}",)
    return anatomy, anatomy.notices


def _adopted(scan: Scan, case: Case, finding: Finding, piece: Piece, model: ScoreModel | None) -> Finding:
    """One outline that is no nodule must not cost the others their results."""
    try:
        return adopt_outline(scan, finding, piece.mask, case.patient, model=model)
    except InputError as error:
        return replace(finding, failure=str(error), imported=True)
