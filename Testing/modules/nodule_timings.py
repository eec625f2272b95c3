"""The clicks of the benchmark `nodule_panel`, which runs this file in desktop Slicer. The tests do not collect it."""

import json
import os
import time
from functools import partial
from pathlib import Path

import numpy as np
import slicer

from lungcad import analyze_nodule
from LungCADCoreLib.coordinates import to_world
from Testing.events import send_click
from Testing.modules.nodule_reader import REAL_CT, REAL_NODULES, Reader

ROUNDS = 3
_REST_S = 0.05
"""Three times as long as a view may put off its drawing, at 60 frames a second."""


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def come_to_rest(host):
    for _ in range(2):
        host.settle()
        time.sleep(_REST_S)
    host.settle()


def click(host, pixel):
    send_click(host.view().widget, pixel)
    come_to_rest(host)


def mean_seconds(reader):
    """Of a click in the module and in the library. Each round starts with an empty case."""
    host, logic, times = reader.host, reader.logic, []
    for _ in range(ROUNDS):
        logic.change_case(findings=())
        reader.panel.update()
        for point in REAL_NODULES:
            pixel = host.hover(to_world(logic.ct, point))
            come_to_rest(host)
            module_s = cpu_seconds(partial(click, host, pixel))
            times.append((module_s, cpu_seconds(partial(analyze_nodule, logic.scan, logic.selected.seed))))
        assert len(logic.case.findings) == len(REAL_NODULES)
    return np.median(np.reshape(times, (ROUNDS, -1, 2)), axis=0).mean(axis=0).tolist()


def test_time_the_clicks(host):
    reader = Reader(host, host.load(REAL_CT))
    reader.press("clickButton")
    slicer.app.resumeRender()
    try:
        timings = {"A click in desktop Slicer": mean_seconds(reader)}
    finally:
        slicer.app.pauseRender()
    timings["The same, with only the panel drawn"] = mean_seconds(reader)
    Path(os.environ["LUNGCAD_TIMINGS"]).write_text(json.dumps(timings), encoding="utf-8")
