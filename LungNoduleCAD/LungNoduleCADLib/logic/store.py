"""Where a reading lies in the scene: on a node of its own for each CT, with the steps that can be undone."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from lungcad import records
from lungcad.case import Case, Finding
from lungcad.nodule.request import Method
from LungCADCoreLib.state import CT, VolumeState, remove_node
from LungNoduleCADLib.logic.stamp import Stamp

MODULE = "LungNoduleCAD"
_READING = "Reading"
_FINDING_IDS = "FindingIDs"
_FINDING = "Finding"
_SELECTED = "Selected"
_HIDDEN = "OverlayHidden"
_PRIOR = "Prior"
_DRAWN = "Drawn"
_UNDO_STEPS = 100


@dataclass(frozen=True)
class Reading:
    """A case, and what its results were computed from."""

    case: Case = field(default_factory=Case)
    method: Method = "learned"
    model: str | None = None
    """The name of a shipped score model, or the path of the user's. None is the one that goes with the method."""
    ct_stamp: Stamp | None = None
    prior_stamp: Stamp | None = None

    def with_findings(self, findings: Iterable[Finding]) -> "Reading":
        return replace(self, case=replace(self.case, findings=tuple(findings)))


class Store:
    """One CT's reading: the one that the scene holds, or else `fresh`."""

    def __init__(self, volume: Any, fresh: Reading) -> None:
        self.ct = volume
        self._state = VolumeState(MODULE, volume)
        self.node = self._state.node
        self.done: list[tuple[Reading, Any]] = []
        self.undone: list[tuple[Reading, Any]] = []
        self.reading = Reading()
        if record := self._state.get(_READING):
            stored = (self._state.get(_FINDING + key) for key in self._state.get(_FINDING_IDS, ()))
            reading = records.from_record(Reading, record)
            self.reading = reading.with_findings(records.from_record(Finding, each) for each in stored)
        else:
            self.write(fresh, undoable=False)

    @property
    def prior(self) -> Any:
        """The prior scan's volume, or None."""
        return self.node.GetNodeReference(_PRIOR)

    @prior.setter
    def prior(self, volume: Any) -> None:
        self.node.SetNodeReferenceID(_PRIOR, volume.GetID() if volume and volume.GetScene() else None)

    @property
    def selected_id(self) -> str:
        return self._state.get(_SELECTED, "")

    @selected_id.setter
    def selected_id(self, finding_id: str) -> None:
        self._state.set(_SELECTED, finding_id)

    @property
    def overlay_hidden(self) -> bool:
        return self._state.get(_HIDDEN, False)

    @overlay_hidden.setter
    def overlay_hidden(self, hidden: bool) -> None:
        self._state.set(_HIDDEN, hidden)

    def write(self, reading: Reading, *, undoable: bool = True) -> None:
        if undoable:
            self.done = [*self.done[1 - _UNDO_STEPS :], (self.reading, self.prior)]
            self.undone = []
        # Each finding is a record of its own, so that a click costs no more in a long case.
        stored = {finding.id: finding for finding in self.reading.case.findings}
        for finding in reading.case.findings:
            if stored.pop(finding.id, None) is not finding:
                self._state.set(_FINDING + finding.id, records.to_record(finding))
        for gone in stored:
            self._state.set(_FINDING + gone, None)
        self._state.set(_FINDING_IDS, [finding.id for finding in reading.case.findings])
        self._state.set(_READING, records.to_record(reading.with_findings(())))
        self.reading = reading

    def undo(self) -> None:
        self._step(self.done, self.undone)

    def redo(self) -> None:
        self._step(self.undone, self.done)

    def _step(self, source: list[tuple[Reading, Any]], target: list[tuple[Reading, Any]]) -> None:
        if source:
            target.append((self.reading, self.prior))
            reading, self.prior = source.pop()
            self.write(reading, undoable=False)

    def drawn(self, role: str) -> Any:
        """The node that shows this part of the reading, or None."""
        return self.node.GetNodeReference(_DRAWN + role)

    def set_drawn(self, role: str, node: Any) -> None:
        self.node.SetNodeReferenceID(_DRAWN + role, node.GetID())


def reading_nodes() -> list[Any]:
    """The scene's readings, one for each CT that has been chosen."""
    return VolumeState.nodes(MODULE)


def drawn_nodes(reading_node: Any) -> dict[str, Any]:
    """The nodes that show a reading, by role."""
    roles = (reading_node.GetNthNodeReferenceRole(n) for n in range(reading_node.GetNumberOfNodeReferenceRoles()))
    nodes = {role.removeprefix(_DRAWN): reading_node.GetNodeReference(role) for role in roles if _DRAWN in role}
    return {role: node for role, node in nodes.items() if node}


def remove_drawn(reading_node: Any) -> None:
    """Remove the nodes that show a reading. The colours go last, as a legend cannot do without them."""
    for node in sorted(drawn_nodes(reading_node).values(), key=lambda node: node.IsA("vtkMRMLColorNode")):
        remove_node(node)


def remove_orphans() -> None:
    """Remove the readings whose CT has been deleted, with all that shows them."""
    for node in reading_nodes():
        if node.GetNodeReference(CT) is None:
            remove_drawn(node)
            remove_node(node)
