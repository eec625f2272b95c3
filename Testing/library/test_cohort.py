"""Cohorts: the table, bad scans, running again, and processes that die."""

import json
import os
import socket
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest
import SimpleITK as sitk
from PIL import Image

import lungcad
from lungcad.cohort import Settings, run_cohort
from lungcad.cohort.names import folder_names
from lungcad.cohort.table import read_cohort
from lungcad.models.format import SHIPPED, read_model, write_model
from lungcad.nodule.score.model import KIND
from lungcad.phantom import chest_phantom
from lungcad.phantom.nodules import NODULES
from Testing.cohorts import PART_SOLID, SOLID, cohort, exit_status, finished, many, table, without_workers
from Testing.faulty_work import run_or_die
from Testing.local_cluster import dask_cluster, kill
from Testing.synthetic_dicom import write_series


@pytest.fixture(scope="module")
def slab():
    return chest_phantom(pixel_mm=1.0, slice_mm=2.0, s_range_mm=(-36, -6)).scan


@pytest.fixture
def study(slab, tmp_path):
    sitk.WriteImage(slab.image, tmp_path / "a.nrrd")
    return tmp_path


@pytest.fixture
def in_process(monkeypatch):
    without_workers(monkeypatch)


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_nodule_rows_equal_the_librarys_and_bad_scans_become_rows(study, slab, in_process, capsys):
    (study / "cut.nrrd").write_bytes((study / "a.nrrd").read_bytes()[:5000])
    path = cohort(
        study,
        "id,scan,L,P,S,nodule,lobe,age",
        f"007,a.nrrd,{SOLID},=1+1,RLL,61",
        f"cut,cut.nrrd,{SOLID}",
        f"007,a.nrrd,{PART_SOLID}",
        f"gone,gone.nrrd,{SOLID}",
        "outside,a.nrrd,0,0,900",
        "wall,a.nrrd,0,100,-20",
        "unmarked,a.nrrd",
    )
    assert exit_status(path, "--out", study / "out", "--context", "screening") == 1
    rows = table(study / "out")
    assert [row["status"] for row in rows] == ["ok", "ok", "failed", "failed", "failed", "no outline", "failed"]
    assert all(row["reason"] for row in rows[2:])
    assert "outside the scan" in capsys.readouterr().err
    first = rows[0]
    assert (first["id"], first["name"], first["location"], first["category"]) == (
        "007",
        "'=1+1",
        "right lower lobe",
        "4A",
    )
    assert float(first["volume_mm3"]) == pytest.approx(lungcad.analyze_nodule(slab, NODULES[0].center).volume_mm3)
    assert json.loads((study / "out/007/nodules.json").read_text())["patient"]["age_years"] == 61
    assert np.asarray(Image.open(study / "out" / first["thumbnail"])).std() > 20
    assert not (study / "out" / "cut").exists()


def test_parenchyma_rows_hold_what_quality_control_needs(study, slab, in_process):
    part = slab.crop(np.s_[:3, :, :])
    write_series(part, study / "Doe Jane", ConvolutionKernel="B45f", SliceThickness=2)
    write_series(part, study / "thick", SliceThickness=5)
    assert exit_status(cohort(study, "scan", "Doe Jane", "thick"), "--out", study / "out") == 0
    thin, thick = table(study / "out")
    assert (thin["status"], thin["kernel"], thin["slice_thickness_mm"]) == ("ok", "B45f", "2.0")
    assert "HU" in thin["corrections"]
    assert 0 <= float(thin["class_unclassified_percent"]) < 50
    assert np.asarray(Image.open(study / "out" / thin["thumbnail"])).std() > 20
    assert (thick["status"], thick["class_NL_percent"]) == ("densitometry only", "")
    assert float(thick["mean_hu"]) == pytest.approx(float(thin["mean_hu"]))
    assert not any("Doe" in path.name for path in (study / "out").rglob("*"))
    assert not any("Doe" in path.read_text() for path in (study / "out").rglob("*.json"))


