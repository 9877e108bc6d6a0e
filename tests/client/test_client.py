"""The client's methods, against a service without keys and one with keys and low limits."""

import io
from datetime import date

import pandas as pd
import polars as pl
import pytest

from tellwhy import Client, JobFailed, Refused, TellwhyWarning, predicting, replies
from tellwhy.progress import ProgressBar
from tests.app.fruit import QUESTION, ROWS, noise_csv
from tests.conftest import new_database
from tests.harness.service import Server

FRUIT = {"target": "fruit", "algorithm": "decision-tree"}


@pytest.fixture(scope="module")
def guarded(request):
    limits = {"max_predict_rows": 5, "max_explained_rows": 2, "root_path": "/ml"}
    with Server(database_url=new_database(request, "sqlite"), api_key="key", **limits) as server:
        yield server


@pytest.fixture
def admin(guarded, notices):
    with Client(f"{guarded.url}/ml/", "key", on_warning=notices.append) as client:
        yield client


@pytest.mark.parametrize(
    ("schema", "kind"),
    [
        ("JobRead", replies.Job),
        ("JobSummary", replies.JobSummary),
        ("MoveRead", replies.Move),
        ("OutcomesRead", replies.Recorded),
    ],
)
def test_the_types_of_replies_have_the_specs_fields(sqlite_api, schema, kind):
    spec = sqlite_api.ok("GET", "/openapi.json")["components"]["schemas"]
    assert kind.__annotations__.keys() == spec[schema]["properties"].keys()


def test_a_model_is_trained_evaluated_and_released(client, name, tmp_path):
    first = client.train(ROWS, model=name, **FRUIT)
    assert first.is_live and repr(first).startswith(f"<Model {name}@1: decision-tree, log_loss")
    assert client.predict(name, [QUESTION])[0]["prediction"] == "lemon"
    assert client.explain(name, [QUESTION])[0]["explanation"]
    assert client.evaluate(name, pl.DataFrame(ROWS))["accuracy"] == 1

    dataset = client.dataset(first.card["dataset"])
    second = client.train(dataset, model=name, test=pd.DataFrame(ROWS), exclude="colour", **FRUIT)
    assert not second.is_live and second.evaluation["method"] == "dataset"
    with pytest.raises(Refused) as refusal:
        client.promote(name, 2)
    assert (refusal.value.code, refusal.value.status) == ("incompatible_version", 409)
    assert client.promote(name, 2, force=True)["previous"] == 1
    assert client.rollback(name)["version"] == 1
    assert len(client.history(name)) == 3

    client.download_model(second, tmp_path / "model.npz")
    assert client.import_model(name, tmp_path / "model.npz").version == 3
    client.promote(name, 3, alias="trial")
    client.delete_alias(name, "trial")
    client.delete_version(name, 3)
    assert {version["version"] for version in client.versions(name)} == {1, 2}
    client.download_dataset(dataset, file := io.BytesIO())
    assert file.getvalue().startswith(b"grams,width_cm,colour,fruit\r\n170,")
    client.delete_dataset(dataset)
    client.delete_model(name)
    assert name not in [model["name"] for model in client.models()]


def test_errors_have_the_services_code_and_remedy(client, name):
    before = client.datasets()
    with pytest.raises(Refused, match="Did you mean 'fruit'") as refusal:
        client.train(ROWS, model=name, target="friut", test=ROWS)
    assert refusal.value.code == "unknown_column" and refusal.value.errors[0]["loc"] == ["target"]
    assert client.datasets() == before
    with pytest.raises(JobFailed, match="distinct") as failure:
        client.train(ROWS, model=name, algorithm="kmeans", features=["fruit"], params={"k": 5})
    assert failure.value.job == client.job(failure.value.job["id"])
    assert client.datasets() == before


@pytest.mark.parametrize("alias", ["..", "", "../../versions/1"])
def test_a_name_cannot_lead_to_another_route(client, name, alias):
    with pytest.raises(Refused, match="is not a name"):
        client.delete_alias(name, alias)


