"""What goes into a cohort and what comes out: its columns, names that must stay out, and earlier results."""

import json
import os
import shutil
import zipfile

import numpy as np
import pytest
import SimpleITK as sitk

from lungcad.cohort import Settings, run_cohort
from lungcad.cohort.work import described
from lungcad.export import read_results
from lungcad.files import ResultsExistError
from lungcad.phantom import chest_phantom, resized
from Testing.cohorts import PART_SOLID, SOLID, cohort, exit_status, finished, many, table, without_workers
from Testing.data import ROOT
from Testing.synthetic_dicom import write_series
from Testing.synthetic_outlines import circle, write_seg, write_structures

QUICK = Settings(anatomy=False)


@pytest.fixture(scope="module")
def slab():
    return chest_phantom(pixel_mm=1.0, slice_mm=2.0, s_range_mm=(-36, -6))


@pytest.fixture
def study(slab, tmp_path, monkeypatch):
    without_workers(monkeypatch)
    monkeypatch.chdir(tmp_path)
    sitk.WriteImage(slab.scan.image, tmp_path / "a.nrrd")
    return tmp_path


def test_columns_that_are_not_used_are_named_before_the_work(study):
    path = cohort(study, "id,scan,image,L,P,S,lung_mask,Name,arm", f"a,a.nrrd,b.nrrd,{SOLID},l.nrrd,Doe,1")
    events = []
    settings = Settings(anatomy=False, keep=("Arm",))
    run_cohort(path, "out", settings, progress=lambda *_: events.append("work"), notify=events.append)
    assert "not used: image, lung_mask, Name." in events[0] and set(events[1:]) == {"work"}
    with pytest.warns(UserWarning, match="not used: Mask, prior"):
        run_cohort(cohort(study, "scan,Mask,prior", "gone,m,p"), "other", Settings("parenchyma"))


def test_no_name_from_a_worklist_or_a_path_reaches_the_results(study, slab, capsys):
    write_series(slab.scan, study / "Doe Jane")
    lines = [f"Doe^Jane,Doe Jane,{SOLID},Doe Jane,", f"Roe^Ann,Roe Ann,{SOLID},Roe Ann,"]
    lines += [f"Poe^Ed,a.nrrd,{SOLID},Poe Ed,Poe Ed/mask.nrrd"]
    assert exit_status(cohort(study, "Name,scan,L,P,S,Patient,mask", *lines), "--out", "out") == 1
    rows = table(study / "out")
    assert [(row["id"], row["line"], row["status"]) for row in rows] == [
        ("case-0001", "2", "ok"),
        ("case-0002", "3", "failed"),
        ("case-0003", "4", "failed"),
    ]
    assert rows[2]["reason"].startswith("The column mask: ")
    written = b"".join(path.name.encode() + path.read_bytes() for path in (study / "out").rglob("*.*"))
    for name in ("Doe Jane", "Doe^Jane", "Roe Ann", "Roe^Ann", "Poe Ed", "Poe^Ed"):
        assert name.encode() not in written + "".join(capsys.readouterr()).encode()
    for path in ("'/data/Doe Jane/a.nrrd'", r"C:\Doe Jane\a.nrrd", r"\\server\Doe"):
        assert described(RuntimeError(f"3/4 of {path} is missing")).rstrip(".'") == "RuntimeError: 3/4 of "


def test_a_numbered_case_keeps_its_number_when_other_rows_go(study):
    shutil.copy(study / "a.nrrd", study / "b.nrrd")
    run_cohort(cohort(study, "scan,L,P,S", f"gone.nrrd,{SOLID}", f"b.nrrd,{SOLID}"), "out", QUICK)
    summary = run_cohort(cohort(study, "scan,L,P,S", f"b.nrrd,{SOLID}"), "out", QUICK)
    assert (summary.reused, summary.rows[0]["id"], summary.rows[0]["line"]) == (1, "case-0002", 2)


def test_kept_columns_follow_their_own_nodule_and_redo_nothing(study):
    lines = ["id,scan,L,P,S,type,z-score,site", "a,a.nrrd,,,,,,north", f"a,a.nrrd,{SOLID},=cancer,-1.5,007"]
    path = cohort(study, *lines, f"a,a.nrrd,{PART_SOLID},,2,", f"b,gone.nrrd,{SOLID},benign,,")
    with pytest.warns(UserWarning, match="add --keep"):
        run_cohort(path, "out", QUICK)
    assert run_cohort(path, "out", Settings(anatomy=False, keep=("type", "z-score", "site"))).reused == 1
    assert [
        [row[name] for name in ("line", "type", "own_type", "z-score", "site")] for row in table(study / "out")
    ] == [
        ["3", "solid", "'=cancer", "-1.5", "007"],
        ["4", "part-solid", "", "2", ""],
        ["5", "", "benign", "", ""],
    ]


