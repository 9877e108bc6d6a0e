"""Evidently's `DataDriftPreset` at its defaults: prints the drifted columns of each window."""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from evidently import Report
from evidently.presets import DataDriftPreset


def drifted_columns(reference: Any, current: Any) -> list[str]:
    report = Report([DataDriftPreset()], include_tests=True)
    tests = report.run(pd.DataFrame(current), pd.DataFrame(reference)).dict()["tests"]
    failed = [test["metric_config"]["params"] for test in tests if test["status"] == "FAIL"]
    return [params["column"] for params in failed if "column" in params]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    windows = json.loads(Path(sys.argv[1]).read_text())
    print(json.dumps([drifted_columns(*pair) for pair in windows]))
