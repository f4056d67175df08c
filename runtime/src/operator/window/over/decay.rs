//! `EXP_AVG`: a mean in which older values count for less, kept in two stacks as values leave.

use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};

pub struct DecayingMean {
    half_life: f64,
    /// The older values, oldest last. Each is the total of itself and those before it here.
    front: Vec<Weighted>,
    /// The newer values, and their total.
    back: Vec<Weighted>,
    total: Weighted,
}

/// Some values and their weights, as of the time of the latest.
#[derive(Clone, Copy, Default)]
struct Weighted {
    time: i64,
    sum: f64,
    weight: f64,
}

impl DecayingMean {
    pub fn new(half_life: i64) -> Self {
        Self {
            half_life: half_life.max(1) as f64,
            front: Vec::new(),
            back: Vec::new(),
            total: Weighted::default(),
        }
    }

    /// A value that never leaves takes no memory.
    pub fn push(&mut self, time: i64, value: Option<f64>, leaves: bool) {
        let weighted = value.map_or_else(Weighted::default, |sum| Weighted {
            time,
            sum,
            weight: 1.0,
        });
        self.total = self.join(self.total, weighted);
        self.back.extend(leaves.then_some(weighted));
    }

    pub fn pop(&mut self) {
        if self.front.is_empty() {
            let mut total = Weighted::default();
            while let Some(older) = self.back.pop() {
                total = self.join(older, total);
                self.front.push(total);
            }
            self.total = Weighted::default();
        }
        self.front.pop();
    }

    pub fn mean(&self) -> Option<f64> {
        let all = self.join(self.front.last().copied().unwrap_or_default(), self.total);
        (all.weight > 0.0).then(|| all.sum / all.weight)
    }

    fn join(&self, older: Weighted, newer: Weighted) -> Weighted {
        if older.weight == 0.0 || newer.weight == 0.0 {
            return if older.weight == 0.0 { newer } else { older };
        }
        let time = older.time.max(newer.time);
        let decay = (-(time.abs_diff(older.time) as f64) / self.half_life).exp2();
        Weighted {
            time,
            sum: older.sum * decay + newer.sum,
            weight: older.weight * decay + newer.weight,
        }
    }

    pub fn bytes(&self) -> usize {
        (self.front.capacity() + self.back.capacity()) * size_of::<Weighted>()
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        let write = |to: &mut Writer<'_>, weighted: &Weighted| {
            to.signed(weighted.time);
            to.double(weighted.sum);
            to.double(weighted.weight);
        };
        to.list(&self.front, write);
        to.list(&self.back, write);
        write(to, &self.total);
    }

    pub fn load(&mut self, from: &mut Reader<'_>) -> Result<()> {
        let read = |from: &mut Reader<'_>| {
            Ok(Weighted {
                time: from.signed()?,
                sum: from.double()?,
                weight: from.double()?,
            })
        };
        (self.front, self.back, self.total) = (from.list(read)?, from.list(read)?, read(from)?);
        Ok(())
    }
}
