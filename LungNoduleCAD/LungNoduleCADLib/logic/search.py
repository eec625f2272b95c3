"""Searching the CT for nodules, and the reader's verdict on each proposal."""

from collections.abc import Callable
from typing import NamedTuple

from lungcad.case import Finding
from lungcad.case.proposals import accept_proposal, ranked_proposals, reject_proposal, with_proposals
from lungcad.case.reading import propose
from lungcad.nodule.search import find_nodules, search_notices
from LungCADCoreLib.anatomy import anatomy_task, with_lungs
from LungCADCoreLib.jobs import Worker
from LungNoduleCADLib.logic.nodules import NoduleLogic
from LungNoduleCADLib.logic.store import Reading


class Found(NamedTuple):
    reading: Reading
    """As it was when the search began."""
    proposals: tuple[Finding, ...]


def search_task(logic: NoduleLogic) -> Callable[[Worker], Found]:
    """The work of the search. It may run on any thread; `take_found` its result. An unsuitable scan raises at once."""
    scan, reading, model, anatomy = logic.scan, logic.reading, logic.model, anatomy_task(logic.ct)
    lungs = with_lungs(logic.ct)  # the search need not wait for the lobes
    search_notices(scan)

    def work(worker: Worker) -> Found:
        known, progress = lungs or anatomy(worker), worker.progress
        candidates = find_nodules(scan, lungs=known, progress=progress)
        case = propose(
            scan, reading.case, candidates, method=reading.method, model=model, progress=progress, anatomy=known
        )
        return Found(reading, case.proposals)

    return work


def take_found(logic: NoduleLogic, found: Found) -> None:
    """Add the proposals, but for those that the reader has marked meanwhile, and select the best."""
    if found.reading.ct_stamp is logic.reading.ct_stamp:
        logic.write(with_proposals(logic.case, found.proposals))
        for best in ranked_proposals(logic.case)[:1]:
            logic.select(best.id)


def judge(logic: NoduleLogic, *, accept: bool) -> None:
    """Accept or reject the selected proposal, and select the next. With a nodule selected it does nothing."""
    if (proposal := logic.selected) is None or proposal.confirmed:
        return
    ids = [each.id for each in ranked_proposals(logic.case)]
    place = ids.index(proposal.id)
    following = ids[place + 1 :] + ids[:place]
    if accept:
        case, finding_id = accept_proposal(logic.case, proposal.id)
        following.append(finding_id)
    else:
        case = reject_proposal(logic.case, proposal.id)
    logic.write(case)
    logic.select(next((each for each in following if each in logic.finding_ids), ""))
