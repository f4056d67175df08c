//! The watermarks that an operator with a clock of its own gives.

use super::{END, Pulled};
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};

/// Sees that watermarks only rise, and that the last before [`END`] says where the clock stopped.
pub struct Promise {
    given: i64,
    /// The latest time that the operator has heard of, or given a row.
    latest: i64,
}

impl Default for Promise {
    fn default() -> Self {
        Self {
            given: i64::MIN,
            latest: i64::MIN,
        }
    }
}

impl Promise {
    pub fn note(&mut self, time: i64) {
        if time != END {
            self.latest = self.latest.max(time);
        }
    }

    pub fn latest(&self) -> i64 {
        self.latest
    }

    /// Adds to `pulled` that no later row will be earlier than `watermark`.
    pub fn make(&mut self, mut watermark: i64, mut pulled: Pulled) -> Pulled {
        if watermark == END && self.given < self.latest {
            (watermark, pulled.more) = (self.latest, true);
        }
        if watermark > self.given {
            (self.given, pulled.watermark) = (watermark, Some(watermark));
        }
        pulled
    }

    /// The last watermark that was made.
    pub fn given(&self) -> i64 {
        self.given
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.signed(self.given);
        to.signed(self.latest);
    }

    pub fn load(from: &mut Reader<'_>) -> Result<Self> {
        let (given, latest) = (from.signed()?, from.signed()?.min(END - 1));
        Ok(Self { given, latest })
    }
}
