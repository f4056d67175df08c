//! `nexmark-events EVENTS PARTS` writes JSON lines under `person/`, `auction/` and `bid/`.
//! Each part is one stretch of time, so an engine that cannot split a file can still use every core.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};

use nexmark::EventGenerator;
use nexmark::config::NexmarkConfig;
use nexmark::event::Event;

/// Writes an object of the given fields. `Debug` spells them as JSON does, since all are ASCII.
macro_rules! write_record {
    ($file:expr, $event:expr, $($time:ident)+; $($field:ident)+) => {{
        let members = [
            $(format!("\"{}\":{:?}", stringify!($time), timestamp($event.$time)),)+
            $(format!("\"{}\":{:?}", stringify!($field), $event.$field),)+
        ];
        writeln!($file, "{{{}}}", members.join(","))
    }};
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Result<Vec<usize>, _> = std::env::args().skip(1).map(|it| it.parse()).collect();
    let [count, parts] = arguments?[..] else {
        return Err("usage: nexmark-events EVENTS PARTS".into());
    };
    let mut events = EventGenerator::new(NexmarkConfig {
        base_time: 0,
        ..NexmarkConfig::default()
    });
    for part in 0..parts {
        write_part(part, events.by_ref().take(count / parts))?;
    }
    Ok(())
}

fn write_part(part: usize, events: impl Iterator<Item = Event>) -> io::Result<()> {
    let create = |folder| {
        fs::create_dir_all(folder)?;
        File::create(format!("{folder}/{part:03}.jsonl")).map(BufWriter::new)
    };
    let (mut people, mut auctions, mut bids) =
        (create("person")?, create("auction")?, create("bid")?);
    for event in events {
        match event {
            Event::Person(it) => write_record!(people, it, date_time;
                id name email_address credit_card city state extra),
            Event::Auction(it) => write_record!(auctions, it, date_time expires;
                id item_name description initial_bid reserve seller category extra),
            Event::Bid(it) => write_record!(bids, it, date_time;
                auction bidder price channel url extra),
        }?;
    }
    [people, auctions, bids]
        .iter_mut()
        .try_for_each(Write::flush)
}

/// So many milliseconds into March 2026, which has room for 26 billion events.
fn timestamp(millis: u64) -> String {
    let seconds = millis / 1000;
    let (day, hour) = (1 + seconds / 86_400, seconds / 3600 % 24);
    let (minute, second, milli) = (seconds / 60 % 60, seconds % 60, millis % 1000);
    format!("2026-03-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}")
}
