//! Measures `weir serve` over loopback: durable rows a second, the time from a publish to its
//! events, and what a subscriber that has stalled costs the others.
//!
//! `cargo bench --bench server -- WORD` runs the parts whose name holds the word. The state is kept
//! under `target`, so that it is synced to a real disk. The clients share the server's cores.

#[allow(dead_code)]
#[path = "../tests/weir/server/client.rs"]
mod client;

use std::io::{BufRead, Write};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use client::{Feed, Server};

const SCRIPT: &str = "
    CREATE STREAM trades (sent BIGINT, id BIGINT, symbol VARCHAR, price DOUBLE, qty BIGINT) WITH (max_rows = 1000000);
    CREATE TABLE quotes (sent BIGINT, id BIGINT PRIMARY KEY, symbol VARCHAR, price DOUBLE, qty BIGINT)";

const BATCH_ROWS: usize = 10_000;
const BATCHES: usize = 500;
const PUBLISHERS: usize = 3;
const KEYS: u64 = 100_000;

const SUBSCRIPTIONS: u64 = 100;
const LIVE_KEYS: u64 = 10_000;
const ROWS_A_SECOND: usize = 10_000;
const SECONDS: usize = 10;

fn main() {
    let word = env::args().skip(1).find(|it| !it.starts_with('-'));
    let is_wanted = |name: &str| word.as_ref().is_none_or(|word| name.contains(word));
    if is_wanted("throughput") {
        println!("| Batches of {BATCH_ROWS} rows into | JSON lines | CSV |\n|---|---|---|");
        for (table, title) in [("trades", "a stream"), ("quotes", "a keyed table")] {
            let [json, csv] = [false, true].map(|is_csv| throughput(table, is_csv) / 1e6);
            println!("| {title} | {json:.2} million rows/s | {csv:.2} million |");
        }
    }
    println!(
        "\n| Rows in a publish | Stalled | Events/s | Median | 99th percentile | Memory, half way and at the end |"
    );
    println!("|---|---|---|---|---|---|");
    for (name, rows, stalled) in [
        ("latency", 100, 0),
        ("latency", 10, 0),
        ("stalled", 100, 10),
    ] {
        if is_wanted(name) {
            latency(rows, stalled);
        }
    }
}

fn start() -> (Server, tempfile::TempDir) {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::write(folder.path().join("app.sql"), SCRIPT).unwrap();
    (Server::start(folder.path(), &[]).unwrap(), folder)
}

fn body(rows: usize, keys: u64, sent: u128, is_csv: bool, random: &mut fastrand::Rng) -> String {
    let mut body = Vec::from(if is_csv {
        "sent,id,symbol,price,qty\n"
    } else {
        ""
    });
    for _ in 0..rows {
        let (id, price, qty) = (
            random.u64(..keys),
            f64::from(random.u32(..100_000)) / 100.0,
            random.u32(..1000),
        );
        let symbol = id % SUBSCRIPTIONS;
        match is_csv {
            true => writeln!(body, "{sent},{id},S{symbol},{price:.2},{qty}"),
            false => writeln!(
                body,
                r#"{{"sent":{sent},"id":{id},"symbol":"S{symbol}","price":{price:.2},"qty":{qty}}}"#
            ),
        }
        .unwrap();
    }
    String::from_utf8(body).unwrap()
}

/// Acknowledged rows a second.
fn throughput(table: &str, is_csv: bool) -> f64 {
    let ((server, _folder), mut random) = (start(), fastrand::Rng::with_seed(1));
    let bodies: Vec<_> = (0..50)
        .map(|n| body(BATCH_ROWS, KEYS, n, is_csv, &mut random))
        .collect();
    let (request, began) = (format!("POST /api/tables/{table}/rows"), Instant::now());
    thread::scope(|scope| {
        for first in 0..PUBLISHERS {
            let (mut connection, bodies, request) = (server.connect(), &bodies, &request);
            scope.spawn(move || {
                for body in bodies
                    .iter()
                    .cycle()
                    .take(BATCHES)
                    .skip(first)
                    .step_by(PUBLISHERS)
                {
                    assert_eq!(connection.ask(request, "", body).0, 200);
                }
            });
        }
    });
    (BATCHES * BATCH_ROWS) as f64 / began.elapsed().as_secs_f64()
}

