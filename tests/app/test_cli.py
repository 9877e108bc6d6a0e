import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from app.api.openapi.examples import ROWS
from tests.app.datasets.reading import zipped
from tests.harness.service import ROOT, TELLWHY, Server, free_port


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('db')}/cli.db"
    with Server(database_url=url, api_key="key") as server:
        yield server


@pytest.fixture
def run(server, monkeypatch):
    monkeypatch.setenv("TELLWHY_URL", server.url)
    monkeypatch.setenv("TELLWHY_API_KEY", "key")

    def run(*arguments, code=0):
        command = [*TELLWHY, *map(str, arguments)]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stderr if code else done.stdout

    return run


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "My Fruit.json"
    path.write_text(
        json.dumps(ROWS).replace("colour", "it's $(colour)").replace("plum", "pl\\u001bum")
    )
    return path


def test_train_prints_scores_and_a_command_that_works(run, table):
    printed = run("train", table, "--target", "fruit")
    assert "my-fruit@1" in printed and "Accuracy" in printed and "\x1b" not in printed
    curl = printed[printed.index("curl ") :]
    assert json.loads(subprocess.check_output(curl, shell=True))["model"] == "my-fruit"
    assert run("predict", "my-fruit", table).splitlines()[1].split()[:2] == ["0", "apple"]
    assert len(run("predict", "my-fruit", table, "--csv").splitlines()) == 13
    row = "grams=110", "width_cm=5.6", "it's $(colour)="
    reply = json.loads(run("predict", "my-fruit", *row, "--json", "--explain"))
    assert reply["predictions"][0]["label"] == "lemon"


def test_versions_are_promoted_listed_and_rolled_back(run, table):
    for k in (2, 3):
        job = run(
            "train", table, "--algorithm=kmeans", "--model=groups", f"--param=k={k}", "--json"
        )
    assert json.loads(job)["id"] in run("jobs")
    run("promote", "groups", 2)
    assert "live=2" in run("models")
    assert "k=3" in run("models", "groups")
    assert json.loads(run("rollback", "groups", "--json"))["version"] == 1


def test_a_job_takes_its_aims_from_flags(run, server, tmp_path):
    lines = [
        f"{n},{n % 8},{n % 2 * 5 + n % 3},{n % 7},{['<=50K', '>50K'][n % 2]}" for n in range(64)
    ]
    (path := tmp_path / "pay.csv").write_text("\n".join(["day,shop,x,noise,y", *lines]))
    train = "train", path, "--algorithm=decision-tree", "--exclude=noise", "--json"
    run(*train, "--target=y", "--metric=accuracy", "--costs", "<=50K=9", "--group-by=shop")
    card = server.api.ok("GET", "/v1/models/pay")
    assert (card["metric"], card["costs"]["<=50K"]) == ("accuracy", 9)
    assert card["recipe"]["evaluation"]["group_by"] == "shop"
    assert [feature["name"] for feature in card["features"]] == ["x"]
    run(*train, "--target=x", "--task=regression", "--time-by=day", "--promote", "--force")
    card = server.api.ok("GET", "/v1/models/pay")
    assert (card["task"], card["recipe"]["evaluation"]["time_by"]) == ("regression", "day")
    assert "RMSE" in run("evaluate", "pay", path)
    assert "CLASS=COST" in run(*train, "--target=y", "--costs=yes", code=2)
    refusal = run("promote", "pay", 1, code=1)
    assert "--force" in refusal and '"force"' not in refusal


def test_a_file_is_scored_with_its_own_columns(run, server, table, tmp_path):
    run("train", table, "--target=fruit", "--algorithm=naive-bayes", "--model=scorer")
    before = server.api.ok("GET", "/v1/datasets")["total"]
    printed = run("predict", "scorer", table, "--csv", "--keep-columns")
    assert printed.startswith("grams,width_cm,it's $(colour),fruit,prediction,probability_apple")
    assert len(printed.splitlines()) == 13
    run("score", "scorer", table, "-o", output := tmp_path / "scored.jsonl")
    first = json.loads(output.read_text().splitlines()[0])
    assert (first["grams"], first["prediction"]) == (170, "apple")
    assert json.loads(run("evaluate", "scorer", table, "--json"))["accuracy"] == 1
    assert server.api.ok("GET", "/v1/datasets")["total"] == before
    assert "no folder" in run("score", "scorer", table, "-o", tmp_path / "no" / "x.csv", code=2)
    assert ".xlsx file cannot" in run("score", "scorer", table, "-o", tmp_path / "x.xlsx", code=2)


