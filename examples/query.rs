//! Runs a query through the library: `cargo run --example query -- "SELECT ..." csv`.

use std::time::Instant;

use weir::{Options, Query, Sink};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [sql, format] = arguments.as_slice() else {
        return Err("usage: query SQL OUTPUT_FORMAT".into());
    };
    let began = Instant::now();
    let options = Options {
        threads: std::thread::available_parallelism().ok(),
        ..Options::default()
    };
    let query = Query::builder(sql).allow_files().options(options);
    let sink = Sink::writer(std::io::stdout(), format.parse()?);
    let records = query.prepare()?.run(sink)?.records;
    eprintln!("{records} records in {} s", began.elapsed().as_secs_f64());
    Ok(())
}
