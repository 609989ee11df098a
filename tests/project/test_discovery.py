"""A project's graph, and its mistakes."""

import pytest

from tests.projects import RAW

SCRIPT = "--| kind: script\n"


def upstream(project, name):
    read = project.read()
    assert read.mistakes == []
    return sorted(read.upstream[name])


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("from RAW.Orders", ["raw.orders"]),
        ('select 1 where 1 in (select id from warehouse."raw".orders)', ["raw.orders"]),
        ("with orders as (from stg.orders) from orders", ["stg.orders"]),
        ("select 'raw.orders' -- from dw.orders", []),
        ("from stg.orders_rejects", ["stg.orders"]),
        ("--| depends_on: [dw.orders, 'asset:api/Orders']\nselect 1", ["dw.orders"]),
        ("pivot dw.orders on status", ["dw.orders"]),
        (SCRIPT + "create table x.y as from raw.orders, dw.orders", ["dw.orders", "raw.orders"]),
        ("--| dialect: bigquery\nSELECT * FROM `my-project.raw.orders`", ["raw.orders"]),
    ],
)
def test_dependencies_come_from_the_tables_that_a_query_reads(project, sql, expected):
    project.orders().task("mart.x", sql, pipeline="other")
    assert upstream(project, "mart.x") == expected


@pytest.mark.parametrize(
    "write",
    [
        "insert or replace into raw.orders (id) values (1)",
        "update raw.orders set id = 1",
        "delete from raw.orders",
        "truncate raw.orders",
        "merge into raw.orders using (select 1 as id) using (id) when matched then delete",
        "alter table if exists raw.orders add column x int",
        "copy raw.orders from 'x.csv'",
    ],
)
def test_a_script_that_writes_a_table_runs_between_its_task_and_its_readers(project, write):
    project.orders().task("zz.fix", SCRIPT + write)
    assert upstream(project, "zz.fix") == ["raw.orders"]
    assert upstream(project, "dw.orders") == ["raw.orders", "zz.fix"]


@pytest.mark.parametrize(
    "sql", ["copy raw.orders (id) to 'x.csv'", "comment on table raw.orders is 'x'"]
)
def test_a_script_that_only_names_a_table_does_not_write_it(project, sql):
    project.orders().task("zz.export", SCRIPT + sql)
    assert project.read().script_written == {}


def test_plain_comments_at_the_top_are_the_description(project):
    project.task("dw.x", "-- One.\n--| kind: view\n-- Two.\n\nselect 1 -- Not this.")
    assert project.read().tasks["dw.x"].description == "One.\nTwo."


