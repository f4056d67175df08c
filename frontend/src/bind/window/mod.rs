//! Windows: their shapes, the nodes that group by them, and those of `OVER`.

mod group;
mod named;
mod over;
mod periods;
mod table;

use weir_ir::{ColumnId, Expr, Type};

pub use group::{Groups, Window, no_empty_windows};
pub use over::{Analysis, Extent, Measure};
pub use periods::Periods;

use super::Binder;
use super::value::build::interval;
use super::value::{Typed, check_positive};
use crate::diagnostic::{Diagnostic, Result, Span};

/// The most windows that one row can be in.
const MAX_OVERLAP: i64 = 100_000;

/// A kind of window, as it is named in a query.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Tumble,
    Hop,
    Cumulate,
    Session,
    Sliding,
}

/// Lengths are in nanoseconds.
#[derive(Clone, PartialEq)]
pub enum Shape {
    Tumble(Periods),
    Hop {
        size: i64,
        advance: i64,
    },
    Cumulate {
        size: i64,
        step: i64,
    },
    Session {
        gap: i64,
    },
    Sliding {
        size: i64,
    },
    /// The rows that a named window gives together. `time` is that of each row.
    Batch {
        time: Option<ColumnId>,
    },
}

/// A window that `FROM` has put rows in.
#[derive(Clone)]
pub enum InputWindow {
    /// A named window that rows enter and leave one by one.
    Sliding,
    /// A named window that gives its rows in batches. An aggregate groups by both of these.
    Jumping { shape: Shape, keys: Vec<Expr> },
    /// Flink's table function. The rows have no bounds yet, since grouping by them needs none.
    Unassigned { shape: Shape, span: Span },
}

impl Kind {
    /// The kind of window that a function such as `hop` or `hop_end` speaks of.
    pub fn of_function(name: &str) -> Option<Self> {
        Self::named(
            name.strip_suffix("_start")
                .or(name.strip_suffix("_end"))
                .unwrap_or(name),
        )
    }

    pub fn named(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().as_str() {
            "tumble" => Self::Tumble,
            "hop" => Self::Hop,
            "cumulate" => Self::Cumulate,
            "session" => Self::Session,
            "sliding" => Self::Sliding,
            _ => return None,
        })
    }

    /// How many lengths of time describe it.
    pub fn lengths(self) -> usize {
        1 + usize::from(matches!(self, Self::Hop | Self::Cumulate))
    }

    pub fn usage(self, span: Span) -> Diagnostic {
        let (message, help) = match self {
            Self::Tumble => (
                "a tumbling window has one width",
                "write TUMBLE(30, s), TUMBLE(30s) or TUMBLE(ts, INTERVAL '30' SECOND)",
            ),
            Self::Hop => (
                "a hopping window has a size, and an advance that is no longer",
                "write HOP(30s, 10s), or with a time and the advance first, HOP(ts, 10s, 30s)",
            ),
            Self::Cumulate => (
                "a cumulating window has a size, and a step that divides it",
                "write CUMULATE(1d, 1h), or with a time and the step first, CUMULATE(ts, 1h, 1d)",
            ),
            Self::Session => ("a session has one gap", "write SESSION(5, m)"),
            Self::Sliding => ("a sliding window has one size", "write SLIDING(5, m)"),
        };
        Diagnostic::new(message, span).with_help(help)
    }
}

impl Binder<'_> {
    /// `lengths` are as many as `kind` takes, the size first.
    pub(super) fn shape(&self, kind: Kind, mut lengths: Vec<Typed>, span: Span) -> Result<Shape> {
        let first = lengths.remove(0);
        if kind == Kind::Tumble {
            return Ok(Shape::Tumble(Periods::of_width(self.width(first)?)));
        }
        let size = self.positive_length(first)?;
        let step = lengths
            .pop()
            .map_or(Ok(size), |step| self.positive_length(step))?;
        if (size - 1) / step >= MAX_OVERLAP {
            let message = format!(
                "each row would be in {} windows, and the limit is 100,000",
                (size - 1) / step + 1
            );
            return Err(Diagnostic::new(message, span)
                .with_help("advance by more; or, for a result at every row, write SLIDING"));
        }
        Ok(match kind {
            Kind::Session => Shape::Session { gap: size },
            Kind::Sliding => Shape::Sliding { size },
            _ if step == size => Shape::Tumble(Periods::of_width(interval(size))),
            Kind::Hop if step < size => Shape::Hop {
                size,
                advance: step,
            },
            Kind::Cumulate if size % step == 0 => Shape::Cumulate { size, step },
            _ => return Err(kind.usage(span)),
        })
    }

    fn width(&self, width: Typed) -> Result<Expr> {
        let span = width.span;
        let width = self.coerce(width, Type::Interval)?;
        if !width.is_constant() {
            return Err(Diagnostic::new(
                "the width of a window must be the same for every row",
                span,
            ));
        }
        check_positive(&width, span)?;
        Ok(width)
    }
}