def test_running_again_does_only_what_is_missing_or_changed(study, slab, in_process):
    sitk.WriteImage(slab.image, study / "b.mhd")
    lines, out = ["id,scan,L,P,S", f"a,a.nrrd,{SOLID}", f"b,b.mhd,{SOLID}"], study / "out"
    shipped = read_model(SHIPPED / "nodule-score-lda.npz", KIND)
    write_model(study / "own.npz", KIND, shipped.header, shipped.arrays)
    settings = Settings(model=str(study / "own.npz"))

    def redone(settings=settings):
        before = finished(out)
        run_cohort(cohort(study, *lines), out, settings)
        return sorted(path.parent.name for path, written in finished(out).items() if before.get(path) != written)

    assert redone() == ["a", "b"]
    first = table(out)
    assert (redone(), table(out)) == ([], first)
    (out / "a" / "report.html").unlink()
    assert redone() == ["a"]
    os.utime(study / "b.raw", (1, 1))
    assert redone() == ["b"]
    lines[1:2] = [f"a,a.nrrd,{PART_SOLID}", f"c,a.nrrd,{SOLID}"]
    assert redone() == ["a", "c"]
    write_model(study / "own.npz", KIND, shipped.header | {"name": "retrained"}, shipped.arrays)
    assert redone() == ["a", "b", "c"]
    assert redone(replace(settings, context="screening")) == ["a", "b", "c"]


def test_a_worker_with_other_models_does_not_run_the_case(study, in_process, monkeypatch):
    monkeypatch.setattr("lungcad.cohort.work.software_digest", lambda model: "another")
    assert "other models" in run_cohort(many(study, "a"), study / "out").problems[0]["reason"]


