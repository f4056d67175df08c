//! Functions are tested by lines of `call => result`, whose arguments are all literals.
//!
//! Text is in single quotes, a result that starts with `!` is part of a fault's message, and a
//! literal of another type is written like `DATE'2026-03-01'`.

mod awkward;
mod conversions;
mod library;

use weir_ir::{CastMode, Function, Parameter, Type};

use super::{Call, Fault, cast, implementation};
use crate::time::Calendar;
use crate::value::Value;
use crate::value::exact::Exact;

fn check(cases: &str) {
    check_in("UTC", CastMode::Strict, cases);
}

fn check_in(zone: &str, mode: CastMode, cases: &str) {
    let calendar = Calendar::new(zone).unwrap().with_year(2026);
    let mut failures = Vec::new();
    for case in cases.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (call, expected) = case.split_once(") => ").unwrap();
        let result = run(call, mode, &calendar);
        let is_right = match (&result, expected.strip_prefix('!')) {
            (Err(fault), Some(part)) => fault.0.contains(part),
            (result, _) => result.as_deref() == Ok(expected),
        };
        if !is_right {
            failures.push(format!("{case}, but got {result:?}"));
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

fn run(call: &str, mode: CastMode, calendar: &Calendar) -> Result<String, Fault> {
    let (name, list) = call.split_once('(').unwrap();
    let mut is_quoted = false;
    let words = list.split(|it| {
        is_quoted ^= it == '\'';
        it == ',' && !is_quoted
    });
    let words: Vec<_> = words.map(str::trim).filter(|it| !it.is_empty()).collect();
    let is_meant = |function: &&Function| {
        let definition = function.definition();
        definition.names.contains(&name) && definition.accepts_count(words.len())
    };
    let function = *Function::ALL.iter().find(is_meant).expect(name);
    let args = words.iter().enumerate().map(|(index, word)| {
        match (
            literal(word, calendar),
            function.definition().parameter(index),
        ) {
            (Value::Integer(n), Some(Parameter::Double)) => Value::Double(n as f64),
            (value, _) => value,
        }
    });
    let call = Call {
        args: &args.collect::<Vec<_>>(),
        mode,
        calendar,
        cache: &mut None,
        text: &mut String::new(),
    };
    Ok(match implementation(function)(call)? {
        Value::Null => "NULL".into(),
        Value::Text(text) => format!("'{text}'"),
        value => value.to_string(),
    })
}

fn literal<'a>(word: &'a str, calendar: &Calendar) -> Value<'a> {
    let scratch = Box::leak(Box::default());
    let Some((prefix, text)) = word.strip_suffix('\'').and_then(|it| it.split_once('\'')) else {
        return match word {
            "NULL" => Value::Null,
            "true" => Value::Boolean(true),
            _ => (word.parse().map(Value::Integer))
                .unwrap_or_else(|_| Value::Double(word.parse().expect(word))),
        };
    };
    let ty = match prefix {
        "" => Type::Varchar,
        "DECIMAL" => return Exact::parse(text).unwrap().to_decimal(scratch),
        "TIMESTAMP" => Type::Timestamp,
        "DATE" => Type::Date,
        "INTERVAL" => Type::Interval,
        "JSON" => Type::Json,
        _ => panic!("{word} is not a literal"),
    };
    cast::convert(Value::Text(text), ty, CastMode::Strict, calendar, scratch).unwrap()
}
