//! `GROUP BY` with a window of each kind.

use super::event::{Event, in_order};
use super::measure::Measures;
use super::trial::{Trial, Verdict, for_each_seed};
use super::{Row, groups, row};

/// What every query here has besides its window.
struct Grouping {
    events: Vec<Event>,
    is_keyed: bool,
    is_filtered: bool,
    measures: Measures,
}

impl Grouping {
    fn random(trial: &mut Trial) -> Self {
        let mut events = in_order(&trial.stream("s"));
        let is_filtered = trial.rng.u8(..4) == 0;
        events.retain(|it| !is_filtered || it.v > Some(1));
        let (is_keyed, measures) = (trial.rng.bool(), Measures::random(&mut trial.rng));
        Self {
            events,
            is_keyed,
            is_filtered,
            measures,
        }
    }

    fn sql(&self, times: &str, from: &str, window: &str) -> String {
        let (shown, key) = if self.is_keyed {
            ("k", ", k")
        } else {
            ("NULL", "")
        };
        let filter = if self.is_filtered { " WHERE v > 1" } else { "" };
        let measures = self.measures.sql("");
        format!("SELECT {times}, {shown}, {measures} FROM {from}{filter} GROUP BY {window}{key}")
    }

    fn row(&self, mut times: Row, rows: &[Event]) -> Row {
        times.push(rows[0].key(self.is_keyed).into());
        self.measures.after(times, rows)
    }

    fn by_key(&self, keeps: impl Fn(&Event) -> bool) -> Vec<Vec<Event>> {
        groups(self.events.iter().copied().filter(keeps), |it| {
            it.key(self.is_keyed)
        })
    }
}

/// `windows` lists each window's start and end, in order of end, up to a time beyond all rows.
fn check_fixed(
    trial: &mut Trial,
    from: &str,
    window: &str,
    windows: impl Iterator<Item = (i64, i64)>,
) -> Verdict {
    let grouping = Grouping::random(trial);
    let is_in_file_order = grouping.events.is_sorted_by_key(|it| it.id);
    let mut runs = Vec::new();
    for (start, end) in windows.take_while(|&(_, end)| end < 5000) {
        let groups = grouping.by_key(|it| (start..end).contains(&it.time));
        let rows = groups
            .iter()
            .map(|rows| grouping.row(row![start, end], rows));
        // A group's first row may be the first in the file or the first in time.
        if is_in_file_order {
            runs.extend(rows.map(|row| vec![row]));
        } else {
            runs.push(rows.collect());
        }
    }
    trial.check_runs(
        &grouping.sql("WINDOW_START, WINDOW_END", from, window),
        runs,
    )
}

fn table_function(name: &str, lengths: &[i64]) -> String {
    let lengths = String::from_iter(lengths.iter().map(|it| format!(", INTERVAL '{it}' SECOND")));
    format!("TABLE({name}(TABLE s, DESCRIPTOR(ts){lengths}))")
}

const BOUNDS: &str = "window_start, window_end";

#[test]
fn tumbling() {
    for_each_seed(30, |trial| {
        let size = trial.rng.i64(1..40);
        let spellings = [
            ("s".into(), format!("TUMBLE({size}, s)")),
            (
                "s".into(),
                format!("STEP(ROWTIME BY INTERVAL '{size}' SECOND)"),
            ),
            (table_function("TUMBLE", &[size]), BOUNDS.into()),
        ];
        let (from, window): &(String, String) = trial.pick(&spellings.each_ref());
        check_fixed(
            trial,
            from,
            window,
            (0..).map(|n| (n * size, (n + 1) * size)),
        )
    });
}

#[test]
fn hopping() {
    for_each_seed(50, |trial| {
        let advance = trial.rng.i64(1..12);
        let size = advance + trial.rng.i64(0..30);
        let spellings = [
            ("s".into(), format!("HOP({size}, s, {advance}, s)")),
            (table_function("HOP", &[advance, size]), BOUNDS.into()),
        ];
        let (from, window): &(String, String) = trial.pick(&spellings.each_ref());
        check_fixed(
            trial,
            from,
            window,
            (0..).map(|n| (n * advance, n * advance + size)),
        )
    });
}

#[test]
fn cumulating() {
    for_each_seed(30, |trial| {
        let (step, steps) = (trial.rng.i64(1..12), trial.rng.i64(1..6));
        let from = table_function("CUMULATE", &[step, step * steps]);
        let windows = (0..).map(|n| (n / steps * steps * step, (n + 1) * step));
        check_fixed(trial, &from, BOUNDS, windows)
    });
}

#[test]
fn session() {
    for_each_seed(40, |trial| {
        let (grouping, gap) = (Grouping::random(trial), trial.rng.i64(1..10));
        let keys = grouping.by_key(|_| true);
        let bursts = keys
            .iter()
            .flat_map(|rows| rows.chunk_by(|a, b| b.time - a.time <= gap));
        let mut bursts = Vec::from_iter(bursts.map(|rows| (rows[rows.len() - 1].time + gap, rows)));
        bursts.sort_by_key(|&(end, rows)| (end, rows[0].time, rows[0].id));
        let rows = bursts
            .iter()
            .map(|&(end, rows)| grouping.row(row![rows[0].time, end], rows));
        let sql = grouping.sql(
            "WINDOW_START, WINDOW_END",
            "s",
            &format!("SESSION({gap}, s)"),
        );
        trial.check(&sql, rows.collect())
    });
}

#[test]
fn sliding() {
    for_each_seed(30, |trial| {
        let (grouping, size) = (Grouping::random(trial), trial.rng.i64(1..30));
        let row = |(index, event): (usize, &Event)| {
            let mut rows = grouping.events[..=index].to_vec();
            rows.retain(|it| it.time >= event.time - size);
            rows.retain(|it| it.key(grouping.is_keyed) == event.key(grouping.is_keyed));
            grouping.row(row![event.time], &rows)
        };
        let sql = grouping.sql("ROWTIME", "s", &format!("SLIDING({size}, s)"));
        trial.check(&sql, grouping.events.iter().enumerate().map(row).collect())
    });
}

#[test]
fn jumping_by_count() {
    for_each_seed(20, |trial| {
        let (events, count) = (in_order(&trial.stream("s")), trial.rng.usize(1..8));
        let measures = Measures::random(&mut trial.rng);
        trial.declare(&format!(
            "CREATE JUMPING WINDOW w OVER s KEEP {count} ROWS PARTITION BY k"
        ));
        let keys = groups(events, |it| it.k);
        let batches = keys.iter().flat_map(|rows| rows.chunks(count));
        let (mut full, rest): (Vec<_>, Vec<_>) = batches.partition(|rows| rows.len() == count);
        full.sort_by_key(|rows| (rows[count - 1].time, rows[count - 1].id));
        let row = |rows: &&[Event]| measures.after(row![rows[0].k], rows);
        let mut runs = Vec::from_iter(full.iter().map(|rows| vec![row(rows)]));
        runs.push(rest.iter().map(row).collect());
        trial.check_runs(
            &format!("SELECT k, {} FROM w GROUP BY k", measures.sql("")),
            runs,
        )
    });
}
