//! A random table, and the ways in which weir reads it.

use std::io::Cursor;
use std::num::NonZeroUsize;

use fastrand::Rng;
use weir::{Input, Options, Query, Sink, Speculation, Value};

pub const COLUMNS: [&str; 6] = ["a", "b", "x", "s", "u", "p"];
const DECLARATION: &str =
    "CREATE STREAM t (a BIGINT, b BIGINT, x DOUBLE, s VARCHAR, u VARCHAR, p BOOLEAN);";

pub const WORDS: &[&str] = &[
    "",
    "a",
    "ab",
    "Ab",
    "é",
    "abcdefgh",
    "abcdefghi",
    "sixteen bytes ab",
    "a text of more than thirty-two bytes: a",
    "a text of more than thirty-two bytes: b",
];

/// Numbers are small enough that a double holds every integer result exactly.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Datum {
    Null,
    Truth(bool),
    Number(f64),
    Text(String),
}

impl Datum {
    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Truth(value) => Some(*value),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(value) => Some(*value),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(value) => Some(value),
            _ => None,
        }
    }

    pub fn of(value: Value<'_>) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Boolean(value) => Self::Truth(value),
            Value::Text(text) => Self::Text(text.into()),
            number => Self::Number(number.to_f64().expect("a number")),
        }
    }

    pub fn json(&self) -> String {
        match self {
            Self::Null => "null".into(),
            Self::Truth(value) => value.to_string(),
            Self::Number(value) => value.to_string(),
            Self::Text(text) => format!("\"{text}\""),
        }
    }

    /// Equal, but for the last digits, which the order of a sum can change.
    fn is_near(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => (a - b).abs() <= 1e-9 * a.abs().max(1.0),
            _ => self == other,
        }
    }
}

pub struct Table {
    pub rows: Vec<Vec<Datum>>,
    is_declared: bool,
    options: Options,
}

impl Table {
    pub fn random(rng: &mut Rng) -> Self {
        let is_declared = rng.bool();
        let mut row = |index| {
            // An inferred column of integers takes a fraction when it meets one.
            let is_late = !is_declared && index > 100 && rng.u8(..10) == 0;
            let row = [
                Datum::Number(f64::from(rng.i8(-50..=50))),
                Datum::Number(f64::from(rng.i8(-3..=3)) + if is_late { 0.5 } else { 0.0 }),
                Datum::Number(f64::from(rng.i8(-40..=40)) / 4.0),
                Datum::Text(WORDS[rng.usize(..WORDS.len())].into()),
                Datum::Text(WORDS[rng.usize(..4)].into()),
                Datum::Truth(rng.bool()),
            ];
            Vec::from(row.map(|it| if rng.u8(..7) == 0 { Datum::Null } else { it }))
        };
        let rows = (0..150).map(&mut row).collect();
        let options = Options {
            speculation: [Speculation::Off, Speculation::Eager][rng.usize(..2)],
            threads: NonZeroUsize::new(rng.usize(1..4)),
            block_bytes: NonZeroUsize::new(rng.usize(300..5000)),
            strict: true,
            ..Options::default()
        };
        Self {
            rows,
            is_declared,
            options,
        }
    }

    pub fn check(&self, seed: u64, sql: &str, expected: Vec<Vec<Datum>>) {
        let declaration = if self.is_declared { DECLARATION } else { "" };
        let place = format!("seed {seed}: {declaration} {sql}");
        let got = self.run(&format!("{declaration} {sql}"));
        let got = got.unwrap_or_else(|error| panic!("{place}\n{error}"));
        assert_eq!(got.len(), expected.len(), "{place}");
        for (index, (got, expected)) in got.iter().zip(&expected).enumerate() {
            let is_same = got.iter().zip(expected).all(|(a, b)| a.is_near(b));
            assert!(is_same, "{place}\nrow {index} is {got:?}, not {expected:?}");
        }
    }

    fn run(&self, sql: &str) -> Result<Vec<Vec<Datum>>, weir::Error> {
        let line = |row: &Vec<Datum>| {
            let members = COLUMNS.iter().zip(row);
            let members = members.map(|(name, value)| format!("\"{name}\":{}", value.json()));
            format!("{{{}}}\n", Vec::from_iter(members).join(","))
        };
        let text: String = self.rows.iter().map(line).collect();
        let input = Input::from_reader("t.jsonl", Cursor::new(text));
        let builder = Query::builder(sql).options(self.options.clone());
        let mut rows = Vec::new();
        let sink = Sink::rows(|row| rows.push(row.values().map(Datum::of).collect()));
        builder.input(input).prepare()?.run(sink)?;
        Ok(rows)
    }
}
