//! Makes one watermark of those of all the nodes.

use serde::{Deserialize, Serialize};

use crate::operator::END;

/// While any node goes on, the watermark is the least of theirs. But an operator must hear where
/// the clock stopped before it hears of the end, and that is the greatest.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Clock {
    /// The last watermark that the operator was given.
    pub told: i64,
    pub stop: i64,
}

impl Default for Clock {
    fn default() -> Self {
        Self {
            told: i64::MIN,
            stop: i64::MIN,
        }
    }
}

impl Clock {
    pub fn note_stop(&mut self, time: i64) {
        self.stop = self.stop.max(time);
    }

    /// The next watermark to give, if there is one, when no row to come is earlier than `reach`.
    pub fn tell(&mut self, reach: i64) -> Option<i64> {
        let is_stopping = reach == END && self.told < self.stop;
        let watermark = if is_stopping { self.stop } else { reach };
        (watermark > self.told).then(|| {
            self.told = watermark;
            watermark
        })
    }
}