def test_a_second_table_of_the_same_name_never_replaces_the_first_results_unasked(study, slab, capsys):
    """Both have the same text, and scans of the same name, size and time."""
    for name, shift_hu in (("a", 0), ("b", 5)):
        (study / name).mkdir()
        sitk.WriteImage(slab.scan.image + shift_hu, study / name / "a.nrrd")
        os.utime(study / name / "a.nrrd", (1, 1))
        many(study / name, "1")
    assert exit_status("a/cohort.csv", "--no-anatomy") == 0
    first = table(study / "cohort-results")
    assert exit_status("b/cohort.csv", "--no-anatomy") == 1
    assert "--overwrite" in capsys.readouterr().err and table(study / "cohort-results") == first
    assert exit_status("b/cohort.csv", "--no-anatomy", "--overwrite") == 0
    assert table(study / "cohort-results")[0]["mean_hu"] != first[0]["mean_hu"]
    with pytest.raises(ResultsExistError):
        run_cohort(many(study / "b", "2"), "cohort-results", QUICK)


def test_a_study_may_be_moved_and_its_table_may_grow_under_another_name(study):
    (study / "here").mkdir()
    (study / "a.nrrd").rename(study / "here" / "a.nrrd")
    run_cohort(many(study / "here", "a"), "here/out", QUICK)
    there = (study / "here").rename(study / "there")
    assert run_cohort(cohort(there, "id,scan,L,P,S", f"a,a.nrrd,{PART_SOLID}"), "there/out", QUICK).analysed == 1
    grown = cohort(there, "id,scan,L,P,S", f"a,a.nrrd,{PART_SOLID}", f"b,gone.nrrd,{SOLID}", name="all.csv")
    assert run_cohort(grown, "there/out", QUICK).reused == 1


def test_a_case_that_fails_on_a_rerun_keeps_no_old_report_and_loses_nothing(study):
    path, out = many(study, "a"), study / "out"
    run_cohort(path, out, QUICK)
    report = (out / "a" / "report.html").read_bytes()
    (out / "a" / "my notes.txt").touch()
    (study / "a.nrrd").rename(study / "away.nrrd")
    for _ in range(2):
        assert run_cohort(path, out, QUICK).rows[0]["status"] == "failed"
        assert [file.name for file in (out / "a").iterdir()] == ["my notes.txt"]
        assert zipfile.ZipFile(out / "a.outdated.zip").read("report.html") == report
    (study / "away.nrrd").rename(study / "a.nrrd")
    assert not run_cohort(path, out, QUICK).problems and not (out / "a.outdated.zip").exists()


def test_a_finished_case_counts_though_a_network_drive_does_not_show_it_yet(study, monkeypatch):
    monkeypatch.setattr("lungcad.cohort.run.finished", lambda job: None)
    assert run_cohort(many(study, "a"), "out", QUICK).rows[0]["volume_mm3"] > 400


def test_a_worker_that_has_a_folder_of_the_same_name_on_its_own_disk_is_refused(study, monkeypatch):
    monkeypatch.setattr("lungcad.cohort.run.claim", lambda out, *_, **__: out.mkdir())
    assert "shared file system" in run_cohort(many(study, "a"), "out", QUICK).problems[0]["reason"]


def test_a_cohort_folder_of_the_first_release_opens_and_goes_on(study):
    shutil.unpack_archive(ROOT / "Testing" / "fixtures" / "cohort-1.zip", study)
    out = study / "results"
    (old,) = read_results(out / "case-a0c297ae" / "nodules.json")["nodules"]
    assert (old["volume_mm3"], old["category"]) == (602, "4A")
    with pytest.raises(ResultsExistError, match="another cohort"):
        run_cohort(cohort(study, "id,scan,L,P,S", f"007,b.nrrd,{SOLID}", name="other.csv"), out, QUICK)
    summary = run_cohort(study / "cohort.csv", out, Settings(context="screening", anatomy=False))
    assert [row["status"] for row in summary.rows] == ["no outline", "ok", "failed"]
    assert summary.rows[1]["volume_mm3"] == pytest.approx(602, rel=0.1)
    assert json.loads((out / "batch.json").read_text())["format_version"] == 2
    assert len(finished(out)) == 3


