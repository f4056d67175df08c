//! Random streams, with ties, gaps, disorder and NULLs.

use fastrand::Rng;

use crate::model::table::Datum;

pub const COLUMNS: &str = "ts TIMESTAMP, id BIGINT, k VARCHAR, v BIGINT, x DOUBLE";

const KEYS: [&str; 6] = ["a", "b", "", "é", "a key that is longer than a vector", "f"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    /// In seconds from the epoch.
    pub time: i64,
    /// Its place in the file.
    pub id: i64,
    pub k: Option<&'static str>,
    pub v: Option<i64>,
    /// In quarters, so that a sum is exact in any order.
    pub x: Option<f64>,
    pub is_delete: bool,
}

/// In the order of the file. The first row has no NULL, so every column has a type to infer.
pub fn random(rng: &mut Rng) -> Vec<Event> {
    let (count, keys) = (rng.i64(1..90), rng.usize(1..=KEYS.len()));
    let disorder = [0, 0, 3, 25, 500][rng.usize(..5)];
    let mut clock = rng.i64(600..620);
    let event = |id| {
        clock += match rng.u8(..20) {
            0..7 => 0,
            7..19 => rng.i64(1..4),
            _ => rng.i64(4..40),
        };
        let is_known = [(); 3].map(|()| id == 0 || rng.u8(..7) > 0);
        Event {
            time: clock
                - if rng.u8(..4) == 0 {
                    rng.i64(0..=disorder)
                } else {
                    0
                },
            id,
            k: is_known[0].then(|| KEYS[rng.usize(..keys)]),
            v: is_known[1].then(|| rng.i64(-3..9)),
            x: is_known[2].then(|| rng.i64(-40..40) as f64 / 4.0),
            is_delete: false,
        }
    };
    (0..count).map(event).collect()
}

/// A stable sort by time.
pub fn in_order(events: &[Event]) -> Vec<Event> {
    let mut events = events.to_vec();
    events.sort_by_key(|event| event.time);
    events
}

impl Event {
    /// Its key, or the same for all rows if the query has none.
    pub fn key(&self, is_keyed: bool) -> Option<&'static str> {
        self.k.filter(|_| is_keyed)
    }

    /// Orders as `v DESC` does.
    pub fn by_falling_v(&self) -> (bool, Option<i64>) {
        (self.v.is_none(), self.v.map(|v| -v))
    }

    pub fn json(&self) -> String {
        let Self { time, id, .. } = self;
        let (hour, minute, second) = (time / 3600, time / 60 % 60, time % 60);
        let ts = format!("1970-01-01T{hour:02}:{minute:02}:{second:02}Z");
        let [k, v, x] = [Datum::from(self.k), self.v.into(), self.x.into()].map(|it| it.json());
        let op = if self.is_delete {
            r#""_op":"remove","#
        } else {
            ""
        };
        format!(r#"{{{op}"ts":"{ts}","id":{id},"k":{k},"v":{v},"x":{x}}}"#) + "\n"
    }
}

impl From<i64> for Datum {
    fn from(number: i64) -> Self {
        Self::Number(number as f64)
    }
}

impl From<usize> for Datum {
    fn from(number: usize) -> Self {
        Self::Number(number as f64)
    }
}

impl From<f64> for Datum {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Datum {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl<T: Into<Datum>> From<Option<T>> for Datum {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, T::into)
    }
}
