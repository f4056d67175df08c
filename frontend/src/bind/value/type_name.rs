//! The names of types.

use weir_ir::Type;

use crate::ast::TypeName;
use crate::bind::{names, unsupported};
use crate::diagnostic::{Diagnostic, Result};

/// What `DECIMAL` means with no precision, as in DuckDB.
const DECIMAL: Type = Type::Decimal {
    precision: 18,
    scale: 3,
};

#[rustfmt::skip]
const TYPES: &[(Type, &[&str])] = &[
    (Type::Boolean, &["BOOLEAN", "BOOL"]),
    (Type::BigInt, &["BIGINT", "INT", "INTEGER", "SMALLINT", "TINYINT", "LONG", "SHORT", "SIGNED"]),
    (Type::BigInt, &["INT2", "INT4", "INT8", "INT16", "INT32", "INT64"]),
    (Type::Decimal { precision: Type::MAX_PRECISION, scale: 0 }, &["HUGEINT", "UBIGINT"]),
    (Type::Double, &["DOUBLE", "FLOAT", "REAL", "FLOAT4", "FLOAT8", "FLOAT64"]),
    (DECIMAL, &["DECIMAL", "NUMERIC", "DEC"]),
    (Type::Varchar, &["VARCHAR", "TEXT", "STRING", "CHAR", "CHARACTER", "NVARCHAR", "UUID"]),
    (Type::Timestamp, &["TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_LTZ", "DATETIME"]),
    (Type::Date, &["DATE"]),
    (Type::Interval, &["INTERVAL"]),
    (Type::Json, &["JSON", "JSONB"]),
];

/// Only a `DECIMAL`'s arguments matter: text has no limit, and times keep their nanoseconds.
pub fn type_named(written: &TypeName) -> Result<Type> {
    let name = &written.name;
    let found = TYPES
        .iter()
        .find(|(_, names)| names.iter().any(|known| name.is(known)));
    match (found.map(|(ty, _)| *ty), written.arguments.as_slice()) {
        (Some(DECIMAL), &[precision]) => decimal(precision, 0, written),
        (Some(DECIMAL), &[precision, scale]) => decimal(precision, scale, written),
        (Some(ty), [] | [_]) => Ok(ty),
        (Some(_), _) => Err(Diagnostic::new(
            "this type has too many arguments",
            written.span,
        )),
        (None, _) if name.is("time") => {
            Err(unsupported("the type TIME", written.span).with_help("use TIMESTAMP, or VARCHAR"))
        }
        (None, _) => Err(names::unknown(
            "type",
            &name.text,
            name.span,
            TYPES.iter().flat_map(|(_, names)| names.iter().copied()),
        )),
    }
}

fn decimal(precision: u32, scale: u32, written: &TypeName) -> Result<Type> {
    if !(1..=Type::MAX_PRECISION.into()).contains(&precision) || scale > precision {
        let message = format!(
            "a DECIMAL has 1 to {} digits, and no more than those after the point",
            Type::MAX_PRECISION
        );
        return Err(Diagnostic::new(message, written.span));
    }
    Ok(Type::Decimal {
        precision: precision as u8,
        scale: scale as u8,
    })
}
