import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest
import sqlalchemy as sa

from app.errors import Unusable
from app.registry.database import Database
from app.registry.schema import migrate
from tests.app.fruit import QUESTION, ROWS, problem, train_fruit
from tests.harness.postgres import Postgres
from tests.harness.proxies import find_program, pgbouncer
from tests.harness.requirements import require
from tests.harness.service import ROOT, TELLWHY, Server, eventually, free_port
from tests.hosts.starting import assert_works, refusal


def run_sql(url, statements):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statements)
        return cursor.fetchall() if cursor.description else None


def name_of(url):
    return url.rpartition("/")[2]


def set_read_only(url, value):
    """For the whole server, open connections included, as a managed one does when it is full."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        connection.execute("SELECT pg_reload_conf()")
    eventually(lambda: run_sql(url, "SHOW default_transaction_read_only") == [(value,)])


@pytest.mark.parametrize(
    "grant", ["", "GRANT CREATE ON SCHEMA public TO {0}", "GRANT CREATE ON DATABASE {0} TO {0}"]
)
def test_a_missing_right_is_named_with_a_remedy_that_works(postgres, grant):
    owners = postgres.new_database()
    name = name_of(owners)
    run_sql(owners, f"CREATE USER {name}; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    run_sql(owners, grant.format(name))
    url = owners.replace("tellwhy@", f"{name}@")
    line = refusal(database_url=url)
    assert "permission denied" in line
    run_sql(owners, re.search("GRANT.*;", line)[0])
    migrate(Database(url))


def test_an_encoding_that_cannot_hold_every_text_is_refused(postgres):
    url = postgres.new_database("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    assert re.search("LATIN1.*--encoding=UTF8", refusal(database_url=url))


def test_sql_ascii_holds_every_text(postgres):
    url = postgres.new_database("ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    rows = [{"重さ": row["grams"], "果物": f"{row['fruit']} 🍋"} for row in ROWS]
    with Server(database_url=url) as server:
        model = server.api.train("decision-tree", rows=rows, target="果物")["model"]
        assert server.api.labels(model, {"重さ": 110}) == ["lemon 🍋"]
        assert "重さ" in server.api.get(f"/v1/models/{model}").text


@pytest.mark.parametrize(
    "theirs",
    [
        "CREATE TABLE alembic_version AS SELECT 'ae1027a6acf' AS version_num",
        "CREATE TABLE alembic_version AS SELECT '0001' AS version_num",
        "CREATE TABLE jobs (title text)",
    ],
)
def test_another_programs_database_is_refused_and_left_alone(database_url, theirs):
    engine = Database(database_url).engine
    with engine.begin() as connection:
        connection.execute(sa.text(theirs))
    assert "another program's" in refusal(database_url=database_url)
    assert len(sa.inspect(engine).get_table_names()) == 1


@pytest.mark.slow
def test_an_address_that_leads_nowhere_is_refused_without_its_password():
    for hosts in (f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()},127.0.0.1:{free_port()}"):
        line = refusal(database_url=f"postgresql://me:hunter2@{hosts}/db")
        assert "Check that the server runs" in line and "hunter2" not in line


@pytest.mark.parametrize("hosts", ["a:port", "a:1,b:port", "a,[::1"])
def test_a_malformed_address_is_refused(hosts):
    with pytest.raises(Unusable, match="Write it as"):
        Database(f"postgresql://me@{hosts}/db")


@pytest.fixture
def own_postgres(postgres):
    """One that a test may make read-only."""
    with Postgres() as server:
        yield server


def test_a_database_that_turns_read_only_is_reported_and_recovers(own_postgres):
    url = own_postgres.new_database()
    with Server(database_url=url) as server:
        model = assert_works(server)
        set_read_only(url, "on")
        eventually(lambda: not server.api.ok("GET", "/health/ready")["database"])
        problem(server.api.post("/v1/datasets", content="a\n1\n"), 503, "database_read_only")
        assert server.api.labels(model, QUESTION) == ["lemon"]
        assert server.api.ok("GET", "/v1/models")["total"] == 1
        assert "is read-only" in refusal(database_url=url)
        set_read_only(url, "off")
        eventually(lambda: server.api.ok("GET", "/health/ready")["database"])
        assert_works(server)


def test_of_several_hosts_it_follows_the_one_that_takes_writes(own_postgres):
    first = own_postgres.new_database()
    with Postgres(standby_of=own_postgres) as standby:
        second = first.replace(f":{own_postgres.port}/", f":{standby.port}/")
        ports = free_port(), standby.port, own_postgres.port
        hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
        with Server(database_url=f"postgresql://tellwhy@{hosts}/{name_of(first)}") as server:
            assert_works(server)
            eventually(lambda: run_sql(second, "SELECT status FROM jobs") == [("succeeded",)])
            set_read_only(first, "on")
            standby.promote()
            assert_works(server)
        assert run_sql(second, "SELECT count(*) FROM versions") == [(2,)]


def test_behind_pgbouncer_in_transaction_mode(postgres, sqlite_url):
    require(find_program("pgbouncer"), "PgBouncer")
    direct = postgres.new_database()
    with pgbouncer(postgres.port, name_of(direct)) as url, ExitStack() as stack:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda _: migrate(Database(url)), range(4)))
            server = stack.enter_context(Server(database_url=url))
            list(pool.map(lambda _: assert_works(server), range(6)))
        job = train_fruit(server.api)
        path, body = f"/v1/models/{job['model']}/scorings?wait=300", {"dataset": job["dataset"]}
        assert server.api.ok("POST", path, json=body)["status"] == "succeeded"
        copy = [*TELLWHY, "copy-database", sqlite_url]
        subprocess.run(copy, cwd=ROOT, env=server.environment, check=True)
        assert not re.findall('.*"level":"(?:warning|error)".*', server.output)
        stack.close()
        # The pool's next client must find nothing of ours on its connections.
        locks = f"pg_locks JOIN pg_database d ON d.oid = database AND datname = '{name_of(url)}'"
        assert not run_sql(direct, f"SELECT objid FROM {locks} WHERE locktype = 'advisory'")
        for _ in range(3):
            assert run_sql(url, "SHOW idle_in_transaction_session_timeout") == [("0",)]
            assert not run_sql(url, "SELECT name FROM pg_prepared_statements")
