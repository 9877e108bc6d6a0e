import subprocess
import sys

from tests.harness.service import ROOT


def test_the_api_process_leaves_the_heavy_libraries_to_its_children():
    script = "import sys, app.main; print({'polars', 'matplotlib', 'onnx'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT) == b"set()\n"
