//! Where a `GROUP BY`'s windows lie in time.

use weir_ir::{Interval, Period, WindowShape};

use crate::time::{Civil, Periods, Unit, Zone};

/// A window is named by its end. One whose end is out of range does not exist.
pub struct Grid {
    layout: Layout,
    zone: Zone,
}

#[derive(Clone, Copy)]
enum Layout {
    Tumble(Option<Periods>),
    /// In nanoseconds, or else in the zone's days.
    Hop {
        size: i64,
        advance: i64,
        in_days: bool,
    },
    Cumulate {
        spans: Periods,
        steps: Periods,
    },
}

impl Grid {
    pub fn new(shape: &WindowShape, zone: &Zone) -> Self {
        let of_width = |nanos: i64| {
            Periods::of_width(Interval { months: 0, nanos }).unwrap_or(Periods::Nanos(1))
        };
        let layout = match *shape {
            WindowShape::Tumble(None) => Layout::Tumble(None),
            WindowShape::Tumble(Some(Period::Width(width))) => {
                Layout::Tumble(Periods::of_width(width))
            }
            WindowShape::Tumble(Some(Period::Unit(ref name))) => {
                Layout::Tumble(Unit::named(name).and_then(Periods::of_unit))
            }
            WindowShape::Hop { size, advance } => {
                let in_days = size % Interval::DAY == 0 && advance % Interval::DAY == 0;
                let unit = if in_days { Interval::DAY } else { 1 };
                Layout::Hop {
                    size: size / unit,
                    advance: (advance / unit).max(1),
                    in_days,
                }
            }
            WindowShape::Cumulate { size, step } => Layout::Cumulate {
                spans: of_width(size),
                steps: of_width(step),
            },
        };
        Self {
            layout,
            zone: zone.clone(),
        }
    }

    /// Whether slices leave a window one by one, and not all together.
    pub fn slides(&self) -> bool {
        matches!(self.layout, Layout::Hop { .. })
    }

    /// The first window that ends no earlier than a slice does.
    pub fn first_for(&self, slice: i64) -> Option<i64> {
        match self.layout {
            Layout::Tumble(_) => Some(slice),
            _ => self.after(slice.saturating_sub(1)),
        }
    }

    /// The first window that ends after `time`.
    pub fn after(&self, time: i64) -> Option<i64> {
        match self.layout {
            Layout::Tumble(periods) => periods?.end(time, &self.zone),
            Layout::Cumulate {
                spans,
                steps: Periods::Nanos(step),
            } => {
                // Steps count from the span's start, and a day on which the clocks change cuts one short.
                let taken = (time - spans.start(time, &self.zone)?) % step;
                let end = (time - taken).checked_add(step)?;
                Some(
                    spans
                        .end(time, &self.zone)
                        .map_or(end, |last| last.min(end)),
                )
            }
            Layout::Cumulate { steps, .. } => steps.end(time, &self.zone),
            Layout::Hop {
                size,
                advance,
                in_days,
            } => {
                let now = i128::from(self.count(time, in_days));
                let end =
                    now + i128::from(advance) - (now - i128::from(size)).rem_euclid(advance.into());
                self.instant(end.try_into().ok()?, in_days)
            }
        }
        .filter(|&end| end > time)
    }

    /// A window holds the slices that end after its start, up to its end.
    pub fn start(&self, end: i64) -> i64 {
        let last = end.saturating_sub(1);
        match self.layout {
            Layout::Tumble(None) => Some(last),
            Layout::Tumble(Some(spans)) | Layout::Cumulate { spans, .. } => {
                spans.start(last, &self.zone)
            }
            Layout::Hop { size, in_days, .. } => {
                self.instant(self.count(end, in_days).saturating_sub(size), in_days)
            }
        }
        .unwrap_or(i64::MIN)
    }

    /// A time after which no window that holds the slice ends.
    pub fn last_for(&self, slice: i64) -> i64 {
        match self.layout {
            Layout::Tumble(_) => Some(slice),
            Layout::Cumulate { spans, .. } => spans.end(slice.saturating_sub(1), &self.zone),
            Layout::Hop { size, in_days, .. } => {
                self.instant(self.count(slice, in_days).saturating_add(size - 1), in_days)
            }
        }
        .unwrap_or(i64::MAX)
    }

    fn count(&self, time: i64, in_days: bool) -> i64 {
        if in_days { self.zone.day(time) } else { time }
    }

    fn instant(&self, count: i64, in_days: bool) -> Option<i64> {
        match in_days {
            true => self.zone.instant(Civil::from_days(count)),
            false => Some(count),
        }
    }
}
