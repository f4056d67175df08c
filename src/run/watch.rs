//! Looks into a run while it lasts, for a terminal.

use std::ops::Range;

use weir_runtime::engine;
use weir_runtime::source::Gauge;

use super::{Consumers, Output, Query, Row};
use crate::Value;

/// The rows that the first output would still give if the input ended now.
pub(crate) struct Preview<'a> {
    output: &'a Output,
    rows: &'a engine::Preview,
}

impl Preview<'_> {
    pub fn len(&self) -> usize {
        self.rows.count
    }

    pub fn visit(&self, range: Range<usize>, mut visit: impl FnMut(Row<'_>)) {
        self.rows.visit(range, |cells| {
            visit(Row {
                output: self.output,
                cells,
                weight: 1,
            });
        });
    }
}

impl Row<'_> {
    /// The first part of the key of a window's row.
    pub(crate) fn window_end(self) -> Option<i64> {
        match self.cells[*self.output.behavior.key.as_ref()?.first()?] {
            Value::Timestamp(end) => Some(end),
            _ => None,
        }
    }
}

impl<'a> Consumers<'a> {
    /// `output` is the first. `callback` gets `None` while the run holds too much to be copied.
    pub(crate) fn on_preview(
        mut self,
        output: Output,
        mut callback: impl FnMut(Option<Preview<'_>>) + Send + 'a,
    ) -> Self {
        self.on_preview = Some(Box::new(move |rows| {
            let output = &output;
            callback(rows.map(|rows| Preview { output, rows }));
        }));
        self
    }
}

impl Query {
    /// Tells how much of [`input_bytes`](Self::input_bytes) the run has read.
    pub(crate) fn gauge(&mut self) -> Gauge {
        let gauge = Gauge::default();
        for input in self.inputs.iter_mut().flatten() {
            input.count_into(gauge.clone());
        }
        gauge
    }
}
