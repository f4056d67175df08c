//! The pipeline that reads only a scan's clock.

use std::collections::HashSet;

use super::{End, Input, Pipeline, Step};

/// The part of a scan that its last clock depends on. Without the filters it sees more rows than
/// the scan does, which can only make a watermark more careful.
pub fn scout_for(scan: &Pipeline) -> Option<Pipeline> {
    let Input::Source { source, fields, .. } = &scan.input else {
        return None;
    };
    let (mut needed, mut steps) = (HashSet::new(), Vec::new());
    for step in scan.steps.iter().rev() {
        match step {
            Step::Clock(_, value) if steps.is_empty() => {
                needed.extend(value.columns());
                steps.push(step.clone());
            }
            Step::Let(column, value) | Step::Clock(column, value) if needed.remove(column) => {
                needed.extend(value.columns());
                steps.push(Step::Let(*column, value.clone()));
            }
            Step::Unnest(unnest)
                if [unnest.key, unnest.value, unnest.ordinal]
                    .iter()
                    .any(|it| needed.contains(it)) =>
            {
                needed
                    .retain(|column| ![unnest.key, unnest.value, unnest.ordinal].contains(column));
                needed.extend(unnest.container.columns());
                steps.push(step.clone());
            }
            _ => {}
        }
    }
    steps.reverse();
    let read = scan.columns.iter().copied().zip(fields.iter().cloned());
    let (columns, fields) = read.filter(|(column, _)| needed.remove(column)).unzip();
    let input = Input::Source {
        source: *source,
        fields,
        scout: None,
    };
    // A clock that depends on a lookup cannot be scouted.
    (needed.is_empty() && !steps.is_empty()).then_some(Pipeline {
        input,
        columns,
        steps,
        end: End::Nothing,
    })
}
