//! Rewrites that keep a plan's meaning and lower its cost.

mod batch;
mod behavior;
mod fold;
mod prune;
mod push;
mod rank;
mod share;

use crate::{Plan, verify};

type Pass = fn(&mut Plan);

/// In order. Pruning comes before pushing because an unused clock would stop a filter.
const PASSES: &[(&str, Pass)] = &[
    ("describe outputs", behavior::describe_outputs),
    ("fold constants", fold::fold_constants),
    ("prune columns", prune::prune_columns),
    ("push filters", push::push_filters),
    ("limit ranks", rank::limit_ranks),
    ("batch processes", batch::batch_processes),
    ("share expressions", share::share_expressions),
];

/// Runs every pass, and the verifier before and after each. An error is a bug in weir.
pub fn optimize(plan: &mut Plan) -> Result<(), String> {
    verify(plan).map_err(|fault| format!("as bound: {fault}"))?;
    for (name, pass) in PASSES {
        pass(plan);
        verify(plan).map_err(|fault| format!("after `{name}`: {fault}"))?;
    }
    Ok(())
}
