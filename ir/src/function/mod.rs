//! The scalar functions. One table gives each its names, its signature and its manual entry.

#[cfg(test)]
mod manual;
mod table;

pub use table::Function;

use crate::Type;

/// One row of the table.
#[derive(Debug)]
pub struct Definition {
    /// In lower case. The first is printed. Functions may share a name if their parameters differ.
    pub names: &'static [&'static str],
    pub section: Section,
    /// Each with the name that the manual gives it.
    pub parameters: &'static [(&'static str, Parameter)],
    /// How many of the last parameters may be left out.
    pub optional: usize,
    /// Whether the last parameter may be repeated.
    pub variadic: bool,
    pub returns: Returns,
    pub nulls: Nulls,
    pub summary: &'static str,
    /// A call, and what it prints.
    pub example: (&'static str, &'static str),
}

/// Where the manual lists a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    /// Called by the compiler, and not by name.
    Internal,
    General,
    Number,
    Text,
    Encoding,
    Regex,
    Time,
    Json,
    Network,
    Place,
    Log,
}

/// What an argument is converted to before the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    Any,
    Boolean,
    Integer,
    Double,
    /// Any numeric type, unconverted.
    Number,
    Text,
    /// Text that holds a regular expression. A literal is checked when the query is bound.
    Regex,
    /// Text that names a unit of time, such as `minute`. A literal is checked likewise.
    Unit,
    /// Text in `strftime`'s notation, checked likewise.
    TimeFormat,
    /// Text in Java's notation for times, checked likewise.
    TimePattern,
    /// Text that names a time zone, checked likewise.
    Zone,
    /// Text such as `10.0.0.0/8`, checked likewise.
    Network,
    Timestamp,
    Date,
    Interval,
    /// JSON, or text that holds it, unconverted.
    Json,
}

impl Parameter {
    pub fn ty(self) -> Type {
        match self {
            Self::Any | Self::Json => Type::Any,
            Self::Boolean => Type::Boolean,
            Self::Integer => Type::BigInt,
            Self::Double => Type::Double,
            Self::Number => Type::Number,
            Self::Text
            | Self::Regex
            | Self::Unit
            | Self::TimeFormat
            | Self::TimePattern
            | Self::Zone
            | Self::Network => Type::Varchar,
            Self::Timestamp => Type::Timestamp,
            Self::Date => Type::Date,
            Self::Interval => Type::Interval,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Type(Type),
    /// The type of the first argument.
    First,
    /// The arguments' common type, to which they are all converted.
    Common,
}

/// What a function does with NULL arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nulls {
    /// It is not called, and the result is NULL.
    Propagate,
    Accept,
}

impl Definition {
    /// What the argument at `index` must be, if the function takes so many.
    pub fn parameter(&self, index: usize) -> Option<Parameter> {
        let repeated = self.parameters.last().filter(|_| self.variadic);
        self.parameters
            .get(index)
            .or(repeated)
            .map(|parameter| parameter.1)
    }

    pub fn accepts_count(&self, count: usize) -> bool {
        count + self.optional >= self.parameters.len()
            && (self.variadic || count <= self.parameters.len())
    }
}

impl Function {
    pub fn name(self) -> &'static str {
        self.definition().names[0]
    }

    /// The functions that a query can call as `name`, in lower case.
    pub fn named(name: &str) -> impl Iterator<Item = Self> {
        Self::public().filter(move |function| function.definition().names.contains(&name))
    }

    pub fn public() -> impl Iterator<Item = Self> {
        let all = Self::ALL.iter().copied();
        all.filter(|function| function.definition().section != Section::Internal)
    }
}
