"""The web console, used with a mouse and a keyboard against a real server."""

import json
import random
import unittest

from chromium import Chromium
from serving import Server
from waiting import wait_for

HOSTILE = '<img src=x onerror="document.title=1"><b>&amp;'
ROWS = ".window [role=row]"
CELLS = "[...node.children].slice(1).map((cell) => cell.textContent)"
STATE = ".result .state"


class Console(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.page = Chromium()
        cls.addClassCleanup(cls.page.close)

    def tearDown(self):
        self.page.call("Page.navigate", url="about:blank")
        faults, self.page.faults = self.page.faults, []
        self.assertEqual(faults, [])

    def visit(self, token=None, **tables):
        self.server = Server(self, token)
        for table, rows in tables.items():
            self.publish(*rows, table=table)
        self.page.call("Page.navigate", url=self.server.url)
        self.page.expect(STATE, ["Not run"])

    def publish(self, *rows, table="items"):
        self.server.client.publish(table, rows)

    def ask(self, sql, keys="Ctrl+Enter"):
        self.page.fill("main textarea", sql)
        self.page.press(keys)

    def expect_rows(self, *rows):
        self.page.expect(ROWS, list(rows), CELLS)

    def download(self, label):
        self.page.call(
            "Browser.setDownloadBehavior", behavior="allow", downloadPath=str(self.server.folder)
        )
        self.page.click(".result .button", label)
        pattern = f"*.{label.lower()}"
        written = wait_for(
            lambda: [path for path in self.server.folder.glob(pattern) if path.stat().st_size]
        )
        return written[0].read_text("utf-8-sig")

    def test_published_rows_arrive_change_and_leave(self):
        self.visit(items=[{"id": "a", "qty": 5}])
        self.ask("SELECT * FROM items WHERE qty < 20")
        self.page.expect(STATE, ["Live"])
        self.expect_rows(["a", "5"])
        self.page.evaluate("""
            window.marks = [];
            const animate = Element.prototype.animate;
            Element.prototype.animate = function (frames, options) {
              marks.push(`${options.id} ${this.textContent}`);
              return animate.call(this, frames, options);
            }""")
        self.publish({"id": "a", "qty": 6}, {"id": "b", "qty": 1})
        self.expect_rows(["a", "6"], ["b", "1"])
        self.assertIn("updated 6", self.page.evaluate("marks"))
        self.publish({"id": "a", "qty": 50})
        self.expect_rows(["b", "1"])

    def test_a_table_opens_from_the_tree(self):
        self.visit(items=[{"id": "a"}])
        self.page.click("[role=treeitem][title^=items] .twisty")
        self.page.expect("[role=treeitem][title^=items] .detail", ["1"])
        self.page.expect("[role=treeitem].column", ["idvarchar", "qtybigint"])
        self.page.click("[role=treeitem]", "items")
        self.expect_rows(["a", "NULL"])

    def test_text_stays_text(self):
        self.visit(items=[{"id": HOSTILE, "qty": -1}])
        self.ask('SELECT id AS "<b>", qty FROM items')
        self.expect_rows([HOSTILE, "-1"])
        self.page.expect(".heading button", ["<b>", "qty"])
        self.page.click(".result .button", "Chart")
        self.page.expect(".chart .strong", [HOSTILE[:23] + "…"])
        self.page.expect(".badge", ["1"])
        self.page.click("[title=Alerts]")
        self.page.expect("#alerts li p", [f"too few of {HOSTILE}"])
        self.page.expect(".badge", [])
        self.assertEqual(self.page.each("body b, img[onerror]"), [])

    def test_digits_survive_sorting_and_download(self):
        big = 2**63 - 1
        rows = [
            {"n": big, "shop": "=1+1", "price": "1234567890123456.70"},
            {"n": big - 1, "shop": 'a;"b"', "price": -1},
        ]
        self.visit(sales=rows)
        self.ask("SELECT n, shop, price FROM sales", "Ctrl+Shift+Enter")
        self.page.expect(STATE, ["Snapshot"])
        self.page.click(".heading button", "n")
        self.expect_rows(
            [str(big - 1), 'a;"b"', "-1.00"], [str(big), "=1+1", "1234567890123456.70"]
        )
        lines = ["n,shop,price", f'{big - 1},"a;""b""",-1.00', f"{big},'=1+1,1234567890123456.70"]
        self.assertEqual(self.download("CSV").splitlines(), lines)
        self.assertEqual(json.loads(self.download("JSON"), parse_float=str)[1], rows[0])

    def test_a_large_sorted_result_keeps_up(self):
        chance = random.Random(1)

        def rows(ids):
            return [{"id": str(number), "qty": chance.randrange(10**12)} for number in ids]

        self.visit(items=rows(range(20_000)))
        self.ask("SELECT * FROM items")
        self.page.expect(STATE, ["Live"])
        self.page.click(".heading button", "qty")
        for _ in range(10):
            self.publish(*rows(chance.sample(range(22_000), 500)))
            self.publish(
                *(
                    {"id": str(number), "_op": "remove"}
                    for number in chance.sample(range(22_000), 100)
                )
            )
        self.publish({"id": "first", "qty": 0})
        self.page.expect(f"{ROWS}:first-child", [["first", "0"]], CELLS)
        self.assertLess(len(self.page.each(ROWS)), 50)
        wanted = self.server.client.snapshot("SELECT * FROM items ORDER BY qty")
        self.assertTrue(json.loads(self.download("JSON")) == wanted)
        self.page.click("[role=gridcell]")
        self.page.press("End")
        self.page.expect(f"{ROWS}:last-child", [[wanted[-1]["id"], str(wanted[-1]["qty"])]], CELLS)

    def test_a_chart_follows_time(self):
        times = ["2026-03-02T09:00:00.5Z", "2026-03-02T09:00:00Z", "2026-03-02T09:05:00Z"]
        self.visit(sales=[{"n": n, "ts": times[n], "shop": "north", "price": n} for n in (0, 1)])
        self.ask("SELECT ts, shop, price FROM sales ORDER BY ts LIMIT 9")
        self.page.expect(STATE, ["Live"])
        self.page.click(".result .button", "Chart")
        self.publish({"n": 2, "ts": times[2], "shop": "south", "price": 7.5}, table="sales")
        self.page.expect(".legend span", ["north0.00", "south7.50"])
        self.page.expect(f"{ROWS} > :last-child", ["1.00", "0.00", "7.50"])

    def test_live_rows_keep_the_order_of_their_type(self):
        ascending = {
            "ts": [
                "2026-03-02T09:00:00Z",
                "2026-03-02T09:00:00.000000001Z",
                "2026-03-02T09:00:00.5Z",
            ],
            "ts - TIMESTAMP '2026-03-02'": [
                "2026-02-20T00:00:00Z",
                "2026-03-02T09:00:00Z",
                "2026-04-02T00:00:00Z",
            ],
            "price": ["-1", "9999999999999999.98", "9999999999999999.99"],
        }
        self.visit()
        for term, values in ascending.items():
            with self.subTest(term):
                self.server.client.snapshot("DELETE FROM sales")
                self.ask(f"SELECT n, {term} AS x FROM sales ORDER BY x NULLS FIRST LIMIT 9")
                self.page.expect(".notice strong", ["No rows yet"])
                for n, value in reversed(list(enumerate([None, *values]))):
                    self.publish({"n": n, term.split()[0]: value}, table="sales")
                self.page.expect(f"{ROWS} > :nth-child(2)", ["0", "1", "2", "3"])

    def test_a_query_is_saved_renamed_and_deleted(self):
        self.visit(items=[{"id": "a", "qty": 5}])
        self.ask("SELECT id FROM items")
        self.page.expect(".recent", ["SELECT id FROM items"])
        self.page.press("Ctrl+s")
        self.page.fill("[name=name]", "low / toy")
        self.page.press("Enter")
        self.page.expect("[role=tab]", ["low / toy"])
        self.page.expect("dialog", [])

        self.page.click(".saved")
        self.page.press("F2")
        self.page.fill("[name=name]", HOSTILE)
        self.page.fill("dialog textarea", "SELECT qty FROM items")
        self.page.click("dialog button", "Save")
        self.expect_rows(["5"])
        self.page.evaluate("localStorage.clear(); sessionStorage.clear()")
        self.page.call("Page.reload")
        self.page.expect("[role=tab]", ["New query"])
        self.page.expect(".saved", [HOSTILE])

        self.page.click(".saved")
        self.expect_rows(["5"])
        self.page.click(".saved [title=Delete]")
        self.page.expect(".saved", [])
        self.page.click("#toasts button", "Undo")
        self.page.expect(".saved", [HOSTILE])
        self.page.click(".recent")
        self.page.press("Delete")
        self.page.expect(".recent", [])

    def test_opening_a_recent_delete_does_not_run_it(self):
        self.visit(items=[{"id": "a"}])
        self.ask("DELETE FROM items WHERE id = 'a'")
        self.expect_rows(["1"])
        self.publish({"id": "a"})
        self.ask("SELECT id FROM items")
        self.expect_rows(["a"])
        self.page.click(".recent", "DELETE")
        self.page.expect(STATE, ["Not run"])

    def test_an_error_is_shown_in_place(self):
        self.visit()
        self.ask("SELECT 'é😀',\n  qyt FROM items")
        self.page.expect(STATE, ["Failed"])
        self.page.expect(".editor mark", ["qyt"])
        self.page.expect(".editor .problem small", ["line 2, column 3"])
        self.page.fill("main textarea", "SELECT id FROM itemz")
        self.page.expect(".editor mark", ["itemz"])

    def test_names_are_completed(self):
        self.visit()
        self.page.click("[role=treeitem]", "items")
        self.page.fill("main textarea", "SELECT * FROM items WHERE ")
        self.page.press("q")
        self.page.press("Tab")
        self.page.expect(".editor pre", ["SELECT * FROM items WHERE qty"])

    def test_a_limit_ends_the_subscription(self):
        self.visit(items=[{"id": "a"}])
        self.ask("SELECT id FROM items LIMIT 1")
        self.page.expect(STATE, ["Live"])
        self.publish({"id": "b"})
        self.page.expect(STATE, ["Failed"])
        self.expect_rows(["a"])

    def test_a_skipped_row_is_reported(self):
        self.visit()
        self.ask("SELECT STREAM CAST(body AS INT) FROM notes")
        self.page.expect(STATE, ["Live"])
        self.publish({"body": "many"}, {"body": "7"}, table="notes")
        self.expect_rows(["7"])
        self.page.expect(".problem.mild", [True], "node.textContent.includes('many')")

    def test_it_asks_for_the_token_and_reconnects(self):
        self.visit(token="sesame", items=[{"id": "a"}])
        for token, problems in [
            ("wrong", ["The server did not accept that token."]),
            ("sesame", []),
        ]:
            self.page.fill("[name=token]", token)
            self.page.press("Enter")
            self.page.expect("dialog .problem", problems)
        self.page.expect("#connection", [self.server.address])
        self.ask("SELECT id FROM items")
        self.expect_rows(["a"])
        self.server.stop()
        self.page.expect(STATE, ["Reconnecting"])
        self.server.start()
        self.publish({"id": "b"})
        self.expect_rows(["a"], ["b"])
