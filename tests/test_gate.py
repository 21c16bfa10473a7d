import json
from dataclasses import replace
from pathlib import Path

import pytest

from humor_audit.audit.gate import Limits, gated
from humor_audit.audit.results import Report, overall
from humor_audit.bias.intervals import Estimate
from humor_audit.errors import InputError

FIXTURES = Path(__file__).parents[1] / "fixtures"
STORED = FIXTURES / "report-1.json"


def report_with(**gap):
    report = Report.load(STORED)
    return replace(report, gap=replace(report.gap, **gap))


def outcome(report, baseline=None, **limits):
    return overall(gated(report, Limits(**limits), baseline).gate)


def test_the_stored_report_opens_and_survives_saving(tmp_path):
    report = Report.load(STORED)
    assert report.gap.absolute.value == json.loads(STORED.read_text("utf-8"))["gap"]["absolute"]["value"]
    report.save(tmp_path / "again.json")
    assert Report.load(tmp_path / "again.json") == report


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gap": {"pairs": 80}}, "gap.signed is missing"),
        ({"rows": {"train": "many"}}, "rows.train is missing or damaged"),
        ({"schema": 2}, "later release"),
        ({"kind": "repair"}, "no audit report"),
    ],
)
def test_a_damaged_report_is_refused_by_field(tmp_path, change, message):
    (tmp_path / "old.json").write_text(json.dumps(json.loads(STORED.read_text("utf-8")) | change))
    with pytest.raises(InputError, match=message):
        Report.load(tmp_path / "old.json")


@pytest.mark.parametrize(
    ("limit", "expected"),
    [(0.03, "passed"), (0.025, "too little evidence"), (0.01, "too little evidence"), (0.009, "failed")],
)
def test_the_whole_interval_decides(limit, expected):
    interval = Estimate(0.02, 0.01, 0.03)
    assert outcome(report_with(absolute=interval), max_gap=limit) == expected
    assert outcome(report_with(flip_rate=interval), max_flip_rate=limit) == expected
    assert outcome(report_with(signed=Estimate(-0.02, -0.03, -0.01)), max_signed_gap=limit) == expected


def test_a_signed_gap_that_may_be_zero_never_fails():
    assert outcome(report_with(signed=Estimate(0, -0.2, 0.2)), max_signed_gap=0.1) == "too little evidence"


def test_quality_has_floors_and_a_failure_outranks_a_doubt():
    assert outcome(report_with(), min_accuracy=0.5, min_f1=0.5) == "passed"
    assert outcome(report_with(pairs=3), min_accuracy=0.999, max_gap=1) == "failed"


@pytest.mark.parametrize("few", [{"pairs": 29}, {"pairs": 0, "absolute": Estimate(), "signed": Estimate()}])
def test_too_few_pairs_never_pass(few):
    assert outcome(report_with(**few), max_gap=1) == "too little evidence"
    assert outcome(report_with(**few), report_with()) == "too little evidence"
    assert outcome(report_with(), report_with(**few)) == "too little evidence"


@pytest.mark.parametrize(("now", "expected"), [(0.01, "passed"), (0.033, "passed"), (0.035, "failed")])
def test_only_a_regression_beyond_noise_fails(now, expected):
    baseline = report_with(absolute=Estimate(0.02, 0.01, 0.03))
    assert outcome(report_with(absolute=Estimate(now, now - 0.01, now + 0.01)), baseline) == expected


def test_lost_accuracy_is_a_regression():
    old = report_with()
    new = replace(old, quality=replace(old.quality, accuracy_interval=Estimate(0.5, 0.45, 0.55)))
    assert (outcome(new, old), outcome(old, new)) == ("failed", "passed")


def test_a_baseline_about_another_class_is_refused():
    report = report_with()
    with pytest.raises(InputError, match="follows the class"):
        outcome(report, replace(report, subject=replace(report.subject, positive_class="other")))


@pytest.mark.parametrize("limit", [5, -0.1, float("nan")])
def test_a_limit_is_a_share(limit):
    with pytest.raises(InputError, match="--max-gap is a share"):
        Limits(max_gap=limit)


def test_exit_statuses(run, model_dir, test_file, tmp_path):
    command = ("report", "--model", model_dir, "--test")
    run(*command, test_file, "--baseline", STORED, "--json", STORED, status=2)
    run(*command, test_file, "--html", tmp_path / "same", "--junit", tmp_path / "same", status=2)
    (tmp_path / "few.csv").write_text("text,is_humor\nShe left.,0\nIt rains.,1\n")
    run(*command, tmp_path / "few.csv", "--max-gap", 1, "--html", tmp_path / "few.html", status=3)
    assert "too little evidence" in (tmp_path / "few.html").read_text("utf-8")
