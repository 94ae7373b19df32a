"""The web console, in a real browser."""

import json
import random
import re

import pytest
from browser import cells, chromium, console, region
from cassandra import ConsistencyLevel
from logins import PASSWORD, audit_lines
from playwright.sync_api import expect

from harness import wait_for
from members import PATIENT, create_keyspace, running_cluster
from queries import run

MARKUP = "<img src=x onerror=alert(1)></td><script>alert(2)</script>&amp;"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def submit(page, script):
    page.get_by_role("textbox", name="CQL").fill(script)
    page.keyboard.press("Control+Enter")


def assert_no_markup(page):
    assert page.locator("main img, main script").count() == 0


def test_the_editor_pages_and_traces_by_keyboard(browser, node, cql, keyspace):
    run(
        cql, f'CREATE TABLE {keyspace}.pages (k int, c bigint, "{MARKUP}" text, PRIMARY KEY (k, c))'
    )
    insert = cql.prepare(f"INSERT INTO {keyspace}.pages (k, c) VALUES (1, ?)")
    for write in [cql.execute_async(insert, [2**62 + c]) for c in range(130)]:
        write.result()
    with console(browser, node.address, "query") as page:
        expect(page.get_by_role("textbox", name="CQL")).to_be_focused()
        update = f"UPDATE pages SET \"{MARKUP}\" = '{MARKUP}' WHERE k = 1 AND c = {2**62}"
        submit(page, f"USE {keyspace}; {update};\nSELECT * FROM pages WHERE k = 1; -- end")
        result = region(page, "Result").nth(2)
        expect(result).to_contain_text("Rows 1 to 100")
        assert cells(result)[:2] == [["1", str(2**62), MARKUP], ["1", str(2**62 + 1), "null"]]
        expect(result.locator("th").last).to_have_text(f"{MARKUP}text")
        assert_no_markup(page)

        following = result.get_by_role("button", name="Next")
        for _ in range(7):
            page.keyboard.press("Tab")
            if following.evaluate("button => button === document.activeElement"):
                break
        page.keyboard.press("Enter")
        expect(result).to_contain_text("Rows 101 to 130")
        assert [int(row[1]) - 2**62 for row in cells(result)] == list(range(100, 130))
        expect(following).to_be_disabled()
        page.keyboard.press("Shift+Tab")
        page.keyboard.press("Enter")
        expect(result).to_contain_text("Rows 1 to 100")

        page.get_by_label("Trace").check()
        page.get_by_label("Consistency").select_option("QUORUM")
        submit(page, f'SELECT c FROM pages WHERE k = 1 LIMIT 1; SELECT "<b>" FROM pages; {update}')
        expect(region(page, "Trace").first).to_contain_text("Executing statement at QUORUM")
        expect(page.get_by_role("alert")).to_contain_text("Undefined column name")
        expect(page.get_by_role("alert")).to_contain_text("<b>")
        expect(page.get_by_role("button", name="Run")).to_be_enabled()
        expect(region(page, "Result")).to_have_count(2)

        refusal = "() => { try { document.body.innerHTML = '<b>' } catch (e) { return e.name } }"
        blank = page.context.new_page()
        blank.goto(page.url)
        assert blank.evaluate(refusal) == "TypeError"


def test_partitions_and_the_diagram(browser, node, cql, keyspace):
    name = f"{keyspace}.posts"
    run(
        cql,
        f"""CREATE TABLE {name} (who text, day int, at int, id int, bio text STATIC, "<b>" text,
            tags set<text>, PRIMARY KEY ((who, day), at, id))
            WITH CLUSTERING ORDER BY (at DESC, id ASC) AND comment = '{MARKUP}'""",
        f"CREATE INDEX ON {name} (tags)",
        *(f"DELETE FROM {name} WHERE who = 'gone' AND day = 1 AND at = {at}" for at in range(3)),
        f"UPDATE {name} SET bio = '{'secret' * 500}' WHERE who = '{MARKUP}' AND day = 7",
    )
    select = cql.prepare(f"SELECT \"<b>\" FROM {name} WHERE who = '{MARKUP}' AND day = ?")
    key = MARKUP + ":7"
    with console(browser, node.address, "partitions", color_scheme="dark") as page:
        page.get_by_role("combobox").select_option(name)
        page.get_by_role("button", name="Watch").click()
        wait_for(lambda: cql.execute(select, [7]) and region(page, "Most read").count(), "a list")
        assert [row[:2] for row in cells(region(page, "Most read"))] == [[key, name]]
        page.get_by_role("button", name="Scan").click()
        expect(region(page, "Largest")).to_be_visible()
        assert [row[0] for row in cells(region(page, "Largest"))] == [key, "gone:1"]
        assert [(row[0], row[4]) for row in cells(region(page, "Most deleted"))] == [
            ("gone:1", "3")
        ]
        assert_no_markup(page)

        page.get_by_role("link", name="Schema").click()
        page.get_by_label("Keyspace").select_option(keyspace)
        posts = region(page, "posts")
        expect(posts).to_contain_text(MARKUP)
        assert [(row[0], row[2]) for row in cells(posts)] == [
            *[("who", "K"), ("day", "K"), ("at", "C↓"), ("id", "C↑")],
            *[("bio", "S"), ("<b>", ""), ("{tags}", "IDX")],
        ]
        outline = f'SELECT "<b>" FROM {name} WHERE who = ? AND day = ?'
        assert set(posts.get_by_role("button").all_text_contents()) == {
            outline,
            f"DELETE FROM {name} WHERE who = ? AND day = ? AND at = ?",
            f"UPDATE {name} SET bio = ? WHERE who = ? AND day = ?",
        }
        assert_no_markup(page)
        posts.get_by_role("button", name=outline).click()
        expect(page.get_by_role("textbox", name="CQL")).to_have_value(f"{outline};")

        expect(page.locator("body")).to_have_css("background-color", "rgb(15, 19, 25)")
        page.get_by_role("button", name="Light").click()
        page.reload()
        expect(page.locator("body")).to_have_css("background-color", "rgb(243, 245, 248)")


