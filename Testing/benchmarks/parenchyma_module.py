"""HRCTParenchyma in the host: starting, opening, painting beside the library, and the display controls.

Times are wall times and include drawing, which is slow without a graphics card.
"""

import os
import time
from collections.abc import Iterator
from itertools import cycle

from Testing.benchmarks import Timing, seconds

ALL_CORES = True
_SLICES = 304


def run() -> Iterator[Timing]:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from Testing.host.driver import MODULE_FOLDERS, Host

    def wall(work, repeat=1):
        return seconds(work, repeat, time.perf_counter)

    host = Host([])
    yield Timing(
        "Load the three modules when Slicer starts", wall(lambda: host.app.moduleManager().load(MODULE_FOLDERS))
    )
    host.window.list_modules()
    yield Timing("Open HRCTParenchyma for the first time", wall(lambda: host.open("HRCTParenchyma")))

    from lungcad import label_parenchyma
    from lungcad.phantom import chest_phantom

    scan = chest_phantom(slice_mm=210 / _SLICES).scan
    logic = host.open("HRCTParenchyma").logic
    host.choose("ctSelector", host.add_scan(scan))
    size = " x ".join(map(str, scan.grid.shape[::-1]))

    def first_slice():
        host.press("paintButton", wait=False)
        while not (logic.overlay.shown and host.find("progressBar").value > 0) and not host.message:
            host.app.processEvents()

    first_s = wall(first_slice)
    painted_s = first_s + wall(host.settle)
    if host.message:
        raise RuntimeError(host.message)
    yield Timing(f"Paint the {size} phantom in the module: the slice in view", first_s)
    yield Timing("The same, every slice", painted_s, "the library alone", wall(lambda: label_parenchyma(scan)))

    for title, name, values in (("opacity", "opacitySlider", (30, 40)), ("confidence", "confidenceSlider", (60, 70))):

        def slide(name=name, values=cycle(values)):  # noqa: B008
            host.find(name).value = next(values)
            host.view().pixels()

        yield Timing(f"Move the {title} slider and redraw", wall(slide, 9))
    host.app.shut_down()
