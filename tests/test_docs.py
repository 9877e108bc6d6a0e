"""The docs say what the code does."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from docs import generate
from models import ALGORITHMS
from tellwhy import Client
from tests.harness.service import ROOT, Server

PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
DOCS = "\n".join(page.read_text() for page in PAGES)
SOURCE = "\n".join(p.read_text() for top in ("app", "models") for p in (ROOT / top).rglob("*.py"))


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


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_reference_pages_open_with_examples_that_work(sqlite_url):
    def output_of(page):
        block = re.search(r"```sh\n(.*?)\n```", (ROOT / f"docs/{page}.md").read_text(), re.S)[1]
        script = block.replace(":8000", f":{server.port}")
        path = f"{Path(sys.executable).parent}:{server.environment['PATH']}"
        environment = server.environment | {"TELLWHY_URL": server.url, "PATH": path}
        return subprocess.check_output(["sh", "-ec", script], cwd=ROOT, env=environment, text=True)

    with Server(database_url=sqlite_url) as server:
        assert '"label":"lemon"' in output_of("api")
        refusal = json.loads(output_of("errors"))
        shown = (ROOT / "docs/errors.md").read_text()
        assert all(f'"{field}": "{refusal[field]}"' in shown for field in ("code", "detail"))
        assert '"ready":true' in output_of("operations")
        first, retried = map(json.loads, output_of("faults").splitlines()[1:])
        assert first["id"] == retried["id"]
        output_of("releases")
        assert server.api.ok("GET", "/v1/models/orchard")["version"] == 1
        assert server.api.ok("GET", "/v1/models/orchard/aliases/live/history")["total"] == 3
        output_of("security")
        assert server.api.get("/v1/models").status_code == 401


@pytest.mark.parametrize("page", generate.PAGES, ids=lambda page: page.name)
def test_generated_tables_are_up_to_date(page):
    text = page.read_text()
    assert text == generate.regenerated(text), "run `make docs`"


def test_every_generated_table_is_on_a_page_and_has_no_empty_cell():
    assert {name for _, name, _ in generate.REGION.findall(DOCS)} == set(generate.TABLES)
    assert not re.findall(r".*\|  \|.*", "\n".join(generate.TABLES.values()))


def test_the_table_of_routes_has_all_that_the_service_offers(sqlite_api):
    listed = re.findall(r"^\| `(\w+ /\S+)`", generate.TABLES["routes"], re.M)
    paths = sqlite_api.ok("GET", "/openapi.json")["paths"]
    assert {route.replace("{algorithm}", name) for route in listed for name in ALGORITHMS} == {
        f"{method.upper()} {path}" for path, methods in paths.items() for method in methods
    }


def test_every_variable_that_is_read_directly_is_documented():
    for name in re.findall(r'"(TELLWHY_\w+)"', SOURCE):
        assert f"`{name}`" in DOCS


def test_every_source_path_in_the_docs_exists():
    paths = re.findall(r"`((?:app|models|tests|benchmarks|examples)/[\w./-]+)`", DOCS)
    assert paths
    assert not [path for path in paths if not (ROOT / path).exists()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert not [target for target in targets if not (page.parent / target).exists()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_headings_that_exist(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / (target or page)).read_text(), re.M)
        assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