def test_a_model_of_one_text_scores_lines_and_zips(run, server, tmp_path):
    texts = {"billing": "Hello, my invoice is wrong", "post": "Well, my parcel is late"}
    rows = [{"message": f"{texts[team]} {n}", "team": team} for team in texts for n in range(20)]
    server.api.train("naive-bayes", model="router", rows=rows, target="team")

    def scored(*arguments):
        lines = run("score", "router", *arguments, "--format=jsonl").splitlines()
        return {row["prediction"]: row["text"] for row in map(json.loads, lines)}

    (path := tmp_path / "inbox.txt").write_text("\n".join(texts.values()))
    assert "Set --read format=lines" in run("score", "router", path, code=1)
    assert scored(path, "--read=format=lines") == texts
    files = {f"{n}.txt": text for n, text in enumerate(texts.values())}
    (path := tmp_path / "inbox.zip").write_bytes(zipped(files))
    assert scored(path) == texts
    assert run("export", "router", code=1).endswith("has 'message'. Use `tellwhy score`.\n")


def test_a_model_is_exported_in_each_format(run, server, tmp_path):
    server.api.train("decision-tree", model="exported", rows=ROWS, target="fruit")
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("create table fruit as select 110 grams, 5.6 width_cm, 'yellow' colour")
        assert "lemon" in database.execute(run("export", "exported", "--table=fruit")).fetchone()
    for name, route in ("model.onnx", "export?format=onnx"), ("model.npz", "file"):
        run("export", "exported", "-o", path := tmp_path / name)
        assert path.read_bytes() == server.api.get(f"/v1/models/exported/{route}").content


def test_outcomes_are_recorded_and_drift_is_shown(run, server, tmp_path):
    rows = [{"x": n % 2 * 10 + n / 100, "y": "ab"[n % 2]} for n in range(200)]
    server.api.train("naive-bayes", model="watched", rows=rows, target="y")
    run("predict", "watched", "x=0.5", "--id=007")
    assert "recorded: 1" in run("outcomes", "watched", "007=a", "other=b")
    assert "too few rows" in run("monitor", "watched", "--check", "--since=2020-01-01")
    server.api.predict("watched", *[[row["x"] + 300] for row in rows], ids=list(range(200)))
    (path := tmp_path / "outcomes.csv").write_text("id,actual\n" + "0,a\n1,b\n999,a\n")
    assert json.loads(run("outcomes", "watched", path, "--json"))["unknown"] == ["999"]
    printed = run("monitor", "watched")
    assert "drifted, 201 rows" in printed and "the mean is" in printed and "Accuracy" in printed
    run("monitor", "watched", "--check", code=4)
    assert "watched@1 on the outcomes" in run("evaluate", "watched", "--outcomes")
    assert "watched@2: naive-bayes on 203 rows" in run("retrain", "watched", "--outcomes")
    (path := tmp_path / "more.csv").write_text("x,y\n0.7,a\n")
    job = json.loads(run("retrain", "watched", "--append", path, "--promote", "--json"))
    assert (job["version"], job["promoted"]) == (3, True)
    printed = run("retrain", "watched", "--no-outcomes", "--promote")
    assert "on 201 rows" in printed and "Version 4 is now live, in place of version 3." in printed


def test_a_files_rows_are_kept_under_its_ids(run, server, tmp_path):
    server.api.train("naive-bayes", model="kept", rows=ROWS, target="fruit")
    path, header = tmp_path / "orders.csv", "order;grams;width_cm;colour\n"
    path.write_text(header + "007;110;5,6;yellow\n7;180;7,5;red\n")
    predict = "predict", "kept", path, "--id-column=order"
    assert run(*predict).splitlines()[1].split()[:3] == ["0", "007", "lemon"]
    assert json.loads(run(*predict, "--json"))["ids"] == ["007", "7"]
    without_ids = run("predict", "kept", path, "--csv").splitlines()
    assert run(*predict, "--csv").splitlines() == [
        f"{id},{line}" for id, line in zip(["order", "007", "7"], without_ids, strict=True)
    ]
    assert "--csv" in run(*predict, "--keep-columns", code=2)
    assert "recorded: 2" in run("outcomes", "kept", "007=lemon", "7=apple")
    first, _ = server.api.ok("GET", "/v1/models/kept/predictions")["items"]
    assert first["id"] == "007"
    assert first["row"] == {"grams": 110, "width_cm": 5.6, "colour": "yellow"}
    assert "no column 'key'" in run("predict", "kept", path, "--id-column=key", code=1)
    assert "of their own" in run("predict", "kept", path, "--id-column=grams", code=1)
    for second_id, refusal in ("a", "given twice"), ("", "rows[1] has no id"):
        path.write_text(header + f"a;110;5,6;yellow\n{second_id};180;7,5;red\n")
        assert refusal in run("predict", "kept", path, "--id-column=order", code=1)


