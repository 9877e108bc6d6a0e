"""The catalogue of codes lists what the source raises, and nothing else."""

import ast

import pytest

from app import codes, errors
from app.api.http.problems import status_of
from models.core import problems
from tests.harness.service import ROOT

# These are put together at run time, so the source does not spell them out.
COMPOSED = [
    ("GET", "/nowhere", 404, "not_found"),
    ("PUT", "/v1/jobs", 405, "method_not_allowed"),
    ("GET", "/v1/datasets/0", 404, "dataset_not_found"),
    ("GET", "/v1/jobs/0", 404, "job_not_found"),
    ("DELETE", "/v1/keys/0", 404, "key_not_found"),
]
PROBLEMS = {
    name: kind
    for name, kind in (vars(problems) | vars(errors)).items()
    if isinstance(kind, type) and issubclass(kind, problems.Problem)
}
NODES = [
    node
    for top in ("app", "models")
    for path in (ROOT / top).rglob("*.py")
    if path != ROOT / "app/codes.py"
    for node in ast.walk(ast.parse(path.read_text()))
]
WARNINGS = {code for meanings in codes.WARNINGS.values() for code in meanings}


def spelt(node):
    """The strings that an expression can be."""
    if isinstance(node, ast.IfExp):
        return spelt(node.body) + spelt(node.orelse)
    return [node.value] if isinstance(node, ast.Constant) else []


def raised_codes():
    """Each code that the source makes, and the class of its problem, which a warning lacks."""
    for node in NODES:
        if isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                if spelt(key) == ["code"]:
                    yield from ((code, None) for code in spelt(value))
        elif isinstance(node, ast.Call):
            name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
            given = [keyword.value for keyword in node.keywords if keyword.arg == "code"]
            if name in (*PROBLEMS, "warn", "_warn") and name != "Unusable":
                given += node.args[:1]
            kind = problems.Problem if name == "__init__" else PROBLEMS.get(name)
            yield from ((code, kind) for value in given for code in spelt(value))


def test_every_code_is_listed_under_its_status():
    def is_listed(code, kind):
        if kind is None:
            return code in WARNINGS
        without_status = codes.JOB_ERRORS | codes.COMMAND_ERRORS
        status = 500 if code == "internal_error" else status_of(kind)
        return code in codes.REQUEST_ERRORS[status] or code in without_status

    raised = list(raised_codes())
    assert {("model_not_found", errors.NotFound), ("target_leak", None)} <= set(raised)
    assert not [code for code, kind in raised if not is_listed(code, kind)]


def test_no_listed_code_is_unused():
    listed = WARNINGS.union(codes.JOB_ERRORS, codes.COMMAND_ERRORS, *codes.REQUEST_ERRORS.values())
    in_source = {node.value for node in NODES if isinstance(node, ast.Constant)}
    assert listed - in_source == {code for *_, code in COMPOSED}


@pytest.mark.parametrize(("method", "path", "status", "code"), COMPOSED)
def test_a_composed_code_is_sent_as_listed(sqlite_api, method, path, status, code):
    reply = sqlite_api.request(method, path)
    assert (reply.status_code, reply.json()["code"]) == (status, code)
    assert code in codes.REQUEST_ERRORS[status]
