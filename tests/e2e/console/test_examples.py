"""The example clients and the demo, run as their users run them."""

import json
import os
import subprocess
import sys
import unittest

from serving import EXAMPLES, Client, Server
from waiting import wait_for


class Examples(unittest.TestCase):
    def start(self, command, **options):
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.terminate)
        return process.stdout

    def check_client(self, *program):
        server = Server(self, token="sesame")
        command = [*program, server.url]

        def run(*arguments):
            return subprocess.run(
                [*command, *arguments],
                env=server.environment,
                check=False,
                capture_output=True,
                text=True,
            )

        row = {"id": "a", "qty": 2**63 - 1}
        self.assertEqual(run("publish", "items", json.dumps(row)).stderr, "")
        self.assertEqual(json.loads(run("snapshot", "SELECT * FROM items").stdout), row)
        self.assertIn("qyt", run("snapshot", "SELECT qyt FROM items").stderr)

        sql = "SELECT qty - 1 + 1 AS qty FROM items"
        lines = self.start([*command, "subscribe", sql], env=server.environment)
        self.assertEqual(
            [next(lines).split()[0] for _ in range(3)], ["snapshot_begin", "add", "snapshot_end"]
        )
        server.client.publish("items", [{"id": "a", "qty": 1}])
        event, data = next(lines).split(" ", 1)
        self.assertEqual((event, json.loads(data)["row"]), ("update", {"qty": 1}))

    def test_python_client(self):
        self.check_client(sys.executable, EXAMPLES / "clients/client.py")

    def test_java_client(self):
        self.check_client("java", EXAMPLES / "clients/Client.java")

    def test_demo_moves(self):
        command = [
            EXAMPLES / "liveql/demo.py",
            "--weir",
            os.environ["WEIR"],
            "--listen",
            "127.0.0.1:0",
        ]
        url = next(word for word in next(self.start(command)).split() if word.startswith("http://"))
        client = Client(url)
        latest = "SELECT MAX(transactionID) FROM ItemsSales"
        first = client.snapshot(latest)
        wait_for(lambda: client.snapshot(latest) != first, what="a new sale")
        for sql in (EXAMPLES / "liveql/queries.sql").read_text().split(";")[:-1]:
            with self.subTest(sql):
                self.assertTrue(any(event == "add" for event, _ in client.subscribe(sql)))