def test_warnings_point_to_the_callers_line(sqlite_server, client, name):
    client.train(ROWS, model=name, **FRUIT)
    with Client(sqlite_server.url) as default, pytest.warns(TellwhyWarning) as caught:
        default.predict(name, [QUESTION | {"colour": "blue"}])
        default.train(ROWS, model=name, **FRUIT)
    assert f'client.promote("{name}", 2)' in caught[-1].message.message
    assert (caught[0].message.code, caught[0].filename) == ("unseen_category", __file__)


def test_a_columns_unseen_values_give_one_warning(client, name, notices):
    client.train(ROWS, model=name, **FRUIT)
    notices.clear()
    client.predict(name, [QUESTION | {"colour": f"blue {n}"} for n in range(40)])
    (notice,) = notices
    assert "'blue 0'" in notice["message"] and "39 more" in notice["message"]


def test_progress_is_shown_and_an_interrupt_cancels_the_job(
    sqlite_server, name, tmp_path, monkeypatch, capsys
):
    (path := tmp_path / "noise.csv").write_text(noise_csv(5000, 20))
    show = ProgressBar.show

    def show_and_interrupt(*arguments):
        show(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(ProgressBar, "show", show_and_interrupt)
    with Client(sqlite_server.url, progress=True) as client:
        with pytest.raises(KeyboardInterrupt):
            client.train(path, model=name, target="y")
        (job,) = client.jobs(limit=1)
        assert job["status"] == "cancelled"
        assert job["dataset"] not in [dataset["id"] for dataset in client.datasets()]
    assert "0%" in capsys.readouterr().err


def test_outcomes_meet_the_rows_that_had_ids(client, name, notices, tmp_path):
    client.train(ROWS, model=name, **FRUIT)
    frame = pd.DataFrame(ROWS, index=range(100, 112))
    answers = client.predict(name, frame, ids=frame.index)
    assert answers.equals(client.predict(name, frame))
    keyed = [row | {"order": f"a&b {n}"} for n, row in enumerate(ROWS[:2])]
    client.predict(name, keyed, ids="order")
    client.predict(
        name, pl.DataFrame(keyed).with_columns(order=pl.Series(["007", "7"])), ids="order"
    )
    with pytest.raises(ValueError, match="`ids` is 1, not 12"):
        client.predict(name, frame, ids=[1])

    assert client.record_outcomes(name, frame["fruit"])["recorded"] == 12
    assert client.record_outcomes(name, {"a&b 0": "plum", "x": "plum"})["unknown"] == ["x"]
    late = pd.DataFrame({"id": ["007", "7"], "actual": ["apple", None]})
    assert client.record_outcomes(name, late)["recorded"] == 1
    assert notices[-1]["code"] == "rows_without_target"
    late.to_csv(path := tmp_path / "late.csv", index=False)
    assert client.record_outcomes(name, path)["recorded"] == 1
    report = client.monitoring(name, since=date(2020, 1, 1))
    assert (report["rows"], report["score"]["outcomes"]) == (28, 14)

    assert [row["actual"] for row in client.kept_predictions(name, "a&b 0")] == ["plum"]
    assert client.kept_predictions(name, []) == [] and client.delete_predictions(name, []) == 0
    assert client.delete_predictions(name, frame.index) == 12
    assert len(client.kept_predictions(name)) == 4
    frame.reset_index().to_parquet(path := tmp_path / "orders.parquet")
    assert len(client.predict(name, path, ids="index")) == 12
    assert client.record_outcomes(name, frame["fruit"])["recorded"] == 12


def test_a_model_is_retrained_on_new_rows_more_rows_or_outcomes(client, name):
    frame = pd.DataFrame(ROWS).astype({"colour": "category", "fruit": "category"})
    first = client.train(frame, model=name, exclude=["colour"], **FRUIT)
    assert client.retrain(name, frame[:10]).card["row_count"] == 10
    added = client.retrain(name, append=ROWS[:3], test=frame, promote=True)
    assert (added.card["row_count"], added.is_live, added.version) == (15, True, 3)
    assert added.card["features"] == first.card["features"]

    client.predict(name, [QUESTION, QUESTION | {"grams": 190}], ids=["a", "b"])
    client.record_outcomes(name, {"a": "lemon", "b": "apple"})
    assert client.retrain(name, outcomes=True).card["row_count"] == 17
    scores = client.evaluate(first, outcomes=True)
    assert [job["evaluation"] for job in client.evaluations(name)] == [scores]
    assert client.evaluations(added) == []

    assert client.retrain(name, outcomes=True, promote=True).card["row_count"] == 17
    assert client.retrain(name).card["row_count"] == 17
    assert client.retrain(name, outcomes=False).card["row_count"] == 15


def test_only_the_uploads_that_a_version_needs_are_kept(sqlite_server, client, name):
    def stored():
        return {dataset["id"] for dataset in client.datasets()}

    def fail(notice):
        raise RuntimeError(notice["code"])

    before = stored()
    first = client.train(ROWS, model=name, **FRUIT)
    longer = client.retrain(name, append=ROWS[:3])
    assert stored() - before == {first.card["dataset"], longer.card["dataset"]}
    assert client.dataset(longer.card["dataset"]).row_count == 15
    with pytest.raises(JobFailed):
        client.retrain(name, append=ROWS[:3], test=[ROWS[0] | {"fruit": "kiwi"}])
    assert len(stored() - before) == 2
    with Client(sqlite_server.url, on_warning=fail) as strict, pytest.raises(RuntimeError):
        strict.train(ROWS, model=name, **FRUIT)
    assert client.model(f"{name}@3").card["dataset"] in stored()


def test_a_key_is_needed_and_comes_from_the_environment(guarded, monkeypatch):
    with Client(guarded.url) as client, pytest.raises(Refused, match="TELLWHY_API_KEY") as refusal:
        client.models()
    assert refusal.value.code == "unauthorized"
    monkeypatch.setenv("TELLWHY_URL", guarded.url)
    monkeypatch.setenv("TELLWHY_API_KEY", "key\n")
    with Client() as client:
        made = client.create_key("train", name="shop")
        client.revoke_key(made["id"])
        assert made["id"] not in [key["id"] for key in client.api_keys()]


def test_data_past_the_limits_is_split_or_scored(admin, name, tmp_path, monkeypatch):
    model = admin.train(ROWS, model=name, **FRUIT)
    frame, labels = pd.DataFrame(ROWS), [row["fruit"] for row in ROWS]
    frame.to_csv(path := tmp_path / "fruit.csv", index=False)
    assert [row["prediction"] for row in admin.predict(name, path)] == labels
    monkeypatch.setattr(predicting, "BATCH_ROWS", 8)
    with Client(admin.connection.url, admin.create_key("predict")["key"]) as caller:
        assert caller.predict(name, frame)["prediction"].tolist() == labels
        assert [row["prediction"] for row in caller.explain(name, ROWS)] == labels
        with pytest.raises(Refused, match=r"rows\[0\].*counted from position 12"):
            caller.predict(name, [*ROWS, QUESTION | {"grams": "heavy"}])
        with pytest.raises(Refused, match="too_many_rows"):
            caller.predict(name, path)
        assert caller.model(model)._repr_html_() is None


def test_one_version_answers_all_the_batches(admin, guarded, name):
    admin.train(ROWS, model=name, **FRUIT)
    admin.train([row | {"fruit": row["fruit"].upper()} for row in ROWS], model=name, **FRUIT)
    rows = [ROWS[0] | {"colour": "blue"}, *ROWS]
    with Client(
        guarded.url, "key", on_warning=lambda _: admin.promote(name, 2, force=True)
    ) as client:
        assert all(row["prediction"].islower() for row in client.predict(name, rows))
    assert admin.model(name).version == 2


def test_a_notebook_shows_the_report_and_runs_no_script(client, name, browser, monkeypatch):
    model = client.train(ROWS, model=name, **FRUIT)
    page = browser.new_page()
    page.set_content(model._repr_html_())
    assert name in page.frame_locator("iframe").locator("h1").inner_text()
    # Even if the service failed to escape a user's text.
    script = "<script>document.body.textContent = parent.document.title = 'ran'</script>"
    monkeypatch.setattr(model, "report", lambda: f'"></iframe><h1>text</h1>{script}')
    page.set_content(model._repr_html_())
    assert page.frame_locator("iframe").locator("h1").inner_text() == "text"
    assert page.title() == "" and page.locator("script").count() == 0
