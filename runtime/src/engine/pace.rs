//! Whether a pipe is live, and if so how far its time has come.
//!
//! A pipe is read as a file, with no watermark, until it proves otherwise. All wall-clock times
//! are passed in, so the rules can be tested without waiting.

use std::time::{Duration, Instant};

use weir_ir::Interval;

/// A pipe that says nothing for this long is live.
const SILENCE: Duration = Duration::from_millis(250);
/// A pipe whose event time keeps pace with the wall clock for this long is live too.
const TRIAL: Duration = Duration::from_secs(2);
/// On a pipe that replays old data only silence past this counts: a stalled download is not news.
const STALL: Duration = Duration::from_secs(60);
/// A row that is further than this ahead of all others is not believed until another is.
const JUMP: i64 = Interval::HOUR;

/// How far the watermark stays behind, if the user has not said.
pub const DEFAULT_LATENESS: i64 = 2 * Interval::SECOND;

/// The two latest event times seen. Each is `i64::MIN` until there is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Newest {
    pub first: i64,
    pub second: i64,
}

impl Default for Newest {
    fn default() -> Self {
        Self {
            first: i64::MIN,
            second: i64::MIN,
        }
    }
}

impl Newest {
    /// No time is later, so a kernel that starts from this keeps no track.
    pub const UNTRACKED: Self = Self {
        first: i64::MAX,
        second: i64::MAX,
    };

    pub fn include(&mut self, other: Self) {
        self.second = self
            .second
            .max(other.second)
            .max(self.first.min(other.first));
        self.first = self.first.max(other.first);
    }

    /// The latest time that can be believed, when the wall clock says `now`.
    fn believed(self, now: i64) -> Option<i64> {
        let support = if self.second == i64::MIN {
            now
        } else {
            self.second
        };
        Some(if self.first.saturating_sub(support) <= JUMP {
            self.first
        } else {
            self.second
        })
        .filter(|&time| time != i64::MIN)
    }
}

/// One reading of the wall clock.
#[derive(Clone, Copy)]
pub struct Now {
    pub instant: Instant,
    pub nanos: i64,
}

impl Now {
    pub fn read() -> Self {
        Self {
            instant: Instant::now(),
            nanos: crate::time::clock(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Pace {
    last_data: Now,
    /// When the current trial began, and the event time then.
    trial: Option<(Instant, i64)>,
    /// Silence after old data may be a stall. That of a file never is.
    can_stall: bool,
}

impl Pace {
    pub fn new(now: Now) -> Self {
        Self {
            last_data: now,
            trial: None,
            can_stall: true,
        }
    }

    pub fn of_files(now: Now) -> Self {
        Self {
            can_stall: false,
            ..Self::new(now)
        }
    }

    pub fn note_data(&mut self, now: Now) {
        self.last_data = now;
    }

    /// How much longer the silence must last to prove the pipe live.
    pub fn patience(&self, now: Now) -> Duration {
        SILENCE.saturating_sub(now.instant - self.last_data.instant)
    }

    /// Asked whenever the pipe is found empty.
    pub fn proves_live(&mut self, newest: Newest, now: Now) -> bool {
        if self.patience(now).is_zero() {
            return true;
        }
        let Some(time) = newest.believed(now.nanos) else {
            return false;
        };
        let (began, first_time) = *self.trial.get_or_insert((now.instant, time));
        if now.instant - began < TRIAL {
            return false;
        }
        self.trial = Some((now.instant, time));
        let speed =
            time.saturating_sub(first_time) as f64 / (now.instant - began).as_nanos() as f64;
        (0.4..=2.5).contains(&speed)
    }

    /// The event time that a live source has reached.
    pub fn event_time(&self, newest: Newest, now: Now) -> Option<i64> {
        let time = newest.believed(now.nanos)?;
        let is_replay =
            self.can_stall && self.last_data.nanos.saturating_sub(time) > STALL.as_nanos() as i64;
        let silence = (now.instant - self.last_data.instant).saturating_sub(if is_replay {
            STALL
        } else {
            Duration::ZERO
        });
        Some(time.saturating_add(silence.as_nanos() as i64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: i64 = Interval::SECOND;
    const TODAY: i64 = 1_800_000_000 * SECOND;

    fn newest(times: &[i64]) -> Newest {
        let mut newest = Newest::default();
        times.iter().for_each(|&first| {
            newest.include(Newest {
                first,
                second: i64::MIN,
            })
        });
        newest
    }

    fn clock() -> impl Fn(i64) -> Now {
        let start = Instant::now();
        move |millis| Now {
            instant: start + Duration::from_millis(millis as u64),
            nanos: TODAY + millis * 1_000_000,
        }
    }

    #[test]
    fn event_time_follows_rows_and_silence() {
        let (at, old) = (clock(), TODAY - 100 * JUMP);
        for (times, silent_seconds, expected) in [
            (vec![], 5, None),
            (vec![TODAY], 5, Some(TODAY + 5 * SECOND)),
            (vec![old], 59, Some(old)),
            (vec![old], 62, Some(old + 2 * SECOND)),
            (vec![TODAY + 2 * JUMP], 0, None),
            (vec![TODAY + 2 * JUMP, TODAY], 0, Some(TODAY)),
            (vec![old, TODAY, TODAY + 1], 0, Some(TODAY + 1)),
        ] {
            assert_eq!(
                Pace::new(at(0)).event_time(newest(&times), at(silent_seconds * 1000)),
                expected,
                "{times:?}"
            );
        }
    }

    #[test]
    fn a_pipe_is_live_if_it_pauses_or_keeps_pace() {
        for (gap_millis, speed, is_live) in [
            (300, 1000, true),
            (100, 1, true),
            (100, 1000, false),
            (100, 0, false),
        ] {
            let at = clock();
            let mut pace = Pace::new(at(0));
            let proved = (1..50).map(|n| n * gap_millis).any(|millis| {
                let proved = pace.proves_live(newest(&[millis * speed * 1_000_000]), at(millis));
                pace.note_data(at(millis));
                proved
            });
            assert_eq!(
                proved, is_live,
                "every {gap_millis} ms at {speed} times the wall clock"
            );
        }
    }
}