def test_a_better_version_is_compared_with_the_one_that_it_replaces(run, server, tmp_path):
    def table(name, start, slope):
        lines = [f"{x},{slope * x}" for x in range(start, 300, 3)]
        (path := tmp_path / name).write_text("\n".join(["x,y", *lines]))
        return path

    run("train", table("old.csv", 0, 1), "--model=line", "--target=y", "--algorithm=decision-tree")
    test = "--test", table("test.csv", 2, 2), "--if-better"
    printed = run("retrain", "line", table("new.csv", 1, 2), *test)
    comparison = server.api.ok("GET", "/v1/jobs/latest")["comparison"]
    old = json.loads(run("evaluate", "line@1", test[1], "--json"))["rmse"]
    new = server.api.ok("GET", "/v1/models/line")["score"]
    scores = {"score": pytest.approx(new), "live_score": pytest.approx(old)}
    assert comparison == {"metric": "rmse", "rows": 100, "live_version": 1, **scores}
    assert "100 test rows that neither learnt from" in printed
    assert f"its rmse is {new:.4g} against {old:.4g}." in printed
    lost = json.loads(run("retrain", "line", tmp_path / "old.csv", *test, "--json"))
    assert not lost["promoted"] and lost["comparison"]["live_version"] == 2


def test_prices_and_reasons_are_printed_for_people(run, tmp_path):
    lines = [f"{n},{n % 9},{200_000 + n % 9 * 30_000 + n * 37 % 1000}" for n in range(200)]
    (path := tmp_path / "flats.csv").write_text("\n".join(["week,rooms,price", *lines, "0,x,2e5"]))
    train = "train", path, "--target=price", "--algorithm=knn", "--time-by=week"
    done = subprocess.run([*TELLWHY, *train], cwd=ROOT, capture_output=True, text=True, check=True)
    assert done.stderr.count("In 'rooms'") == 1
    assert "on the latest rows by 'week'" in done.stdout
    printed = run("predict", "flats", "rooms=2", "--explain")
    assert printed.splitlines()[1].split()[1].startswith("260,")
    assert "  neighbours:" in printed and "{" not in printed
    assert "e+0" not in done.stdout + printed


def test_messages_name_flags_and_commands(run, table, monkeypatch, tmp_path):
    assert "`tellwhy models` lists" in run("models", "absent", code=1)
    both = "--target=fruit", "--feature=grams", "--exclude=grams"
    assert "both --feature and --exclude" in run("train", table, *both, code=1)
    (path := tmp_path / "header.csv").write_text("a,b\n")
    assert "--read header=false" in run("train", path, "--target=a", "--read=header=true", code=1)
    path.write_text("note\n" + "".join(f"this is note number {i}\n" for i in range(40)))
    assert "add --task classification" in run("train", path, "--target=note", code=1)
    assert "--json" in run("predict", "any", table, "--csv", "--explain", code=2)
    monkeypatch.delenv("TELLWHY_API_KEY")
    refusal = run("models", code=1)
    assert "TELLWHY_API_KEY" in refusal and "Bearer" not in refusal


def test_keys(run):
    made = json.loads(run("keys", "create", "--name", "shop", "--json"))
    assert "shop" in run("keys", "list")
    run("keys", "revoke", made["id"])
    assert "shop" not in run("keys", "list")


def test_exit_codes(run, table, server):
    before = server.api.ok("GET", "/v1/datasets")["total"]
    assert "Did you mean 'fruit'?" in run("train", table, "--target", "friut", code=1)
    assert server.api.ok("GET", "/v1/datasets")["total"] == before
    failing = "--algorithm=kmeans", "--feature=fruit", "--param=k=5"
    assert "distinct" in run("train", table, *failing, code=1)
    assert "--target" in run("train", table, code=2)
    assert "tellwhy serve" in run("models", "--url", f"http://127.0.0.1:{free_port()}", code=3)


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "tellwhy", "--help"]
    imports = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pydantic", "httpx", "sqlalchemy"}
