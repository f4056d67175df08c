//! A scalar, an aggregate and a transform as closures: `cargo run --example closures`.

use weir::{Function, Input, OutputFormat, Query, Sink, Type, Value};

const QUERIES: [&str; 3] = [
    "SELECT ticker, mid(bid, ask) AS mid FROM quotes",
    "SELECT ticker, vwap(bid, size) AS vwap FROM quotes GROUP BY ticker",
    "SELECT * FROM TABLE(runs(CURSOR(SELECT STREAM ticker FROM quotes)))",
];

pub fn functions() -> [Function; 3] {
    let numbers = [Type::Double; 2];
    let mid = Function::scalar("mid", &numbers, Type::Double, |args| {
        Some((args[0].to_f64()? + args[1].to_f64()?) / 2.0)
    });
    let vwap = Function::aggregate(
        "vwap",
        &numbers,
        Type::Double,
        || (0.0, 0.0),
        |sum, args| {
            if let [Value::Double(price), Value::Double(size)] = args {
                *sum = (sum.0 + price * size, sum.1 + size);
            }
        },
        |sum, other| *sum = (sum.0 + other.0, sum.1 + other.1),
        |&(value, size)| (size > 0.0).then_some(value / size),
    );
    let runs = Function::transform(
        "runs",
        &[Type::Varchar],
        &[("text", Type::Varchar), ("length", Type::BigInt)],
        || (String::new(), 0),
        |run, args, give| {
            if args[0] != Value::Text(&run.0) {
                end_run(run, give);
                *run = (args[0].to_string(), 0);
            }
            run.1 += 1;
        },
        end_run,
    );
    [mid, vwap, runs]
}

fn end_run((text, length): &mut (String, i64), give: &mut dyn FnMut(&[Value<'_>])) {
    if *length > 0 {
        give(&[Value::Text(text), Value::Integer(*length)]);
    }
}

pub fn main() -> Result<(), weir::Error> {
    for sql in QUERIES {
        let quotes = Input::from_reader("quotes.csv", &include_bytes!("quotes.csv")[..]);
        let builder = Query::builder(sql).input(quotes);
        let builder = functions()
            .into_iter()
            .fold(builder, weir::Builder::function);
        builder
            .prepare()?
            .run(Sink::writer(std::io::stdout(), OutputFormat::Csv))?;
    }
    Ok(())
}
