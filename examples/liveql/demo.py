#!/usr/bin/env python3
"""Starts a server of app.sql, saves the queries of queries.sql in it, and runs a shop until Ctrl-C."""

import argparse
import itertools
import json
import math
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import quote

HERE = Path(__file__).resolve().parent
TICK_SECONDS = 0.2
SALES_PER_TICK = 4
HISTORY_TICKS = 1500
PRICES = {
    "toy": {"Kite": 14, "Yo-yo": 4, "Train set": 59, "Puzzle": 18, "Spinning top": 6},
    "book": {"Atlas": 42, "Cookbook": 27, "Dictionary": 35, "Novel": 12},
    "clothes": {"Raincoat": 79, "Scarf": 22, "Socks": 8, "Sun hat": 19},
    "automotive": {"Wiper blade": 16, "Jump leads": 29, "Roof rack": 120},
    "electronics": {"Headphones": 89, "Keyboard": 64, "Radio": 38, "Charger": 21},
}
ITEMS = [(item, category, price) for category in PRICES for item, price in PRICES[category].items()]

Row = dict[str, Any]


class Shop:
    """Sells at random, with a demand that rises and falls, and restocks a little too late."""

    def __init__(self) -> None:
        self.stock = {item: random.randint(20, 150) for item, _, _ in ITEMS}
        self.ids = itertools.count(1)

    def sell(self, now: float) -> Iterator[Row]:
        demand = [1.5 + math.sin(now / 25 + len(category)) for _, category, _ in ITEMS]
        for item, category, price in random.choices(ITEMS, demand, k=SALES_PER_TICK):
            if self.stock[item] < 8 and random.random() < 0.3 or self.stock[item] == 0:
                self.stock[item] += random.randint(60, 150)
            self.stock[item] = max(0, self.stock[item] - random.randint(1, 4))
            yield {
                "transactionID": next(self.ids),
                "transactionTime": datetime.fromtimestamp(now, UTC).isoformat("T", "milliseconds"),
                "Item": item,
                "category": category,
                "quantityRemaining": self.stock[item],
                "lastSoldPrice": round(price * random.uniform(0.9, 1.1), 2),
            }


def send(address: str, method: str, path: str, rows: list[Row]) -> None:
    connection = HTTPConnection(address)
    connection.request(method, f"/api/{path}", "\n".join(map(json.dumps, rows)))
    response = connection.getresponse()
    if response.status != 200:
        sys.exit(response.read().decode())
    connection.close()


def publish(address: str, sales: list[Row]) -> None:
    """Adds the sales, deletes as many of the oldest, and updates each item that was sold."""
    old_ids = [sale["transactionID"] - HISTORY_TICKS * SALES_PER_TICK for sale in sales]
    removals = [{"_op": "remove", "transactionID": old} for old in old_ids if old > 0]
    inventory = {
        sale["Item"]: {name: sale[name] for name in ("Item", "category", "lastSoldPrice")}
        | {"totalInventory": sale["quantityRemaining"]}
        for sale in sales
    }
    send(address, "POST", "tables/ItemsSales/rows", sales + removals)
    send(address, "POST", "tables/ItemsInventory/rows", list(inventory.values()))


def trade(address: str) -> None:
    for query in (HERE / "queries.sql").read_text().split(";")[:-1]:
        title, sql = query.strip().removeprefix("-- ").split("\n", 1)
        send(address, "PUT", f"saved/{quote(title)}", [{"sql": sql}])
    shop = Shop()
    past = [time.time() - ticks * TICK_SECONDS for ticks in range(HISTORY_TICKS, 0, -1)]
    publish(address, [sale for moment in past for sale in shop.sell(moment)])
    print(f"The shop is open at http://{address} until you press Ctrl-C.", flush=True)
    while True:
        time.sleep(TICK_SECONDS)
        publish(address, list(shop.sell(time.time())))


def wait_for_address(messages: Iterator[str]) -> str:
    """Passes on all that the server says besides."""
    for line in messages:
        if "listening on http://" in line:
            threading.Thread(target=sys.stderr.writelines, args=[messages], daemon=True).start()
            return line.split("http://")[1].strip()
        sys.stderr.write(line)
    sys.exit(1)


def main() -> None:
    built = shutil.which("weir", path=HERE.parent.parent / "target/release")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weir", default=built or shutil.which("weir"), help="the program to run")
    parser.add_argument("--listen", default="127.0.0.1:10080")
    options = parser.parse_args()
    if not options.weir:
        sys.exit("weir was not found: run `cargo build --release`, or give --weir")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as state:
        command = [
            options.weir,
            "serve",
            "-f",
            HERE / "app.sql",
            "--listen",
            options.listen,
            "--state",
            state,
        ]
        server = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        try:
            trade(wait_for_address(iter(server.stderr or [])))
        except KeyboardInterrupt:
            pass
        except ConnectionError:
            print("The server has stopped.")
        finally:
            server.terminate()
            server.wait()


if __name__ == "__main__":
    main()