def test_outlines_come_as_labels_dicom_seg_or_rtstruct(study, slab):
    sources = write_series(slab.scan, study / "ct", FrameOfReferenceUID="1.2.3")
    solid, part_solid = (slab.nodule_labels == label for label in (1, 4))
    sitk.WriteImage(slab.scan.grid.image(solid | part_solid), study / "both.nrrd")
    write_seg(study / "seg.dcm", sources, {"Target": solid, "Other": part_solid})
    contours = [circle((-78, 22, s), 5, slab.scan.grid.steps[1:]) for s in (-22, -20, -18)]
    body = [circle((0, 0, -20), 90, slab.scan.grid.steps[1:])]
    structures = write_structures(study / "rt", {"Body": body, "GTV-1": contours})
    lines = ["labels,ct,both.nrrd,,", f'one,ct,both.nrrd,,"{SOLID}"', "seg,ct,seg.dcm,target,"]
    lines += [f"rt,ct,{structures},GTV*,", f"undecided,ct,{structures},,"]
    rows = run_cohort(cohort(study, "id,scan,Mask,segment,at", *lines), "out", QUICK).rows
    assert [(row["id"], row.get("name"), row.get("type")) for row in rows] == [
        ("labels", "Nodule 1", "part-solid"),
        ("labels", "Nodule 2", "solid"),
        ("one", "Nodule 1", "solid"),
        ("seg", "Target", "solid"),
        ("rt", "GTV-1", "solid"),
        ("undecided", None, None),
    ]
    assert rows[1]["volume_mm3"] == rows[2]["volume_mm3"] == rows[3]["volume_mm3"]
    assert rows[4]["volume_mm3"] == pytest.approx(np.pi * 25 * 6, rel=0.15)
    assert "the column segment" in rows[5]["reason"] and "GTV-1" in rows[5]["reason"]


def test_follow_up_gives_the_doubling_time_from_each_prior_with_its_date(study):
    for name, diameter_mm in (("now", 12), ("before", 8), ("first", 7)):
        made = chest_phantom(nodules=resized("solid", diameter_mm), pixel_mm=1.2, slice_mm=2, s_range_mm=(-56, 16))
        sitk.WriteImage(made.scan.image, study / f"{name}.nrrd")
    lines = [f"a;now.nrrd;{SOLID};31.12.2024;first.nrrd;01.06.2023;before.nrrd;01.01.2024"]
    lines += [f"later;now.nrrd;{SOLID};31.12.2024;before.nrrd;01.06.2025;;"]
    path = cohort(study, "id;scan;at;Date;Prior;Prior date;prior_2;prior_2_date", *lines)
    grown, wrong = run_cohort(path, "out", Settings(context="screening", anatomy=False)).rows
    assert (grown["interval_days"], grown["doubling_days"]) == (365, pytest.approx(208, rel=0.3))
    assert all(day in (study / "out/a/report.html").read_text("utf-8") for day in ("2024-01-01", "2023-06-01"))
    assert wrong["status"] == "failed" and "later than" in wrong["reason"]


def test_a_search_gives_unconfirmed_rows_and_none_found_is_no_category(study, slab, monkeypatch):
    sitk.WriteImage(slab.scan.crop(np.s_[::4, :, :]).image, study / "thick.nrrd")
    path = cohort(study, "id,scan,at", "a,a.nrrd,", "thick,thick.nrrd,", f'marked,thick.nrrd,"{SOLID}"')
    settings = Settings(context="screening", anatomy=False, find=True)
    *found, thick, _, unsearched = run_cohort(path, "out", settings).rows
    assert {(row["status"], row["category_status"]) for row in found} == {("unconfirmed", "provisional")}
    assert (thick["status"], unsearched["status"]) == ("failed", "not searched")
    monkeypatch.setattr("lungcad.pipelines.nodules.find_nodules", lambda *_, **__: [])
    (row,) = run_cohort(cohort(study, "scan", "a.nrrd"), "empty", settings).rows
    assert row["status"] == "none found" and "1" not in row["case_category"]


def test_each_lung_and_lobe_has_a_row_with_the_users_columns(study):
    phantom = chest_phantom(nodules=(), pixel_mm=2, slice_mm=3)
    sitk.WriteImage(phantom.scan.image, study / "chest.nrrd")
    sitk.WriteImage(phantom.scan.grid.image(phantom.lungs == 1), study / "right.nrrd")
    path = cohort(study, "id,scan,Lung mask,FEV1", "a,chest.nrrd,,2.1", "b,chest.nrrd,right.nrrd,1.4")
    assert exit_status(path, "--out", "out", "--keep", "FEV1") == 0
    assert [row["FEV1"] for row in table(study / "out")] == ["2.1", "1.4"]
    rows = table(study / "out", "regions.csv")
    automatic, own = ({r["region"]: float(r["volume_ml"] or 0) for r in rows if r["FEV1"] == v} for v in ("2.1", "1.4"))
    lobes = [name for name in automatic if name.endswith("lobe")]
    assert len(lobes) == 5
    assert sum(automatic[name] for name in lobes) == pytest.approx(automatic["both lungs"], rel=0.02)
    assert own["both lungs"] == pytest.approx(automatic["right lung"], rel=0.1)
