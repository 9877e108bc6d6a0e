"""Load from wrk, on a core of its own."""

import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open("body", "rb"):read("*a")
function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000, failed)
end
"""
RANDOM = "RANDOM"
"""In a paced call's body, each of these becomes random digits."""
_PACED_SCRIPT = """
math.randomseed(os.time())
local function digits() return string.format("%08x%08x", math.random(2^31), math.random(2^31)) end
function request() return wrk.format(nil, nil, nil, (wrk.body:gsub("RANDOM", digits))) end
function delay() return PAUSE end
"""


class Call(NamedTuple):
    url: str
    body: bytes
    headers: Mapping[str, str]


class Throughput(NamedTuple):
    requests_per_second: float
    p99_milliseconds: float


def put_load(
    call: Call, connections: int, seconds: int, core: int, pause_ms: int = 0
) -> Throughput:
    """With `pause_ms`, each connection waits so long between its requests."""
    pacing = _PACED_SCRIPT.replace("PAUSE", str(pause_ms)) if pause_ms else ""
    command = ["taskset", "-c", str(core), "wrk", "-t1", f"-c{connections}", f"-d{seconds}s"]
    command += [f"-H{name}: {value}" for name, value in call.headers.items()]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "body").write_bytes(call.body)
        Path(folder, "post.lua").write_text(_SCRIPT + pacing)
        printed = subprocess.check_output([*command, "-spost.lua", call.url], cwd=folder)
    rate, p99, failed = map(float, printed.splitlines()[-1].split())
    if failed:
        raise RuntimeError(f"{failed:.0f} requests to {call.url} failed")
    return Throughput(rate, p99)
