//! A [`Stamp`] as a timestamp of timely's.

use serde::{Deserialize, Serialize};
use timely::order::PartialOrder;
use timely::progress::timestamp::Refines;
use timely::progress::{PathSummary, Timestamp};
use weir_runtime::engine::node::Stamp;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub Stamp);

impl PartialOrder for Time {
    fn less_equal(&self, other: &Self) -> bool {
        self.0.precedes(&other.0)
    }
}

impl Timestamp for Time {
    type Summary = ();

    fn minimum() -> Self {
        Self::default()
    }
}

/// No path through the dataflow changes a time.
impl PathSummary<Time> for () {
    fn results_in(&self, time: &Time) -> Option<Time> {
        Some(time.clone())
    }

    fn followed_by(&self, (): &()) -> Option<()> {
        Some(())
    }
}

impl Refines<()> for Time {
    fn to_inner((): ()) -> Self {
        Self::minimum()
    }

    fn to_outer(self) {}

    fn summarize((): ()) {}
}