def test_a_cancelled_run_says_which_cases_were_not_run(study, in_process):
    def cancel(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_cohort(many(study, "ab"), study / "out", progress=cancel)
    assert [row["status"] for row in table(study / "out")] == ["ok", "not run"]


def test_other_results_are_never_replaced_unasked(study, in_process, capsys):
    out = study / "out"
    assert exit_status(many(study, "a"), "--out", out) == 0
    other = cohort(study, "id,scan,L,P,S", f"b,a.nrrd,{SOLID}", name="other.csv")
    assert exit_status(other, "--out", out) == 1
    assert exit_status(many(study, "a"), "--out", out, "--analysis", "parenchyma") == 1
    assert (capsys.readouterr().err.count("--overwrite"), table(out)[0]["id"]) == (2, "a")
    assert exit_status(other, "--out", out, "--overwrite") == 0
    own = cohort(study, "scan", "a.nrrd", name="results.csv")
    assert exit_status(other, "--out", study) == exit_status(own, "--out", study, "--overwrite") == 1
    assert own.read_text() == "scan\na.nrrd"


@pytest.mark.parametrize(
    ("lines", "settings", "words"),
    [
        (["id,scan,x,y,z", "a,a.nrrd,1,2,3"], Settings(), "no column L, P, S"),
        (["id,scan,coordX,coordY,coordZ", "a,a.nrrd,1,2,3"], Settings(), "no column L, P, S"),
        (["id,scan,analysis", "a,a.nrrd,nodule"], Settings(), "no column L, P, S"),
        (["scan,analysis", "a.nrrd,parenchyma", "b.nrrd,nodule"], Settings(), "differs from line 2"),
        (["id,scan,at", "a,a.nrrd,1"], Settings(), "line 2, column at"),
        (["id,scan,L,P,S", "a,a.nrrd,1,two,3"], Settings(), "line 2, column P"),
        (["id,scan,L,P,S,age", "a,a.nrrd,1,2,3,60", "a,a.nrrd,4,5,6,61"], Settings(), "contradicts line 2"),
        (["id,scan,L,P,S", "a,a.nrrd,1,2,3", "a,a.nrrd,1,2,3"], Settings(), "same point as line 2"),
        (["scan,at,prior_category", "a.nrrd,1 2 3,", "b.nrrd,,4A"], Settings(), "line 3, column prior_category"),
        (["id,scan,Mask", "a,a.nrrd,m.nrrd"], Settings(), "column Mask of cohort.csv may hold nodules or lungs"),
        (["scan,mask", "a.nrrd,m.nrrd", "a.nrrd,m.nrrd"], Settings("nodule"), "same outline as line 2"),
        (["scan,at,date", "a.nrrd,1 2 3,01/02/2024"], Settings(), "line 2, column date: .* day or the month first"),
        (["scan,at,prior,prior_date", "a.nrrd,1 2 3,,2024-01-02"], Settings(), "column prior: .* needs a scan"),
        (["id,scan", "a,a.nrrd"], Settings(keep=("arm",)), "no column arm to keep"),
        (["id,scan", "a,a.nrrd"], Settings(model="nowhere.npz"), "no model file"),
        (["id,scan", "a,a.nrrd"], Settings(context="screening"), "belongs to the nodule analysis"),
    ],
)
def test_what_would_spoil_the_run_is_refused_before_any_work(tmp_path, lines, settings, words):
    with pytest.raises(lungcad.InputError, match=words):
        run_cohort(cohort(tmp_path, *lines), tmp_path / "out", settings)
    assert not (tmp_path / "out").exists()


def test_a_point_may_stand_in_one_cell_as_on_the_command_line(tmp_path):
    listed = read_cohort(cohort(tmp_path, "Scan path,at", 'a.nrrd,"-84.2,-97.6,5"'))
    assert (listed.analysis, listed.entries[0].request.marks[0].point) == ("nodule", (-84.2, -97.6, 5))


@pytest.mark.parametrize("heading", ["Patient", "Subject", "Case"])
def test_a_column_that_may_hold_names_gives_ids_only_if_all_are_codes(tmp_path, heading):
    named = read_cohort(cohort(tmp_path, f"{heading},Filename", "Doe Jane 1954,a.nrrd", "007,b.nrrd"))
    assert [entry.id for entry in named.entries] == ["", ""] and heading in named.notes[0]
    coded = read_cohort(cohort(tmp_path, f"{heading},Filename", "P-1,a.nrrd", "007,b.nrrd"))
    assert [entry.id for entry in coded.entries] == ["P-1", "007"] and not coded.notes


def test_every_id_gets_a_folder_of_its_own_that_is_safe_everywhere(tmp_path):
    ids = ["007", "../up", "a", "A", "a", "CON", "<b>", "results.csv", "..", "Müller", "", "case-0001"]
    folders = [
        "007",
        "up",
        "a",
        "A_2",
        "a_3",
        "case-CON",
        "b",
        "results_csv",
        "case",
        "Müller",
        "case-0002",
        "case-0001",
    ]
    assert folder_names(ids, ids, tmp_path) == folders


def test_a_scan_that_kills_its_worker_costs_only_its_own_row(study, monkeypatch):
    monkeypatch.setattr("lungcad.cohort.run.run_job", run_or_die)
    summary = run_cohort(many(study, ["fatal", "a", "unlucky"]), study / "out", workers=2)
    assert [row["status"] for row in summary.rows] == ["failed", "ok", "ok"]
    assert "worker died" in summary.problems[0]["reason"]


def test_a_killed_run_keeps_its_finished_cases_and_leaves_no_worker(study, in_process):
    path, out = many(study, range(8)), study / "out"
    command = [sys.executable, "-m", "lungcad", "batch", path, "--out", out, "--workers", "1"]
    run = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: finished(out) or run.poll() is not None)
        children = run.children(recursive=True)
        run.kill()
        wait_until(lambda: all(has_ended(child) for child in children))
    finally:
        kill(run)
    kept = finished(out)
    assert 0 < len(kept) < 8
    summary = run_cohort(path, out)
    assert (summary.reused, summary.analysed, summary.problems) == (len(kept), 8 - len(kept), [])
    assert kept.items() <= finished(out).items()
    assert not list(out.rglob(".draft-*"))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_dask_cluster_finishes_the_cohort_though_a_worker_is_killed(study):
    with dask_cluster(study) as cluster:
        assert cluster.listening_hosts() == {"127.0.0.1"}

        def kill_one_mid_run(done, total):
            if done == 2:
                kill(cluster.workers[0])

        path = many(study, range(8))
        summary = run_cohort(path, study / "out", scheduler=cluster.address, progress=kill_one_mid_run)
        assert cluster.workers[0].poll() is not None
        assert [(row["id"], row["status"]) for row in summary.rows] == [(str(n), "ok") for n in range(8)]
        assert len({row["volume_mm3"] for row in summary.rows}) == 1
        kept = finished(study / "out")
        assert exit_status(many(study, range(9)), "--out", study / "out", "--scheduler", cluster.address) == 0
        assert kept.items() < finished(study / "out").items()


def test_a_scheduler_without_lungcad_is_named_as_the_cause(study):
    (study / "lungcad.py").write_text("raise ModuleNotFoundError(\"No module named 'lungcad'\")")
    with (
        dask_cluster(study, workers=0, python_path=study) as cluster,
        pytest.raises(lungcad.InputError, match=r"scheduler .* cannot import LungCAD"),
    ):
        run_cohort(many(study, "a"), study / "out", scheduler=cluster.address)


def test_a_scheduler_that_does_not_answer_is_named(study, monkeypatch):
    monkeypatch.setattr("lungcad.cohort.cluster._CONNECT_S", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(lungcad.InputError, match="No Dask scheduler answers"):
            run_cohort(many(study, "a"), study / "out", scheduler=f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")
