"""How often the views are drawn, which is most of a click's time without a graphics card."""

from collections import Counter

import pytest
import slicer

from LungCADCoreLib.coordinates import to_world
from Testing.events import send_click
from Testing.modules.nodule_reader import SOLID, Reader, phantom
from Testing.modules.nodule_timings import come_to_rest

VIEWS = ("Red", "Yellow", "Green", "1")


@pytest.mark.desktop
def test_a_click_draws_each_view_once_and_an_idle_refresh_draws_none(host):
    reader, drawn = Reader(host, host.add_scan(phantom().scan)), Counter()
    reader.press("clickButton")
    windows = {name: host.renderer(name).GetRenderWindow() for name in VIEWS}
    tags = {name: windows[name].AddObserver("EndEvent", lambda *_, name=name: drawn.update([name])) for name in VIEWS}
    slicer.app.resumeRender()
    try:
        pixel = host.hover(to_world(reader.logic.ct, SOLID))
        come_to_rest(host)
        drawn.clear()
        send_click(host.view().widget, pixel)
        reader.panel.update()  # what the click's timer does next
        come_to_rest(host)
        reader.panel.update()
        come_to_rest(host)
    finally:
        slicer.app.pauseRender()
        for name, tag in tags.items():
            windows[name].RemoveObserver(tag)
    assert reader.finding.nodule and drawn == dict.fromkeys(VIEWS, 1)
