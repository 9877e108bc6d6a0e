import re
import subprocess
import sys

import pytest

from tests.harness.service import ROOT
from tests.shared_data import shared_file

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("has_own_file", [False, True])
@pytest.mark.parametrize(
    ("example", "own_file", "expected"),
    [
        ("dating", "mlia/datingTestSet.txt", "scale=minmax: accuracy 9"),
        ("digits", "mlia/digits.zip", "This is a 9"),
        ("lenses", "mlia/lenses.txt", "soft"),
        ("spam", "sms/SMSSpamCollection", "prize!' is spam"),
        ("clustering", "mlia/testSet.txt", "4 clusters"),
    ],
)
def test_a_walkthrough_runs(sqlite_server, monkeypatch, example, own_file, expected, has_own_file):
    monkeypatch.setenv("TELLWHY_URL", sqlite_server.url)
    command = [sys.executable, ROOT / "examples" / f"{example}.py"]
    command += [shared_file(own_file)] if has_own_file else []
    assert expected in subprocess.check_output(command, text=True)


@pytest.mark.parametrize("own_file", [None, "tables/insurance.csv.gz"])
def test_the_reasons_for_a_price_add_up_to_it(sqlite_server, monkeypatch, own_file):
    monkeypatch.setenv("TELLWHY_URL", sqlite_server.url)
    command = [sys.executable, ROOT / "examples/prices.py"]
    command += [shared_file(own_file)] if own_file else []
    printed = subprocess.check_output(command, text=True).replace(",", "")
    error, baseline = map(int, re.findall(r"off by (\d+)", printed))
    assert error < baseline / 2
    price, low, high = map(int, re.search(r"worth (\d+) or (\d+) to (\d+)", printed).groups())
    assert low < price < high
    parts = re.findall(r"^ +([-+]?\d+) ", printed, re.M)
    assert sum(map(int, parts)) == pytest.approx(price, abs=len(parts))


def test_a_drifting_feed_leads_to_a_better_live_version(sqlite_server, monkeypatch):
    monkeypatch.setenv("TELLWHY_URL", sqlite_server.url)
    printed = subprocess.check_output([sys.executable, ROOT / "examples/drift.py"], text=True)
    first, second, retrained, third = printed.split("\n\n")
    assert "steady" in first
    assert "as_expected" in first
    assert "drifted" in second
    assert "worse" in second
    assert "  monthly_fee: " in second
    assert "  calls: " not in second
    assert "Version 2 is live" in retrained
    old, new = map(float, re.findall(r"accuracy of ([\d.]+)%", third))
    assert new > old + 10
