//! `OVER`: frames, functions of a row's place, and top-N per group.

use super::event::{Event, in_order};
use super::measure::Measures;
use super::trial::{Trial, for_each_seed};
use super::{groups, row};

struct Frame {
    sql: String,
    is_keyed: bool,
    is_range: bool,
    /// With no `ORDER BY`, a row does not see the later ones of its instant.
    sees_peers: bool,
    /// Both are included. Negative is preceding.
    start: i64,
    end: i64,
}

const UNBOUNDED: i64 = 1_000_000;

impl Frame {
    fn random(trial: &mut Trial) -> Self {
        let [is_keyed, is_range, sees_peers] = [(); 3].map(|()| trial.rng.bool());
        let mut bounds = [trial.rng.i64(-12..=0), 0];
        if sees_peers && trial.rng.bool() {
            bounds = [(); 2].map(|()| trial.rng.i64(-9..6));
            bounds.sort_unstable();
        }
        match trial.rng.u8(..10) {
            0 if sees_peers => bounds[0] = -UNBOUNDED,
            1 if sees_peers => bounds[1] = UNBOUNDED,
            _ => {}
        }
        let [start, end] = bounds.map(|offset| bound(offset, is_range));
        let unit = if is_range { "RANGE" } else { "ROWS" };
        let partition = if is_keyed { "PARTITION BY k " } else { "" };
        let sql = match sees_peers {
            true => format!("{partition}ORDER BY ts {unit} BETWEEN {start} AND {end}"),
            false => format!("{partition}{unit} {start}"),
        };
        let [start, end] = bounds;
        Self {
            sql,
            is_keyed,
            is_range,
            sees_peers,
            start,
            end,
        }
    }

    fn around(&self, event: &Event, events: &[Event]) -> Vec<Event> {
        let (partition, own) = partition_of(event, events, self.is_keyed);
        let is_within = |&(index, other): &(usize, Event)| {
            let offset = if self.is_range {
                other.time - event.time
            } else {
                index as i64 - own as i64
            };
            (self.start..=self.end).contains(&offset) && (self.sees_peers || index <= own)
        };
        partition
            .into_iter()
            .enumerate()
            .filter(is_within)
            .map(|it| it.1)
            .collect()
    }
}

fn bound(offset: i64, is_range: bool) -> String {
    let side = if offset < 0 { "PRECEDING" } else { "FOLLOWING" };
    match offset.abs() {
        0 => "CURRENT ROW".into(),
        UNBOUNDED => format!("UNBOUNDED {side}"),
        seconds if is_range => format!("INTERVAL '{seconds}' SECOND {side}"),
        rows => format!("{rows} {side}"),
    }
}

/// The rows of an event's partition, and its own place among them.
fn partition_of(event: &Event, events: &[Event], is_keyed: bool) -> (Vec<Event>, usize) {
    let mut partition = events.to_vec();
    partition.retain(|it| it.key(is_keyed) == event.key(is_keyed));
    let own = partition.iter().position(|it| it == event).unwrap();
    (partition, own)
}

#[test]
fn aggregates() {
    for_each_seed(80, |trial| {
        let events = in_order(&trial.stream("s"));
        let count = trial.rng.usize(1..3);
        let windows = Vec::from_iter(
            (0..count).map(|_| (Frame::random(trial), Measures::random(&mut trial.rng))),
        );
        let calls = windows
            .iter()
            .map(|(frame, measures)| measures.sql(&format!(" OVER ({})", frame.sql)));
        let sql = format!(
            "SELECT ROWTIME, id, {} FROM s",
            Vec::from_iter(calls).join(", ")
        );
        let row = |event: &Event| {
            let lead = row![event.time, event.id];
            (windows.iter()).fold(lead, |row, (frame, measures)| {
                measures.after(row, &frame.around(event, &events))
            })
        };
        trial.check(&sql, events.iter().map(row).collect())
    });
}

#[test]
fn places() {
    for_each_seed(20, |trial| {
        let events = in_order(&trial.stream("s"));
        let (is_keyed, by) = (trial.rng.bool(), trial.rng.usize(1..4));
        let partition = if is_keyed { "PARTITION BY k " } else { "" };
        let sql = format!(
            "SELECT ROWTIME, ROW_NUMBER() OVER w, RANK() OVER w, DENSE_RANK() OVER w, \
             LAG(v, {by}) OVER w, LEAD(v, {by}, 99) OVER w FROM s WINDOW w AS ({partition}ORDER BY ts)"
        );
        let row = |event: &Event| {
            let (rows, own) = partition_of(event, &events, is_keyed);
            let earlier = || rows.iter().filter(|it| it.time < event.time);
            let (rank, dense_rank) = (
                earlier().count() + 1,
                groups(earlier(), |it| it.time).len() + 1,
            );
            let lag = own.checked_sub(by).and_then(|index| rows[index].v);
            let lead = rows.get(own + by).map_or(Some(99), |it| it.v);
            row![event.time, own + 1, rank, dense_rank, lag, lead]
        };
        trial.check(&sql, events.iter().map(row).collect())
    });
}

#[test]
fn top_per_group() {
    for_each_seed(30, |trial| {
        let (mut events, count) = (trial.stream("s"), trial.rng.usize(1..5));
        let order = trial.pick(&["v DESC, id", "ts", "ts DESC, id DESC"]);
        match order {
            "ts" => events.sort_by_key(|it| it.time),
            "v DESC, id" => events.sort_by_key(Event::by_falling_v),
            _ => events.sort_by_key(|it| (-it.time, -it.id)),
        }
        let rank = format!("ROW_NUMBER() OVER (PARTITION BY k ORDER BY {order}) AS n");
        let sql = match trial.rng.bool() {
            true => format!("SELECT id, {rank} FROM s QUALIFY n <= {count}"),
            false => format!("SELECT * FROM (SELECT id, {rank} FROM s) WHERE n <= {count}"),
        };
        let ranked = groups(events, |it| it.k)
            .into_iter()
            .flat_map(|rows| rows.into_iter().zip(1..=count));
        trial.check_runs(
            &sql,
            vec![ranked.map(|(event, rank)| row![event.id, rank]).collect()],
        )
    });
}
