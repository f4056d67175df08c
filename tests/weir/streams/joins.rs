//! Joins of each kind and by each method, and `UNION ALL`.

use super::event::{Event, in_order};
use super::trial::{Trial, for_each_seed};
use super::{Row, history, row};

pub type Pair = (Option<Event>, Option<Event>);

/// An `ON` clause over `l` and `r`, and its meaning.
type Condition = (&'static str, fn(&Event, &Event) -> bool);

const CONDITIONS: &[Condition] = &[
    ("l.k = r.k", |l, r| l.k.is_some() && l.k == r.k),
    ("l.k = r.k AND l.v < r.v", |l, r| {
        l.k.is_some() && l.k == r.k && l.v.is_some() && l.v < r.v
    }),
    ("l.v = r.v", |l, r| l.v.is_some() && l.v == r.v),
    ("l.v > r.v + 6", |l, r| {
        l.v.zip(r.v).is_some_and(|(l, r)| l > r + 6)
    }),
];

const KINDS: &[&str] = &["INNER", "LEFT", "RIGHT", "FULL", "ANTI", "SEMI"];

pub struct Join {
    pub kind: &'static str,
    pub condition: Condition,
}

impl Join {
    pub fn random(trial: &mut Trial, kinds: &[&'static str]) -> Self {
        Self {
            kind: trial.pick(kinds),
            condition: trial.pick(CONDITIONS),
        }
    }

    /// In the order of the left and then of the right. Unmatched right rows come last.
    pub fn pairs(
        &self,
        left: &[Event],
        right: &[Event],
        may_meet: impl Fn(&Event, &Event) -> bool,
    ) -> Vec<Pair> {
        let meet = |l: &Event, r: &Event| may_meet(l, r) && self.condition.1(l, r);
        let mut pairs = Vec::new();
        for l in left {
            let matches = Vec::from_iter(right.iter().filter(|r| meet(l, r)));
            match (self.kind, matches.is_empty()) {
                ("LEFT" | "FULL" | "ANTI", true) | ("SEMI", false) => pairs.push((Some(*l), None)),
                ("ANTI", false) => {}
                _ => pairs.extend(matches.into_iter().map(|r| (Some(*l), Some(*r)))),
            }
        }
        if matches!(self.kind, "RIGHT" | "FULL") {
            let unmatched = right.iter().filter(|r| !left.iter().any(|l| meet(l, r)));
            pairs.extend(unmatched.map(|r| (None, Some(*r))));
        }
        pairs
    }

    /// The query, given what follows `SELECT`, and the sides. It selects what [`ids`] gives.
    fn sql(&self, lead: &str, left: &str, right: &str) -> String {
        let (kind, condition) = (self.kind, self.condition.0);
        let of_right = if matches!(kind, "ANTI" | "SEMI") {
            "NULL"
        } else {
            "r.id"
        };
        format!(
            "SELECT {lead}l.id, {of_right} FROM {left} AS l {kind} JOIN {right} AS r ON {condition}"
        )
    }
}

fn ids((l, r): Pair) -> Row {
    row![l.map(|it| it.id), r.map(|it| it.id)]
}

/// The rows of `s`, and the name and rows of the other side, which may be `s` again.
fn sides(trial: &mut Trial) -> (Vec<Event>, &'static str, Vec<Event>) {
    let left = trial.stream("s");
    match trial.rng.u8(..4) {
        0 => (left.clone(), "s", left),
        _ => (left, "t", trial.stream("t")),
    }
}

/// A side's frame: a row at `t` is live from `t - following` to `t + preceding`.
#[derive(Clone, Copy)]
struct Span {
    preceding: i64,
    following: i64,
}

impl Span {
    fn random(trial: &mut Trial) -> Self {
        let [preceding, following] = [(); 2].map(|()| trial.rng.i64(-6..8).max(0));
        Self {
            preceding,
            following,
        }
    }

    fn sql(self, source: &str) -> String {
        let [preceding, following] =
            [self.preceding, self.following].map(|it| format!("INTERVAL '{it}' SECOND"));
        match (self.preceding, self.following) {
            (_, 0) => format!("{source} OVER (RANGE {preceding} PRECEDING)"),
            (0, _) => format!("{source} OVER (RANGE {following} FOLLOWING)"),
            _ => format!(
                "{source} OVER (RANGE BETWEEN {preceding} PRECEDING AND {following} FOLLOWING)"
            ),
        }
    }

    fn start(self, event: &Event) -> i64 {
        event.time - self.following
    }

    fn end(self, event: &Event) -> i64 {
        event.time + self.preceding
    }
}

#[test]
fn within_frames() {
    for_each_seed(80, |trial| {
        let (left, other, right) = sides(trial);
        let (join, ours, theirs) = (
            Join::random(trial, &KINDS[..5]),
            Span::random(trial),
            Span::random(trial),
        );
        let overlap =
            |l: &Event, r: &Event| ours.start(l) <= theirs.end(r) && theirs.start(r) <= ours.end(l);
        let time = |pair: &Pair| match pair {
            (Some(l), Some(r)) => ours.start(l).max(theirs.start(r)),
            (Some(l), None) => ours.end(l),
            (None, r) => theirs.end(&r.unwrap()),
        };
        let mut pairs = join.pairs(&in_order(&left), &in_order(&right), overlap);
        pairs.sort_by_key(time);
        let rows = pairs
            .into_iter()
            .map(|pair| [row![time(&pair)], ids(pair)].concat());
        trial.check(
            &join.sql("ROWTIME, ", &ours.sql("s"), &theirs.sql(other)),
            rows.collect(),
        )
    });
}

#[test]
fn within_bounds() {
    for_each_seed(50, |trial| {
        let ((left, other, right), join) = (sides(trial), Join::random(trial, KINDS));
        let (from, to) = (trial.rng.i64(-8..4), trial.rng.i64(4..9));
        let shifted = |by: i64| {
            format!(
                "l.ts {} INTERVAL '{}' SECOND",
                if by < 0 { '-' } else { '+' },
                by.abs()
            )
        };
        let (bound, range) = match trial.rng.u8(..3) {
            0 => (format!(" WITHIN {to}s"), -to..=to),
            1 => (
                format!(" AND r.ts BETWEEN {} AND {}", shifted(from), shifted(to)),
                from..=to,
            ),
            _ => (
                format!(" AND r.ts > {} AND {} > r.ts", shifted(from), shifted(to)),
                from + 1..=to - 1,
            ),
        };
        let pairs = join.pairs(&left, &right, |l, r| range.contains(&(r.time - l.time)));
        let sql = join.sql("", "s", other) + &bound;
        trial.check_runs(&sql, vec![pairs.into_iter().map(ids).collect()])
    });
}

#[test]
fn ordinary() {
    for_each_seed(40, |trial| {
        let ((left, other, right), join) = (sides(trial), Join::random(trial, KINDS));
        let pairs = join.pairs(&left, &right, |_, _| true);
        trial.check(
            &join.sql("", "s", other),
            pairs.into_iter().map(ids).collect(),
        )
    });
}

#[test]
fn as_of() {
    for_each_seed(40, |trial| {
        let left = in_order(&trial.stream("s"));
        let versions = history::keyed(&if trial.rng.bool() {
            trial.table("t")
        } else {
            let events = trial.stream("u");
            trial.declare("CREATE EVENTTABLE t USING STREAM (NAME: 'u') QUERY (keytomap: 'k')");
            in_order(&events)
        });
        let join = Join::random(trial, &["INNER", "LEFT", "ANTI"]);
        let run = |l: &Event| {
            let table = versions.iter().rfind(|version| version.time <= l.time);
            let pairs = join.pairs(&[*l], table.map_or(&[], |it| &it.rows), |_, _| true);
            pairs.into_iter().map(ids).collect()
        };
        trial.check_runs(&join.sql("", "s", "t"), left.iter().map(run).collect())
    });
}

#[test]
fn union_all() {
    for_each_seed(20, |trial| {
        let (left, other, right) = sides(trial);
        let sql = format!(
            "SELECT STREAM ROWTIME, id FROM s WHERE v > 0 UNION ALL SELECT STREAM ROWTIME, -id FROM {other}"
        );
        let left = left
            .iter()
            .filter(|it| it.v > Some(0))
            .map(|it| (it.time, it.id));
        let mut merged = Vec::from_iter(left.chain(right.iter().map(|it| (it.time, -it.id))));
        merged.sort_by_key(|&(time, _)| time);
        trial.check(
            &sql,
            merged
                .into_iter()
                .map(|(time, id)| row![time, id])
                .collect(),
        )
    });
}
