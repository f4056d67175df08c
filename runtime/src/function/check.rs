//! Checks of literals, so that a bad one is an error in the query and not in every row.

use weir_ir::{CastMode, Parameter, Type};

use super::{cast, network, regexp, time};
use crate::time::{Calendar, Pattern, Zone};
use crate::value::Value;

/// Whether the literal `text` can be read as a `ty`.
pub fn check_literal(text: &str, ty: Type, calendar: &Calendar) -> Result<(), String> {
    let mut scratch = String::new();
    let hint = match ty {
        Type::Timestamp => ": write one like '2026-03-01 10:00:00'",
        Type::Date => ": write one like '2026-03-01'",
        Type::Interval => ": write one like '90 seconds'",
        _ => "",
    };
    // A small number, such as a year, is a slip rather than a time in 1970.
    let is_slip = |limit: f64| text.trim().parse().is_ok_and(|n: f64| n.abs() < limit);
    if (ty == Type::Timestamp && is_slip(1e8)) || (ty == Type::Date && is_slip(1e7)) {
        return Err(format!("'{text}' is not a {ty}{hint}"));
    }
    let value = Value::Text(text);
    match cast::convert(value, ty, CastMode::Strict, calendar, &mut scratch) {
        Ok(_) => Ok(()),
        Err(fault) => Err(fault.0 + hint),
    }
}

/// Whether the literal `text` will do as an argument of this sort.
pub fn check_argument(text: &str, parameter: Parameter) -> Result<(), String> {
    match parameter {
        Parameter::Regex => regexp::compile(text, "").map(drop),
        Parameter::Unit => time::unit(text).map(drop),
        Parameter::TimeFormat => Pattern::strftime(text).map(drop),
        Parameter::TimePattern => Pattern::java(text).map(drop),
        Parameter::Zone => Zone::named(text).map(drop),
        Parameter::Network => network::Network::parse(text).map(drop),
        _ => Ok(()),
    }
}
