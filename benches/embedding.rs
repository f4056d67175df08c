//! Times pushes beside the same loops written by hand: `cargo bench --bench embedding`.
//!
//! The query is that of the Yahoo Streaming Benchmark: keep the views, look up each ad's campaign,
//! and count by campaign in windows of ten seconds.

use std::hint::black_box;
use std::time::Instant;

use foldhash::{HashMap, HashMapExt};
use weir::{Array, Query, Sink, Value};

const ROWS: usize = 10_000_000;
const ADS: usize = 1000;
const CAMPAIGNS: usize = 100;
const WINDOW: i64 = 10_000_000_000;
/// Time is advanced after each batch.
const BATCH: usize = 100_000;
const PUSHES: usize = 1_000_000;
const REPEATS: usize = 7;

struct Texts {
    text: String,
    offsets: Vec<u32>,
}

impl Texts {
    fn new<'a>(strings: impl Iterator<Item = &'a str>) -> Self {
        let (mut text, mut offsets) = (String::new(), vec![0]);
        for string in strings {
            text.push_str(string);
            offsets.push(text.len() as u32);
        }
        Self { text, offsets }
    }

    fn get(&self, row: usize) -> &[u8] {
        &self.text.as_bytes()[self.offsets[row] as usize..self.offsets[row + 1] as usize]
    }

    fn batch(&self, start: usize) -> Array<'_> {
        Array::text(&self.text, &self.offsets[start..=start + BATCH])
    }
}

/// The number of result rows, and the sum of each one's campaign times its count.
type Digest = (i64, i64);

