//! `OVER`: functions of the rows around each row.
//!
//! Most frames end at the row itself, and [`trailing`] answers those as each row comes. The rest
//! are left to [`waiting`], which holds a row until its frame is known.

mod analytic;
mod decay;
mod frame;
mod partition;
mod row_queue;
mod trailing;
mod waiting;

use weir_ir::program::Port;
use weir_ir::{Analytic, ColumnId, Over};

use crate::Result;
use crate::operator::states::States;
use crate::operator::{Operator, Workshop};
use frame::Frame;

pub fn build(over: &Over, workshop: &Workshop<'_>) -> Result<Box<dyn Operator>> {
    let (frame, states) = (
        Frame::new(over, &workshop.spec.ports[0]),
        States::new(workshop)?,
    );
    let only_numbers = over.analytics.iter().all(|it| it.1 == Analytic::RowNumber);
    Ok(if frame.trails() && only_numbers && !states.has_counted() {
        Box::new(trailing::Trailing::new(over, frame, states, workshop))
    } else {
        Box::new(waiting::Waiting::new(over, frame, states, workshop))
    })
}

/// The cells of the port's rows that are given on, ahead of the results.
fn passed_cells(workshop: &Workshop<'_>) -> Vec<usize> {
    let cell = |&column| workshop.spec.ports[0].cell(column);
    workshop.spec.output.iter().map_while(cell).collect()
}

fn cell_of(port: &Port, column: ColumnId) -> usize {
    port.cell(column)
        .expect("a port carries the columns that its operator names")
}
