"""The service under a path prefix, behind nginx with TLS and the configuration in the docs."""

import re

import pytest

from tests.app.api.test_pages import authorize, execute
from tests.app.fruit import QUESTION, ROWS, problem, train_fruit
from tests.app.web.driving import enter_key, expect
from tests.conftest import new_database
from tests.harness.proxies import find_program, nginx
from tests.harness.requirements import require
from tests.harness.service import ROOT, Api, Server

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def prefixed(request):
    url = new_database(request, "sqlite")
    with Server(database_url=url, root_path="/ml/", api_key="key") as server:
        train_fruit(server.api, model="fruit")
        yield server


@pytest.fixture(scope="module", params=["", "/"], ids=["prefix passed on", "prefix taken off"])
def public_url(prefixed, request):
    require(find_program("nginx"), "nginx")
    (config,) = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.S)
    with nginx(config.replace("http://127.0.0.1:8000", prefixed.url + request.param)) as url:
        yield f"{url}/ml"


@pytest.fixture
def proxied(public_url):
    key = {"Authorization": "Bearer key"}
    with Api(base_url=public_url, headers=key, verify=False, timeout=600, trust_env=False) as api:
        yield api


def test_redirects_and_location_keep_the_scheme_host_and_prefix(proxied, public_url):
    reply = proxied.get("/v1/models/?limit=1", follow_redirects=True)
    assert (reply.status_code, reply.url) == (200, f"{public_url}/v1/models?limit=1")
    reply = proxied.post("/v1/knn/jobs", json={"model": "other", "rows": ROWS, "target": "fruit"})
    assert proxied.ok("GET", reply.url.join(reply.headers["location"]))["id"] == reply.json()["id"]
    job = proxied.ok("GET", f"/v1/jobs/{reply.json()['id']}?wait=300")
    assert job["report_url"] == f"/ml/v1/models/other@{job['version']}/report"
    page = proxied.get("/v1/models/none/report", headers={"Accept": "text/html"})
    assert 'href="/ml/docs"' in page.text


def test_routes_and_their_guards_are_the_same(proxied):
    assert proxied.labels("fruit", QUESTION) == ["lemon"]
    assert proxied.upload("a,b\n" + "1,2\n" * 500_000)["id"]
    assert proxied.put("/v1/datasets").headers["allow"] == "GET, HEAD, POST"
    assert list(proxied.get("/v2/models/none").json()) == ["error"]
    del proxied.headers["Authorization"]
    assert proxied.ok("GET", "/health/ready")["ready"]
    problem(proxied.get("/v1/models"), 401)
    problem(proxied.post("/v1/models/fruit/predict", json={"rows": [QUESTION]}), 401)


def test_the_docs_pages_load_and_call_the_service(browser, public_url):
    password = {"username": "", "password": "key"}
    page = browser.new_context(ignore_https_errors=True, http_credentials=password).new_page()
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{public_url}/docs")
    authorize(page, "key")
    assert execute(page, page.locator(".opblock[id$=list_models]")).json()["total"]
    page.goto(f"{public_url}/v1/models/fruit/docs")
    assert execute(page, page.locator(".opblock")).json()["version"] == 1
    assert not [url for url in asked if not url.startswith((public_url, "data:"))]


def test_the_web_app_loads_and_calls_the_service(browser, public_url):
    page = browser.new_context(ignore_https_errors=True).new_page()
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(public_url)
    enter_key(page, "key")
    page.get_by_role("link", name="fruit").click()
    expect(page.frame_locator("iframe").locator("h1")).to_contain_text("fruit")
    page.get_by_role("link", name="Use it").click()
    expect(page.get_by_role("region", name="curl")).to_contain_text(f"{public_url}/v1/models/")
    assert not [url for url in asked if not url.startswith((public_url, "data:"))]
