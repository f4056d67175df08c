//! Every function survives the worst arguments of the right types, and keeps to its declared type.

use fastrand::Rng;
use weir_ir::{CastMode, Function, Kinds, Nulls, Parameter, Returns, Type};

use crate::function::{Call, implementation};
use crate::time::Calendar;
use crate::value::{Interval, Value, json};

#[rustfmt::skip]
const TEXTS: &[&str] = &[
    "", " ", "a", "é", "ß𝄞İ", "\0\n\"\\", "%", "_%\\", "-", "+", "0", "3", "-1e400", "0x", "1e-2147483648",
    "(a)|(é)?", "[", "\\1$1", "gi", "%Y%m%d%H%M%S%n%z%Z%s", "%-j %U %G", "yyyyMMddSSSSSSSSSS'", "%s%5.2f%,d",
    "2026-03-29 02:30:00", "0000-01-01", "9999-12-31 23:59:60 +23:59", "Feb 29 1:00 PM", "1.5 months ago",
    "99999999999999999999999999999999999999 years", "{\"a\":[1,{\"é\":\"\\ud800\"}]}", "[\n1,\nNaN]",
    "$.a[*].*", "/a/-1", "::ffff:1.2.3.4", "::/0", "1.2.3.4/32", "x://é@[:/?%é=%f#", "COMMON", "%{é}",
    "a TYPE INT START 4294967295 FOR 4294967295", "Pacific/Apia", "ns", "hour", "day", "week", "month",
    "millennium", "epoch", "isoyear",
];

fn pool() -> Vec<Value<'static>> {
    let wide = [
        i64::MIN,
        i64::MIN + 1,
        -400,
        -1,
        0,
        1,
        2,
        39,
        1 << 40,
        i64::MAX,
    ];
    let narrow = [i32::MIN, -1, 0, 1, i32::MAX];
    let doubles = [
        f64::NAN,
        f64::INFINITY,
        f64::MIN,
        -0.0,
        5e-324,
        0.5,
        -1.5,
        1e19,
    ];
    let numerals = [
        "-99999999999999999999999999999999999999",
        "0.99999999999999999999999999999999999999",
        "12345678901234567890123456789012345678901234567890.5",
    ];
    let mut pool = vec![Value::Null, Value::Boolean(true)];
    for n in wide {
        pool.extend([Value::Integer(n), Value::Timestamp(n)]);
        pool.extend([0, 2, 38].map(|scale| Value::Decimal { units: n, scale }));
        pool.extend(narrow.map(|months| Value::Interval(Interval { months, nanos: n })));
    }
    pool.push(Value::Interval(Interval::from_nanos(
        100_000 * Interval::DAY,
    )));
    pool.extend(narrow.map(Value::Date));
    pool.extend(doubles.map(Value::Double));
    pool.extend(numerals.map(Value::Numeral));
    pool.extend(TEXTS.iter().copied().map(Value::Text));
    pool.extend(["null", "1e999", "\"\\n\"", "[[],{\"a\":1}]"].map(Value::Json));
    pool
}

fn arguments(function: Function, pool: &[Value<'static>], rng: &mut Rng) -> Vec<Value<'static>> {
    let definition = function.definition();
    let counts: Vec<_> = (0..7).filter(|n| definition.accepts_count(*n)).collect();
    let parameters = (0..rng.choice(counts).unwrap()).filter_map(|at| definition.parameter(at));
    let argument = |parameter: Parameter| loop {
        let value = pool[rng.usize(..pool.len())];
        let may_be_null = definition.nulls == Nulls::Accept;
        if parameter.ty().kinds().contains(value.kind()) && (may_be_null || !value.is_null()) {
            break value;
        }
    };
    parameters.map(argument).collect()
}

fn declared_kinds(function: Function, args: &[Value]) -> Kinds {
    match function.definition().returns {
        Returns::Type(ty) => ty.kinds(),
        Returns::First => match args[0] {
            Value::Integer(_) => Type::BigInt.kinds(),
            Value::Double(_) => Type::Double.kinds(),
            _ => Kinds::NUMBERS - Type::BigInt.kinds() - Type::Double.kinds(),
        },
        Returns::Common => (args.iter()).fold(Kinds::NONE, |kinds, arg| kinds | arg.kind()),
    }
}

#[test]
fn every_function_keeps_to_its_type() {
    let (pool, mut rng) = (pool(), Rng::with_seed(1));
    let calendars = ["UTC", "Australia/Lord_Howe"].map(|zone| Calendar::new(zone).unwrap());
    for &function in Function::ALL {
        let mut cache = None;
        for round in 0..1_000 {
            let args = arguments(function, &pool, &mut rng);
            let call = Call {
                args: &args,
                mode: [CastMode::Strict, CastMode::ByUse, CastMode::Declared][round % 3],
                calendar: &calendars[round % 2],
                cache: &mut cache,
                text: &mut String::new(),
            };
            let Ok(result) = implementation(function)(call) else {
                continue;
            };
            let is_well_formed = match result {
                Value::Json(text) => json::validate(text).as_deref() == Some(text),
                _ => result.is_null() == result.to_string().is_empty() || result == Value::Text(""),
            };
            assert!(
                is_well_formed && declared_kinds(function, &args).contains(result.kind()),
                "{function:?}({args:?}) gave {result:?}"
            );
        }
    }
}