@pytest.mark.parametrize(
    ("path", "text", "line", "words"),
    [
        ("dw/x.sql", "select 1,\n  2 frm a b", 2, "syntax error"),
        ("dw/x.sql", "-- é\n--| knd: view\nselect 1", 2, "Did you mean `kind`?"),
        ("dw/x.sql", "--| kind: merg\nselect 1", 1, "Did you mean `merge`?"),
        ("dw/x.sql", "--| key: id\nselect 1", 1, "It goes with `kind: merge`"),
        ("dw/x.sql", "\n--| kind: merge\nselect 1", 2, "add `key:`"),
        ("dw/x.sql", "--| kind: view\n--| kind: view\nselect 1", 2, "set twice"),
        ("dw/x.sql", "-- | kind: view\nselect 1", 1, "starts with `--|`"),
        ("dw/x.sql", "select 1\n--| kind: view", 2, "above the SQL"),
        ("dw/x.sql", "--| timeout: 5\nselect 1", 1, "a unit"),
        ("dw/x.sql", "--| depends_on: raw.order\nselect 1", 1, "Did you mean `raw.orders`?"),
        ("dw/x.sql", "select 1;\nselect 2", 2, "kind: script"),
        ("dw/x.sql", "create table dw.x (a int)", 1, "kind: load"),
        ("dw/x.sql", "-- Nothing yet.", 1, "no SQL"),
        ("dw/x.sql", "select 'open", 1, "Correct the SQL"),
        ("dw/x.sql", "select\n getvariable('nope')", 2, "unknown variable `nope`"),
        ("dw/x.sql", "select pending('stg.orders')", 1, "for checks"),
        ("dw/x.sql", "select 1\nfrom dw.x", 2, "needs no watermark"),
        ("dw/x.sql", SCRIPT + "select 1;\ncommit", 3, "one transaction already"),
        ("dw/x.sql", "--| kind: load\n--| files: a\ncreate table dw.y (a int)", 3, "not `dw.y`"),
        ("dw/x.sql", "--| kind: load\n--| files: *.csv\ncreate table dw.x (a int)", 2, "quotes"),
        ("dw/x.sql", "--| dialect: bigquery\nSELECT 1\nFROM (", 3, "read as bigquery"),
        ("dw/x.sql", SCRIPT + "use stg; delete from orders", 2, "with its schema"),
        ("dw/x.sql", SCRIPT + "set schema = 'stg'", 2, "with its schema"),
        ("check/x.sql", "assert true", 1, "`checks/` folder"),
        ("dw/my orders.sql", "select 1", 1, "letters, digits and underscores"),
        ("warehouse/x.sql", "select 1", 1, "cannot tell the schema"),
        ("x.sql", "select 1", 1, "into a schema's folder"),
        ("checks/c.sql", "--| before: dw.order\nassert true", 1, "Did you mean `dw.orders`?"),
        ("checks/c.sql", "--| before: dw.orders\n--| after: dw.orders\nassert true", 2, "either"),
        ("checks/c.sql", "--| criticality: fatal\nassert true", 1, "'break', 'critical' or"),
        ("checks/c.sql", "delete from raw.orders", 1, "a check holds"),
        (
            "checks/c.sql",
            "--| before: raw.orders\nassert\npending('dw.orders') > 0",
            3,
            "no guarded",
        ),
        ("pipeline.yaml", "timezone: UTC\nshedule: every 2 hours", 2, "Did you mean `schedule`?"),
        ("pipeline.yaml", "notify:\n  too: a@example.com", 2, "Did you mean `to`?"),
        ("pipeline.yaml", "notify:\n  to: [a@example.com,\n    nobody]", 3, "not a mail address"),
        ("pipeline.yaml", "notify: a@example.com", 1, "holds settings"),
        ("pipeline.yaml", "notify:\n  heartbeat: ${NOT_SET}", 2, "NOT_SET"),
        ("pipeline.yaml", "timezone: Europe/Pariss", 1, "Europe/Paris"),
        ("pipeline.yaml", "schedule: 61 * * * *", 1, "cron line"),
        ("pipeline.yaml", "schedule: 0 0 30 2 *", 1, "cron line"),
        ("pipeline.yaml", "schedule: */5 * * * *", 1, "quotes"),
        ("pipeline.yaml", "retries: 1\n\ttimeout: 1 hour", 2, "not valid YAML"),
        ("pipeline.yaml", "vars: {a: " + "[" * 50_000, 1, "deep"),
        ("pipeline.yaml", "vars: &a {a: *a}", 1, "deep"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_is_given_with_its_file_its_line_and_its_fix(project, path, text, line, words):
    project.orders().write(f"sql/shop/{path}", "")
    (project.root / "sql/shop" / path).write_text(text)
    [mistake] = project.mistakes()
    assert mistake.startswith(f"sql/shop/{path}:{line}: ")
    assert words in mistake


def test_a_mistake_stops_only_its_own_pipeline(project):
    project.orders().task("mart.x", "selec 1 from", pipeline="other")
    assert {p.name: len(p.mistakes) for p in project.read().pipelines.values()} == {
        "other": 1,
        "shop": 0,
    }


def test_two_pipelines_cannot_make_one_table(project):
    project.orders().task("raw.orders", RAW, pipeline="other")
    assert ["makes `raw.orders` too" in mistake for mistake in project.mistakes()] == [True, True]


def test_a_query_cannot_read_across_databases(project):
    project.orders().task("mart.x", "from dw.orders", pipeline="other")
    project.configure("database: var/other.duckdb", pipeline="other")
    [mistake] = project.mistakes()
    assert "`dw.orders` is in another database" in mistake


@pytest.mark.parametrize("broken", ["retries: many", "vars: [oops", "timeout: 1: 2", "  x: 1"])
def test_a_broken_pipeline_keeps_its_schedule_and_recipients(project, broken):
    project.orders().configure(f"schedule: every 2 hours\n{broken}\nnotify:\n  to: a@example.com")
    pipeline = project.read().pipelines["shop"]
    assert pipeline.mistakes
    assert (pipeline.config.schedule.every, pipeline.config.notify.to) == (120, ("a@example.com",))


def test_files_as_people_save_them_give_the_same_project(project):
    project.orders().configure(
        "timezone: Europe/Paris\nnotify: {to: [a@example.com], digest: '17:00'}"
    )
    clean = project.read()
    typed = "\ufeffTimeZone :\xa0europe/paris \r\n"
    typed += "notify:\r\n\tTo: Team <a@example.com>;\r\n\tdigest: 17:00\r\n"
    (project.root / "sql/shop/pipeline.yaml").unlink()
    (project.root / "sql/shop/pipeline.yml").write_bytes(typed.encode())
    (project.root / "sql/shop/raw/orders.sql").unlink()
    saved = "\ufeff--|Kind: MERGE\r\n--|  key: ID\r\n--| latest-by: Version\r\nfrom stg.orders;\r\n"
    (project.root / "sql/shop/raw/Orders.SQL").write_bytes(saved.encode())
    assert project.mistakes() == []
    assert project.read().pipelines["shop"].config == clean.pipelines["shop"].config
    assert project.read().tasks["raw.orders"].header == clean.tasks["raw.orders"].header


def test_values_stay_as_typed(project):
    project.environment["ZIP"] = "06503"
    project.configure("vars:\n  country: NO\n  zip: ${ZIP}\n  n: 5\n  text: '5'\n  at: 12:30")
    project.task(
        "stg.x",
        "--| kind: load\n--| files: a\n--| null_values: [NULL, NO, 0.0]\ncreate table x (a int)",
    )
    read = project.read()
    assert read.pipelines["shop"].config.vars == dict(
        country="NO", zip="06503", n=5, text="5", at="12:30"
    )
    assert read.tasks["stg.x"].header.null_values == ("NULL", "NO", "0.0")


def test_a_file_past_the_size_limit_is_refused(project):
    project.task("dw.x", "select 1" + " " * 2_000_000)
    assert "limit of 2 MB" in project.mistakes()[0]


def test_pending_takes_no_view(project):
    project.orders().task("raw.v", "--| kind: view\nfrom raw.orders")
    project.task("dw.t", "from raw.v")
    project.check("c", "assert pending('raw.v') > 0", before="dw.t")
    assert "holds no rows of its own" in project.mistakes()[0]
