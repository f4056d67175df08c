//! One SQL value, as Rust sees it.

mod cell;
mod convert;
pub mod exact;
pub mod json;
pub mod number;
mod order;
mod print;

pub use cell::Cell;
pub use order::order;
pub use print::print;
pub use weir_ir::Interval;
use weir_ir::Kind;

/// A value of any [`Kind`], borrowing its text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Value<'a> {
    #[default]
    Null,
    Boolean(bool),
    Integer(i64),
    Double(f64),
    /// The exact number `units / 10^scale`.
    Decimal {
        units: i64,
        scale: u8,
    },
    /// Nanoseconds from the epoch.
    Timestamp(i64),
    /// Days from the epoch.
    Date(i32),
    Interval(Interval),
    /// An exact number whose units do not fit 64 bits, as `-?digits(.digits)?`.
    Numeral(&'a str),
    Text(&'a str),
    /// Valid JSON text.
    Json(&'a str),
}

impl Value<'_> {
    #[inline]
    pub fn kind(&self) -> Kind {
        match self {
            Self::Null => Kind::Null,
            Self::Boolean(_) => Kind::Boolean,
            Self::Integer(_) => Kind::Integer,
            Self::Double(_) => Kind::Double,
            Self::Decimal { .. } => Kind::Decimal,
            Self::Timestamp(_) => Kind::Timestamp,
            Self::Date(_) => Kind::Date,
            Self::Interval(_) => Kind::Interval,
            Self::Numeral(_) => Kind::Numeral,
            Self::Text(_) => Kind::Text,
            Self::Json(_) => Kind::Json,
        }
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The double nearest to a number of any kind.
    #[inline]
    pub fn to_f64(self) -> Option<f64> {
        match self {
            Self::Double(value) => Some(value),
            Self::Integer(value) => Some(value as f64),
            Self::Numeral(text) => fast_float2::parse(text).ok(),
            _ => exact::Exact::from_value(self).map(exact::Exact::to_f64),
        }
    }
}
