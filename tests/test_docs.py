"""The docs say what the code does."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from app.settings import Settings
from models import ALGORITHMS
from tellwhy import Client
from tests.harness.service import ROOT, Server

PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
DOCS = "\n".join(page.read_text() for page in PAGES)
SOURCE = "\n".join(p.read_text() for top in ("app", "models") for p in (ROOT / top).rglob("*.py"))

PROBLEMS = "Problem|TooLarge|Malformed|WrongMediaType|Unauthorized|Forbidden|NotFound|Conflict|Busy"
CODE = rf'(?:\b(?:{PROBLEMS}|Unavailable|StorageFull|Damaged|warn)\(\s*|code=|"code": )"([a-z_]+)"'


@pytest.mark.slow
def test_the_readmes_commands_take_a_fresh_clone_to_a_prediction(tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "__pycache__", "tellwhy.db*"))
    start, *blocks = re.findall(r"```sh\n(.*?)\n```", (ROOT / "README.md").read_text(), re.S)
    server = Server(cache_dir=tmp_path / "cache")
    server.command, server.folder = [*start.split(), f"ARGS=--port {server.port}"], clone

    def last_line_of(block):
        script = block.replace(":8000", f":{server.port}").replace("\n\n", "\necho\n")
        environment = server.environment | {"TELLWHY_URL": server.url}
        printed = subprocess.check_output(["sh", "-ec", script], cwd=clone, env=environment)
        return printed.decode().splitlines()[-1]

    with server:
        by_curl, by_command = map(last_line_of, blocks)
    assert json.loads(by_curl)["predictions"][0]["label"] == by_command.split()[1] == "lemon"


def test_the_python_page_runs(sqlite_server):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    # Under a name of its own, since the server is shared.
    script = re.sub(r'(model=|\()"fruit"', r'\1"python-page"', "".join(blocks))
    environment = sqlite_server.environment | {"TELLWHY_URL": sqlite_server.url}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=environment)
    assert b"python-page@1" in printed and b"probability_lemon" in printed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("algorithms/boosted-trees", "lemon"),
        ("algorithms/decision-tree", 'THEN "lemon"'),
        ("algorithms/kmeans", "fruit-groups@1"),
        ("algorithms/knn", "lemon"),
        ("algorithms/naive-bayes", "lemon"),
        ("datasets", '"-200"'),
        ("evaluation", '"status":"succeeded"'),
        ("inference-protocol", "[[b'lemon']]"),
    ],
)
def test_a_reference_pages_examples_run(page, expected, sqlite_server):
    text = (ROOT / f"docs/{page}.md").read_text().replace(":8000", f":{sqlite_server.port}")
    environment = sqlite_server.environment | {"TELLWHY_URL": sqlite_server.url}
    runners = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}
    printed = b""
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", text, re.S):
        script = block.replace(".venv/bin/tellwhy", f"{sys.executable} -m tellwhy")
        script = script.replace("curl ", "curl --fail ")
        printed += subprocess.check_output([*runners[language], script], cwd=ROOT, env=environment)
    assert expected in printed.decode()


def test_every_method_of_the_client_is_documented():
    public = {name for name in vars(Client) if not name.startswith("_")} - {"close"}
    assert public <= set(re.findall(r"`(\w+)`", (ROOT / "docs/python.md").read_text()))


def test_every_setting_is_documented():
    read_directly = re.findall(r'"TELLWHY_(\w+)"', SOURCE)
    for name in [*Settings.model_fields, *read_directly]:
        assert f"`TELLWHY_{name.upper()}`" in DOCS


def test_every_code_is_documented():
    documented = re.findall(r"`(\w+)`", (ROOT / "docs/errors.md").read_text())
    assert not set(re.findall(CODE, SOURCE)) - set(documented)


def test_every_route_is_documented(sqlite_api):
    def shape(route):
        return re.sub("|".join([r"\{\w+\}", *ALGORITHMS]), "*", route)

    documented = set(map(shape, re.findall(r"`((?:GET|POST|PUT|DELETE) /\S+)`", DOCS)))
    for path, methods in sqlite_api.ok("GET", "/openapi.json")["paths"].items():
        assert {shape(f"{method.upper()} {path}") for method in methods} <= documented


def test_every_source_path_in_the_docs_exists():
    paths = re.findall(r"`((?:app|models|tests|benchmarks|examples)/[\w./-]+)`", DOCS)
    assert paths
    assert not [path for path in paths if not (ROOT / path).exists()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert not [target for target in targets if not (page.parent / target).exists()]