/// `ads` has the campaign of ad `n` at `n` modulo the number of campaigns.
fn in_weir<'a>(
    types: [&str; 2],
    ads: &[Value<'_>],
    times: &'a [i64],
    batch: impl Fn(usize) -> [Array<'a>; 2],
) -> impl Fn() -> Digest {
    let [ad, event] = types;
    let view = if event == "VARCHAR" { "'view'" } else { "0" };
    let sql = format!(
        "CREATE STREAM events (ts TIMESTAMP, ad {ad}, event {event});
         CREATE TABLE ads (ad {ad}, campaign BIGINT);
         SELECT campaign, COUNT(*) FROM events JOIN ads ON events.ad = ads.ad
         WHERE event = {view} GROUP BY TUMBLE(10, s), campaign"
    );
    let query = Query::builder(sql).compile().unwrap();
    move || {
        let mut digest = (0, 0);
        let sink = Sink::rows(|row| {
            if let (Value::Integer(campaign), Value::Integer(count)) = (row[0], row[1]) {
                digest = (digest.0 + 1, digest.1 + campaign * count);
            }
        });
        let mut session = query.start(sink).unwrap();
        for (n, &ad) in ads.iter().enumerate() {
            session
                .push_row("ads", &[ad, ((n % CAMPAIGNS) as i64).into()])
                .unwrap();
        }
        session.end("ads").unwrap();
        for (start, times) in (0..).step_by(BATCH).zip(times.chunks(BATCH)) {
            let [ads, events] = batch(start);
            session
                .push_columns("events", &[Array::timestamps(times), ads, events])
                .unwrap();
            session.advance(times[BATCH - 1]).unwrap();
        }
        session.finish().unwrap();
        digest
    }
}

/// It trusts the rows to be in order of time, which weir does not.
fn by_hand<K: Eq + std::hash::Hash>(
    ads: impl Iterator<Item = K>,
    times: &[i64],
    viewed: impl Fn(usize) -> Option<K>,
) -> Digest {
    let campaigns: HashMap<K, i64> = ads.zip((0..CAMPAIGNS as i64).cycle()).collect();
    let (mut counts, mut window_end, mut digest) = (HashMap::<i64, i64>::new(), 0, (0, 0));
    let mut close = |counts: &mut HashMap<i64, i64>| {
        for (campaign, count) in counts.drain() {
            digest = (digest.0 + 1, digest.1 + campaign * count);
        }
    };
    for (row, &time) in times.iter().enumerate() {
        if let Some(&campaign) = viewed(row).and_then(|ad| campaigns.get(&ad)) {
            if time >= window_end {
                close(&mut counts);
                window_end = (time / WINDOW + 1) * WINDOW;
            }
            *counts.entry(campaign).or_default() += 1;
        }
    }
    close(&mut counts);
    digest
}

/// The best of several runs, in nanoseconds for each of `count` items.
fn best<T>(count: usize, mut run: impl FnMut() -> T) -> f64 {
    let time = |_| {
        let start = Instant::now();
        black_box(run());
        start.elapsed().as_nanos() as f64 / count as f64
    };
    (0..REPEATS).map(time).fold(f64::MAX, f64::min)
}

fn compare(name: &str, weir: impl Fn() -> Digest, hand: impl Fn() -> Digest) {
    assert_eq!(weir(), hand());
    let [weir, hand] = [best(ROWS, weir), best(ROWS, hand)].map(|nanos| 1000.0 / nanos);
    println!("{name:<44} {weir:>6.0} M rows/s; by hand {hand:>6.0}");
}

fn throughput() {
    let mut rng = fastrand::Rng::with_seed(1);
    let times = Vec::from_iter((0..ROWS as i64).map(|row| row * 10_000));
    let chosen = Vec::from_iter((0..ROWS).map(|_| rng.usize(..ADS)));
    let events = Vec::from_iter((0..ROWS).map(|_| rng.i64(0..3)));

    let ids = Vec::from_iter((0..ADS).map(|_| rng.i64(..)));
    let (ads, keys) = (
        Vec::from_iter(chosen.iter().map(|&ad| ids[ad])),
        Vec::from_iter(ids.iter().map(|&id| id.into())),
    );
    let batch =
        |start: usize| [&ads, &events].map(|column| Array::integers(&column[start..start + BATCH]));
    let hand = || {
        by_hand(ids.iter().copied(), &times, |row| {
            (events[row] == 0).then(|| ads[row])
        })
    };
    compare(
        "Yahoo, with numbers for ads and events",
        in_weir(["BIGINT"; 2], &keys, &times, batch),
        hand,
    );

    let ids = Vec::from_iter((0..ADS).map(|_| format!("{:036x}", rng.u128(..))));
    let keys = Vec::from_iter(ids.iter().map(|id| id.as_str().into()));
    let ads = Texts::new(chosen.iter().map(|&ad| ids[ad].as_str()));
    let events = Texts::new(
        events
            .iter()
            .map(|&event| ["view", "click", "purchase"][event as usize]),
    );
    let batch = |start: usize| [ads.batch(start), events.batch(start)];
    let hand = || {
        by_hand(ids.iter().map(String::as_bytes), &times, |row| {
            (events.get(row) == b"view").then(|| ads.get(row))
        })
    };
    compare(
        "Yahoo, with text for ads (36 bytes) and events",
        in_weir(["VARCHAR"; 2], &keys, &times, batch),
        hand,
    );
}

fn latency() {
    let sql =
        "CREATE STREAM trades (symbol VARCHAR, price DOUBLE, size BIGINT) WITH (format = 'csv');
               SELECT symbol, price * size FROM trades WHERE price > 100";
    let sink = Sink::rows(|row| _ = black_box(row[1]));
    let mut session = Query::builder(sql).compile().unwrap().start(sink).unwrap();
    let row = ["ACME".into(), 101.5.into(), 3.into()];
    let typed = best(PUSHES, || {
        (0..PUSHES).for_each(|_| session.push_row("trades", black_box(&row)).unwrap())
    });
    let bytes = best(PUSHES, || {
        (0..PUSHES).for_each(|_| {
            session
                .push_bytes("trades", black_box("ACME,101.5,3\n"))
                .unwrap()
        })
    });
    let receive: &dyn Fn(&str, f64) = black_box(&|symbol, value| _ = black_box((symbol, value)));
    let push = |(symbol, price, size): (&str, f64, i64)| {
        if price > 100.0 {
            receive(symbol, price * size as f64);
        }
    };
    let hand = best(PUSHES, || {
        (0..PUSHES).for_each(|_| push(black_box(("ACME", 101.5, 3))))
    });
    println!(
        "One row, from push to callback: {typed:.0} ns typed, {bytes:.0} ns as CSV; by hand {hand:.1}"
    );
}

fn main() {
    throughput();
    latency();
}
