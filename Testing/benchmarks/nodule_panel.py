"""From a click in the nodule module to the drawn result, against three library calls plus the render.

The render is the time that the views spend drawing during that same click.
"""

import os
import statistics
import time

from lungcad import analyze_nodule
from Testing.benchmarks import Timing, Unavailable, seconds
from Testing.data import DATA

ALLOWANCE = "3 library calls and the render"


def run():
    if not DATA.is_dir():
        raise Unavailable("it needs real CT in ../shared/data")
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from Testing.host.driver import Host

    host = Host()
    try:
        yield from _timings(host)
    finally:
        host.app.shut_down()


def _timings(host):
    from Testing.modules.nodule_reader import REAL_CT, REAL_NODULES, Reader

    reader, volume = Reader(host), host.load(REAL_CT)
    host.choose("ctSelector", volume)
    host.press("clickButton")
    clicks = [_click(host, volume, point) for point in sorted(REAL_NODULES)]
    scan = reader.logic.scan
    calls = [seconds(lambda point=point: analyze_nodule(scan, point), 3) for point in sorted(REAL_NODULES)]
    pairs = [(total, 3 * call + render) for (total, render), call in zip(clicks, calls, strict=True)]
    yield Timing("Nodule module: first click to drawn result", pairs[0][0], ALLOWANCE, pairs[0][1], target=1)
    total, allowed = (statistics.mean(column) for column in zip(*pairs[1:], strict=True))
    yield Timing("Nodule module: later clicks to drawn result", total, ALLOWANCE, allowed, target=1)
    yield Timing("Nodule module: go to the next nodule, render included", seconds(lambda: host.key("N"), 4))


def _click(host, volume, point):
    """The time from the mouse button to the painted window, and the part of it that the views took to draw."""
    import slicer

    from LungCADCoreLib.coordinates import to_world

    views = [host.view(name) for name in ("Red", "Yellow", "Green", "1")]
    host.hover(to_world(volume, point))
    host.window.repaint()
    start = time.process_time()
    host.click_lps(volume, point, wait=False)
    slicer.util.getModuleWidget("LungNoduleCAD").panel.update()  # what the click's timer would do next
    render_s = seconds(lambda: [view.widget.repaint() for view in views])
    host.window.repaint()
    return time.process_time() - start, render_s
