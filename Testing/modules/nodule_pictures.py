"""Retake the nodule module's screenshot and its tutorial's pictures: `python -m Testing.modules.nodule_pictures`."""

from Testing.data import ROOT
from Testing.host.driver import Host
from Testing.modules.nodule_reader import REAL_CT, REAL_NODULES, Reader
from Testing.synthetic_prior import Breath, with_balls

PICTURES = ROOT / "docs" / "images"


def take(host):
    reader = Reader(host, host.load(REAL_CT))
    reader.click(*REAL_NODULES)
    reader.unfold("categorise")
    reader.pick("context", "Screening")
    for row, lobe in enumerate(("Left lower", "Left upper", "Right upper", "Left lower")):
        reader.click_cell(row)
        reader.pick("lobe", lobe)
    reader.click_cell(0)
    reader.pick("family_history", "No")
    host.screenshot(PICTURES / "nodule-categorise.png", host.find("categoriseSection"))

    reader.fold("categorise")
    reader.unfold("why")
    host.key("Z")
    host.view("Green").sliceLogic().FitSliceToBackground()
    reader.click_cell(0)
    host.screenshot(ROOT / "Resources" / "Screenshots" / "LungNoduleCAD.png")

    reader.fold("why")
    reader.unfold("correct")
    host.set_theme(dark=True)
    reader.click_cell(2)
    host.key("Z")
    host.screenshot(PICTURES / "nodule-correct.png")

    reader.fold("correct")
    reader.unfold("compare")
    host.set_theme(dark=False)
    earlier = with_balls(reader.logic.scan, [(reader.finding.center, 16.5, -860), (reader.finding.center, 9, 20)])
    breath = Breath(apex_mm=-60, base_mm=-300, center=(0, 20, -180), rise_mm=12)
    host.choose("priorSelector", host.add_scan(breath.apply(earlier, noise_hu=5), "Simulated prior"))
    reader.type("priorDate", "1999-04-01")
    host.screenshot(PICTURES / "nodule-compare.png")


if __name__ == "__main__":
    running = Host()
    try:
        take(running)
    finally:
        running.app.shut_down()
