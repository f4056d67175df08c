//! Tables that change, as all their versions: one after each input row and after each expiry.
//!
//! Events are in order of time, and the clock stops at the last.

use super::event::Event;

#[derive(Clone)]
pub struct Version {
    pub time: i64,
    pub rows: Vec<Event>,
}

#[derive(Default)]
struct History {
    versions: Vec<Version>,
    rows: Vec<Event>,
}

impl History {
    fn record(&mut self, time: i64) {
        let rows = self.rows.clone();
        self.versions.push(Version { time, rows });
    }
}

pub fn appended(events: &[Event]) -> Vec<Version> {
    retained(events, None, None, false)
}

/// The latest row of each key.
pub fn keyed(events: &[Event]) -> Vec<Version> {
    let mut history = History::default();
    for event in events {
        history.rows.retain(|it| it.k != event.k);
        history.rows.extend(Some(event).filter(|it| !it.is_delete));
        history.record(event.time);
    }
    history.versions
}

/// A named window.
pub fn retained(
    events: &[Event],
    count: Option<usize>,
    seconds: Option<i64>,
    is_keyed: bool,
) -> Vec<Version> {
    let mut history = History::default();
    for event in events {
        while let Some(due) = (history.rows.first()).and_then(|it| Some(it.time + seconds?))
            && due <= event.time
        {
            history.rows.remove(0);
            history.record(due);
        }
        history.rows.push(*event);
        let mut partition = history.rows.clone();
        partition.retain(|it| it.key(is_keyed) == event.key(is_keyed));
        if count.is_some_and(|count| partition.len() > count) {
            history.rows.retain(|it| *it != partition[0]);
        }
        history.record(event.time);
    }
    history.versions
}

/// `WHEN`: the rows of `table` whose age is from `youngest` to `oldest` seconds.
pub fn aged(table: &[Version], youngest: i64, oldest: i64) -> Vec<Version> {
    let (mut history, mut held) = (History::default(), &[][..]);
    let (first, last) = (table[0].time, table[table.len() - 1].time);
    for now in first..=last {
        for event in held
            .iter()
            .filter(|it: &&Event| youngest > 0 && now - it.time == youngest)
        {
            history.rows.push(*event);
            history.record(now);
        }
        for version in table.iter().filter(|version| version.time == now) {
            held = &version.rows;
            history.rows = held.to_vec();
            history
                .rows
                .retain(|it| (youngest..=oldest).contains(&(now - it.time)));
            history.record(now);
        }
        for event in held
            .iter()
            .filter(|it| now < last && now - it.time == oldest)
        {
            history.rows.retain(|it| it != event);
            history.record(now);
        }
    }
    history.versions
}

/// `FOR`: the latest row of each key of which `holds` has been true for `seconds`.
pub fn held(events: &[Event], holds: impl Fn(&Event) -> bool, seconds: i64) -> Vec<Version> {
    let mut history = History::default();
    // For each key that is not shown yet: since when it has held, and its latest row.
    let mut waiting = Vec::<(i64, Event)>::new();
    for event in events {
        while waiting
            .first()
            .is_some_and(|it| it.0 + seconds <= event.time)
        {
            let (since, row) = waiting.remove(0);
            history.rows.push(row);
            history.record(since + seconds);
        }
        let shown = history.rows.iter_mut().find(|it| it.k == event.k);
        if event.is_delete || !holds(event) {
            history.rows.retain(|it| it.k != event.k);
            waiting.retain(|it| it.1.k != event.k);
        } else if let Some(row) = shown {
            *row = *event;
        } else if let Some((_, row)) = waiting.iter_mut().find(|it| it.1.k == event.k) {
            *row = *event;
        } else {
            waiting.push((event.time, *event));
        }
        history.record(event.time);
    }
    history.versions
}
