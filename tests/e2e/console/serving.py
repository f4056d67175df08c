"""A `weir serve` on loopback, for the length of one test."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from waiting import wait_for

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
sys.path.append(str(EXAMPLES / "clients"))

from client import Client

SCRIPT = """
CREATE TABLE items (id VARCHAR PRIMARY KEY, qty BIGINT);
CREATE TABLE sales (n BIGINT PRIMARY KEY, ts TIMESTAMP, shop VARCHAR, price DECIMAL(18, 2));
CREATE STREAM notes (body VARCHAR);
CREATE ALERT oversold WITH (message = 'too few of $id') AS SELECT id FROM items WHERE qty = -1;
"""


class Server:
    def __init__(self, test, token=None):
        folder = tempfile.TemporaryDirectory()
        test.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.environment = os.environ | ({"WEIR_TOKEN": token} if token else {})
        self.address = "127.0.0.1:0"
        (self.folder / "app.sql").write_text(SCRIPT)
        test.addCleanup(self.stop)
        self.start()
        self.url = f"http://{self.address}"
        self.client = Client(self.url, token)

    def start(self):
        """After `stop`, this starts it again with the same address and state."""
        command = [os.environ["WEIR"], "serve", "-f", "app.sql", "--listen", self.address]
        log = self.folder / "log"
        with log.open("w") as messages:
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=self.environment, stderr=messages
            )
        wait_for(lambda: log.read_text().endswith("\n"), what="the server's first line")
        assert "listening on" in log.read_text(), log.read_text()
        self.address = log.read_text().split("http://")[1].split()[0]

    def stop(self):
        self.process.terminate()
        self.process.wait()
