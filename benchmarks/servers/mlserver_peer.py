"""MLServer with a scikit-learn model and no worker pool."""

import json
import os
import sys
from pathlib import Path

import joblib

from benchmarks.servers.workloads import fitted_pipeline


def main(name: str, port: str, folder: str, grpc_port: str) -> None:
    os.chdir(folder)
    joblib.dump(fitted_pipeline(name), "model.joblib")
    settings = {
        "host": "127.0.0.1",
        "http_port": int(port),
        "grpc_port": int(grpc_port),
        "parallel_workers": 0,
        "debug": False,
        "metrics_endpoint": None,
        "gzip_enabled": False,
    }
    model = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel"}
    Path("settings.json").write_text(json.dumps(settings))
    Path("model-settings.json").write_text(json.dumps(model))
    program = str(Path(sys.executable).with_name("mlserver"))
    os.execv(program, [program, "start", "."])


if __name__ == "__main__":
    main(*sys.argv[1:])