/// Each is about one symbol. Its first column is when the newest of its rows was due to be sent.
fn subscription(n: u64) -> String {
    let rows = format!("FROM quotes WHERE symbol = 'S{n}'");
    match n % 4 {
        0 => format!("SELECT sent, id, price {rows}"),
        1 => format!("SELECT sent, id, price * qty AS worth {rows} AND qty > {n}"),
        2 => format!("SELECT MAX(sent) AS sent, COUNT(*) AS n, AVG(price) AS price {rows}"),
        _ => format!("SELECT sent, id, price {rows} ORDER BY price DESC LIMIT 10"),
    }
}

/// Publishes on a fixed schedule, and times each event from when its row was due.
fn latency(rows: usize, stalled: usize) {
    let ((server, _folder), mut random) = (start(), fastrand::Rng::with_seed(2));
    let publish = "POST /api/tables/quotes/rows";
    server.connect().ask(
        publish,
        "",
        &body(5 * LIVE_KEYS as usize, LIVE_KEYS, 0, false, &mut random),
    );
    let subscribe = |sql: &str| server.try_subscribe(sql, "").unwrap();
    let feeds: Vec<_> = (0..SUBSCRIPTIONS)
        .map(subscription)
        .map(|sql| (subscribe(&sql), sql.contains("LIMIT")))
        .collect();
    let _unread: Vec<_> = (0..stalled)
        .map(|_| subscribe("SELECT *, REPEAT(symbol, 100) FROM quotes"))
        .collect();
    let (count, began) = (SECONDS * ROWS_A_SECOND / rows, Instant::now());
    let (mut delays, memory) = thread::scope(|scope| {
        let readers: Vec<_> = (feeds.into_iter())
            .map(|(feed, is_ranked)| scope.spawn(move || delays(feed, is_ranked, began)))
            .collect();
        // A publish does not wait for the one before it to be acknowledged.
        let (mut connections, mut memory) =
            (Vec::from_iter((0..8).map(|_| server.connect())), Vec::new());
        for n in 0..count {
            let due = Duration::from_secs(SECONDS as u64) * (n + 1) as u32 / count as u32;
            let (body, connection) = (
                body(rows, LIVE_KEYS, due.as_micros(), false, &mut random),
                &mut connections[n % 8],
            );
            assert!(n < 8 || connection.answer().0 == 200);
            thread::sleep(due.saturating_sub(began.elapsed()));
            connection.begin(publish, "", &body);
            memory.extend(((n + 1) % (count / 2) == 0).then(|| megabytes(&server)));
        }
        connections
            .iter_mut()
            .for_each(|connection| assert_eq!(connection.answer().0, 200));
        server.connect().ask("POST /api/shutdown", "", "");
        (
            Vec::from_iter(readers.into_iter().flat_map(|it| it.join().unwrap())),
            memory,
        )
    });
    delays.sort_unstable();
    let [median, tail] = [50, 99].map(|percent| delays[delays.len() * percent / 100] as f64 / 1e3);
    let (events, [half, end]) = (delays.len() / SECONDS, [memory[0], memory[1]]);
    println!(
        "| {rows} | {stalled} | {events} | {median:.1} ms | {tail:.1} ms | {half} MB, {end} MB |"
    );
}

/// In microseconds. A removal, or an older row that comes back into the top ten, has no publish to time.
fn delays(mut feed: Feed, is_ranked: bool, began: Instant) -> Vec<u128> {
    let (mut delays, mut line, mut newest) = (Vec::new(), String::new(), 1);
    while feed.0.read_line(&mut line).unwrap() > 0 {
        let sent = line
            .split_once("\"sent\":")
            .and_then(|it| it.1.split(',').next()?.parse().ok());
        let is_addition = line.contains("event: add") || line.contains("event: update");
        if let Some(sent) = sent.filter(|&sent| is_addition && sent >= newest) {
            delays.push(began.elapsed().as_micros() - sent);
            newest = if is_ranked { sent } else { 1 };
        }
        if !line.starts_with("event:") || line.contains("data:") {
            line.clear();
        }
    }
    delays
}

fn megabytes(server: &Server) -> u64 {
    let status =
        fs::read_to_string(format!("/proc/{}/status", server.child.id())).unwrap_or_default();
    let resident = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next());
    resident.map_or(0, |it| it.parse::<u64>().unwrap() >> 10)
}
