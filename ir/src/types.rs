//! Static [`Type`]s, and the [`Kind`]s of value that each admits at run time.

use std::fmt;
use std::ops::{BitAnd, BitOr, Sub};

use serde::{Deserialize, Serialize};

/// The type of a column or an expression. Every type admits NULL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    /// The type of a bare `NULL`.
    Null,
    Boolean,
    BigInt,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Varchar,
    /// An instant, in nanoseconds from the epoch.
    Timestamp,
    Date,
    Interval,
    Json,
    /// A number whose kind each value decides: `SUM`, or arithmetic on inferred columns.
    Number,
    /// An inferred column: each value carries its own kind, and is converted by use.
    Any,
}

impl Type {
    /// The most digits that a `DECIMAL` holds.
    pub const MAX_PRECISION: u8 = 38;

    pub fn is_numeric(self) -> bool {
        matches!(
            self,
            Self::BigInt | Self::Double | Self::Decimal { .. } | Self::Number
        )
    }

    /// Whether every value of `other` is, unconverted, a value of this type.
    pub fn admits(self, other: Self) -> bool {
        self == other
            || self == Self::Any
            || other == Self::Null
            || (self == Self::Number && other.is_numeric())
    }

    pub fn kinds(self) -> Kinds {
        let present = match self {
            Self::Null => Kinds::NONE,
            Self::Boolean => Kind::Boolean.into(),
            Self::BigInt => Kind::Integer.into(),
            Self::Double => Kind::Double.into(),
            Self::Decimal { .. } => Kind::Decimal | Kind::Numeral,
            Self::Varchar => Kind::Text.into(),
            Self::Timestamp => Kind::Timestamp.into(),
            Self::Date => Kind::Date.into(),
            Self::Interval => Kind::Interval.into(),
            Self::Json => Kind::Json.into(),
            Self::Number => Kinds::NUMBERS,
            Self::Any => Kinds::ALL,
        };
        present | Kind::Null
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "DECIMAL({precision}, {scale})"),
            other => f.write_str(&format!("{other:?}").to_uppercase()),
        }
    }
}

/// The tag of one value. Zeroed memory is NULL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(u8)]
pub enum Kind {
    Null,
    Boolean,
    Integer,
    Double,
    /// An exact number: 64 bits of units, and a scale.
    Decimal,
    Timestamp,
    Date,
    Interval,
    /// An exact number too long for 64 bits, held as its digits.
    Numeral,
    Text,
    /// JSON text. An inferred value is of this kind only if it is an object or an array.
    Json,
}

impl Kind {
    /// Every kind, at the index of its tag.
    pub const ALL: [Self; 11] = [
        Self::Null,
        Self::Boolean,
        Self::Integer,
        Self::Double,
        Self::Decimal,
        Self::Timestamp,
        Self::Date,
        Self::Interval,
        Self::Numeral,
        Self::Text,
        Self::Json,
    ];
}

/// A set of [`Kind`]s: what is known of a value before it exists.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Kinds(u16);

impl Kinds {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self::of(&Kind::ALL);
    pub const NUMBERS: Self =
        Self::of(&[Kind::Integer, Kind::Double, Kind::Decimal, Kind::Numeral]);
    /// The kinds whose payload is a run of bytes held elsewhere.
    pub const SPANS: Self = Self::of(&[Kind::Numeral, Kind::Text, Kind::Json]);

    pub const fn of(kinds: &[Kind]) -> Self {
        match kinds {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << *first as u16 | Self::of(rest).0),
        }
    }

    /// Bit `n` stands for the kind whose tag is `n`.
    pub const fn bits(self) -> u16 {
        self.0
    }

    pub const fn contains(self, kind: Kind) -> bool {
        self.0 >> kind as u16 & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn is_within(self, other: impl Into<Self>) -> bool {
        (self - other).is_empty()
    }

    pub fn meets(self, other: impl Into<Self>) -> bool {
        !(self & other).is_empty()
    }

    /// The kind, if there is exactly one.
    pub fn only(self) -> Option<Kind> {
        self.iter().next().filter(|_| self.0.is_power_of_two())
    }

    pub fn iter(self) -> impl Iterator<Item = Kind> {
        Kind::ALL
            .into_iter()
            .filter(move |&kind| self.contains(kind))
    }
}

impl From<Kind> for Kinds {
    fn from(kind: Kind) -> Self {
        Self::of(&[kind])
    }
}

impl<K: Into<Kinds>> BitOr<K> for Kinds {
    type Output = Self;
    fn bitor(self, other: K) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl BitOr for Kind {
    type Output = Kinds;
    fn bitor(self, other: Self) -> Kinds {
        Kinds::of(&[self, other])
    }
}

impl<K: Into<Kinds>> BitAnd<K> for Kinds {
    type Output = Self;
    fn bitand(self, other: K) -> Self {
        Self(self.0 & other.into().0)
    }
}

impl<K: Into<Kinds>> Sub<K> for Kinds {
    type Output = Self;
    fn sub(self, other: K) -> Self {
        Self(self.0 & !other.into().0)
    }
}

impl fmt::Debug for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.iter().map(|kind| format!("{kind:?}")).collect();
        f.write_str(&names.join("|").to_lowercase())
    }
}

/// A length of time. Months follow the calendar; a day is 24 hours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Interval {
    pub months: i32,
    pub nanos: i64,
}

impl Interval {
    pub const SECOND: i64 = 1_000_000_000;
    pub const MINUTE: i64 = 60 * Self::SECOND;
    pub const HOUR: i64 = 60 * Self::MINUTE;
    pub const DAY: i64 = 24 * Self::HOUR;

    pub const fn from_nanos(nanos: i64) -> Self {
        Self { months: 0, nanos }
    }
}

/// Prints as `1 month 2 days 03:04:05.5`, leaving out the parts that are zero.
impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let months = i64::from(self.months);
        let counts = [
            (months / 12, "year"),
            (months % 12, "month"),
            (self.nanos / Self::DAY, "day"),
        ];
        let mut space = "";
        for (count, unit) in counts.into_iter().filter(|(count, _)| *count != 0) {
            let plural = if count.abs() == 1 { "" } else { "s" };
            write!(f, "{space}{count} {unit}{plural}")?;
            space = " ";
        }
        let rest = (self.nanos % Self::DAY).abs();
        if rest == 0 && !space.is_empty() {
            return Ok(());
        }
        let sign = if self.nanos < 0 { "-" } else { "" };
        let (hours, minutes) = (rest / Self::HOUR, rest / Self::MINUTE % 60);
        let fraction = format!(".{:09}", rest % Self::SECOND);
        let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
        let seconds = rest / Self::SECOND % 60;
        write!(
            f,
            "{space}{sign}{hours:02}:{minutes:02}:{seconds:02}{fraction}"
        )
    }
}
