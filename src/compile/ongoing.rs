//! What is likely not meant, in a query whose input goes on.

use weir_ir::{Motion, SourceId};

use super::catalog::Opened;
use crate::run::{Query, Work};

pub fn doubts(query: &Query, sources: &[Opened], keeps_state: bool) -> Vec<String> {
    let Work::Program(code, settings) = &query.work else {
        return Vec::new();
    };
    let (program, mut doubts) = (code.program(), Vec::new());
    let timed = (0..).map(SourceId).zip(sources);
    let timed = timed.filter(|(_, source)| !source.schema.time.is_empty());
    let (lookups, streams): (Vec<_>, Vec<_>) = timed.partition(|it| program.is_lookup_source(it.0));
    if let ([(_, lookup), ..], [], true) =
        (&lookups[..], &streams[..], settings.follows || keeps_state)
    {
        doubts.push(format!(
            "`{}` is a lookup here, so a new row of it gives no result by itself; \
             if it is the log, put it first in FROM",
            lookup.source.name
        ));
    }
    let mut outputs = query.outputs().iter().enumerate();
    if settings.follows
        && outputs.any(|(at, it)| program.is_total(at) && it.motion() != Motion::Final)
    {
        doubts
            .push("this query needs the end of its input, so rows wait until it is stopped".into());
    }
    doubts
}
