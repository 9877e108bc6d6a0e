"""The package as users install it: from a wheel or from git, beside packages of their own."""

import os
import subprocess
import sys
import sysconfig

import pytest

from tests.app.fruit import QUESTION, train_fruit
from tests.harness.service import ROOT, Server

pytestmark = pytest.mark.slow

USERS_PACKAGES = ("app", "models", "migrations")


def run(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


def install(package, environment):
    """Install into a new virtual environment, and return its site-packages."""
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    pip = sys.executable, "-m", "pip", "--python", environment / "bin/python"
    run(*pip, "install", "--quiet", "--no-deps", package)
    (site,) = environment.glob("lib/*/site-packages")
    # The dependencies are borrowed. A .pth file does not bring the checkout along with them.
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return site


def installed_files(site):
    files = [path for path in site.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    # These two say where the package came from and where it went.
    files = [path for path in files if path.name not in ("direct_url.json", "RECORD")]
    return {path.relative_to(site): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return tmp_path_factory.mktemp("environment")


@pytest.fixture(scope="module")
def site(environment, tmp_path_factory):
    built = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", built, ROOT)
    (wheel,) = built.glob("*.whl")
    return install(wheel, environment)


@pytest.fixture
def project(tmp_path):
    """A user's folder, whose packages have the same names as the service's."""
    for name in USERS_PACKAGES:
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("OWNER = 'user'")
    return tmp_path


def test_the_wheel_claims_one_import_name(site):
    assert [path.name for path in site.iterdir() if not path.suffix] == ["tellwhy"]
    assert not [*site.glob("*.py")]


def test_the_wheel_holds_the_web_app(site):
    assert installed_files(site / "tellwhy/_service/app/web") == installed_files(ROOT / "app/web")


def test_git_installs_the_same_files_as_the_wheel(site, tmp_path):
    # A repository of its own, so that edits that are not yet committed are in it too.
    repository = tmp_path / "repository.git"
    run("git", "init", "--quiet", "--bare", repository)
    git = "git", "--git-dir", repository, "--work-tree", ROOT
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "All")
    from_git = install(f"git+{repository.as_uri()}", tmp_path / "environment")
    assert installed_files(from_git) == installed_files(site)


def test_importing_it_leaves_the_users_packages_alone(site, environment, project):
    code = (
        "import sys, tellwhy; print([name for name in sys.modules if name in sys.argv]); "
        "print(*(__import__(name).OWNER for name in sys.argv[1:]))"
    )
    printed = run(environment / "bin/python", "-c", code, *USERS_PACKAGES, cwd=project)
    assert printed.splitlines() == ["[]", "user user user"]


def test_it_runs_as_a_module_in_a_users_project(site, environment, project):
    assert "serve" in run(environment / "bin/python", "-m", "tellwhy", "--help", cwd=project)


def test_it_serves_and_trains_in_a_users_project(site, environment, project):
    server = Server(command=[environment / "bin/tellwhy"], cache_dir=project / "cache")
    server.folder = project
    server.environment["PYTHONPATH"] = os.curdir
    with server:
        assert "Compiling the kernels" in server.output
        model = train_fruit(server.api)["model"]
        assert server.api.labels(model, QUESTION) == ["lemon"]
        assert "<svg" in server.api.get(f"/v1/models/{model}/report").text
    assert (project / "tellwhy.db").exists()