def test_a_role_sees_only_what_it_may(browser, secured, realm):
    keyspace = realm.keyspace()
    realm.root.run(
        f"CREATE TABLE {keyspace}.t (k int PRIMARY KEY, v text MASKED WITH DEFAULT)",
        f"INSERT INTO {keyspace}.t (k, v) VALUES (1, 'secret')",
    )
    role = realm.role(f"SELECT ON {keyspace}.t").name
    with console(browser, secured.address) as page:
        expect(page.get_by_label("Role")).to_be_focused()
        page.keyboard.insert_text(role)
        page.keyboard.press("Tab")
        page.keyboard.type("x\n")
        expect(page.get_by_role("alert")).to_contain_text("incorrect")
        page.keyboard.insert_text(PASSWORD)
        page.keyboard.press("Enter")
        expect(region(page, "Ring")).to_contain_text("no SELECT permission")
        page.get_by_role("link", name="Partitions").click()
        page.get_by_role("button", name="Scan").click()
        expect(region(page, "Largest and most deleted")).to_contain_text("Only superusers")
        page.get_by_role("link", name="Query").click()
        submit(page, f"SELECT v FROM {keyspace}.t; DROP TABLE {keyspace}.t")
        expect(page.get_by_role("alert")).to_contain_text("no DROP permission")
        assert cells(page.locator("main")) == [["****"]]
        last = audit_lines(secured, "access.log")[-1]
        assert (last["user"], last["type"]) == (role, "DROP_TABLE")
        assert page.evaluate("localStorage.length + sessionStorage.length") == 0
        page.get_by_role("button", name="Log out").click()
        expect(page.get_by_label("Password")).to_be_empty()


def pretend_work(page):
    """A compaction or a repair cannot be held half done, so the answers are given one."""
    compaction = {"keyspace": "ks", "table": "t", "done_bytes": 1024, "total_bytes": 4096}
    repair = {"verb": "repair", "step": "ks.t", "done": 3, "total": 4, "unit": "parts"}
    for pattern, more in {
        "compactionstats": {"running": [compaction]},
        "jobs": {"jobs": [repair]},
    }.items():

        def answer(route, _, more=more):
            route.fulfill(json=json.loads(route.fetch().text()) | more)

        page.route(re.compile(pattern), answer)
    page.reload()


def test_the_overview_follows_a_cluster(browser, tmp_path_factory, new_node):
    shared = [
        "--endpoint-snitch=GossipingPropertyFileSnitch",
        "--stream-throughput=16KiB",
        *PATIENT,
    ]
    places = [["--dc=east", *shared], ["--dc=<b>west", *shared]]
    with running_cluster(tmp_path_factory, places) as (east, west):
        create_keyspace(east, "ks", {"east": 1})
        east.session.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v blob)")
        insert = east.session.prepare("INSERT INTO ks.t (k, v) VALUES (?, ?)")
        for key in range(100):
            east.session.execute(insert, [key, random.randbytes(50_000)])
        with console(browser, east.address) as page:
            pretend_work(page)
            ring = region(page, "Ring")
            expect(ring.get_by_role("heading", level=3)).to_have_text(["<b>west", "east"])
            assert ring.locator("circle").count() == sum(int(row[4]) for row in cells(ring))
            page.get_by_label("Ownership of").select_option("ks")
            expect(ring.locator("td:last-child")).to_have_text(["0.0%", "100.0%"])
            expect(region(page, "Compaction")).to_contain_text("1 KiB of 4 KiB")
            expect(page.get_by_label("Repairing ks.t")).to_have_attribute("value", "3")
            expect(region(page, "Repair")).to_contain_text(re.compile("up to date[01] of 1"))

            def charts_show_writes():
                east.session.execute(insert, [0, b""])
                rates, latencies = page.locator(".legend").all_text_contents()
                return re.search("Writes [.0]*[1-9]", rates) and re.search(
                    r"Writes p99 \d", latencies
                )

            wait_for(charts_show_writes, "the charts to move")
            assert page.locator("path.colour-1").first.get_attribute("d").startswith("M")

            options = ["--dc=east", "--seeds", east.address, *shared]
            joiner = new_node(*options, shards=1, start=False).start(wait=False)
            expect(region(page, "Streaming")).to_contain_text(f"the join of {joiner.address}")
            expect(ring).to_contain_text("joining")
            view = "SELECT operation, follower, progress_percentage FROM system_views.streaming"
            ((operation, follows, done),) = east.run(ConsistencyLevel.ONE, view)
            assert joiner.address in operation and follows and 0 <= done < 100
            west.node.stop()
            expect(ring.get_by_role("row", name=west.address)).to_contain_text("Down")
            page.unroute_all(behavior="ignoreErrors")
            east.node.stop()
            expect(page.locator("#banner")).to_have_text("The node does not answer.")
