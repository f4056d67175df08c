//! The search of one partition: all attempts advance together, a row at a time.
//!
//! Attempts with the same future are merged, so a row costs no more than there are futures. The
//! best match so far is given once no attempt that is preferred to it is left, and the search then
//! goes over the rows after it again.
//!
//! Under `WITHIN`, merged attempts run out of time one by one. The one that stands for them goes on
//! while any of them could, and only when there is a match is it worked out whose that is, by
//! searching again from the earliest row that is still in time.

use weir_ir::{Action, Kinds, RowPattern};

use super::attempts::{Attempt, Attempts, Gathering, Trail};
use super::automaton::{Automaton, Edge, Label, Wait};
use super::history::{History, RowNumber};
use super::judge::{Judge, Offer};
use super::measures::{Match, Measures};
use crate::checkpoint::codec::{Reader, Writer, require};
use crate::kernel::Rejection;
use crate::operator::states::StateId;
use crate::operator::{END, Workshop};
use crate::{Error, Result};

/// Only conditions that read aggregates or earlier rows can keep so many attempts apart.
const MAX_ATTEMPTS: usize = 1_000_000;

/// How many rows that have run out of time the trail may always go back.
const TRAIL_SLACK: u64 = 64;

/// The state of one partition.
#[derive(Default)]
pub struct Search {
    pub history: History,
    attempts: Attempts,
    /// The best match so far, and the row after it. All of `attempts` are preferred to it.
    best: Option<(Attempt, RowNumber)>,
    trail: Trail,
    /// The row that the trail goes back to.
    trail_start: RowNumber,
    /// The states that `attempts` share.
    totals: Vec<StateId>,
    /// The next row to offer.
    cursor: RowNumber,
    /// No match that has not been given starts earlier.
    floor: RowNumber,
    matches: u64,
}

impl Search {
    pub fn is_idle(&self) -> bool {
        self.floor == self.history.end()
    }

    /// The time and position of the first row that may yet be in a match.
    pub fn oldest(&self) -> Option<(i64, u64)> {
        let header = self.history.row(self.floor)?.header();
        Some((header.time, header.position))
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.history.bytes() + self.attempts.bytes() + self.trail.bytes()
    }

    /// Attempts are not saved: they follow from the rows, by searching again from the floor.
    pub fn save(&self, cells: &[Kinds], to: &mut Writer<'_>) {
        self.history.save(cells, to);
        to.number(self.floor);
        to.number(self.matches);
    }

    pub fn load(cells: &[Kinds], from: &mut Reader<'_>) -> Result<Self> {
        let (history, floor, matches) =
            (History::load(cells, from)?, from.number()?, from.counter()?);
        let has_floor = history.numbers().contains(&floor) || floor == history.end();
        require(has_floor, "a search lacks its first row")?;
        let mut search = Self {
            history,
            matches,
            ..Self::default()
        };
        search.restart_at(floor);
        Ok(search)
    }

    fn restart_at(&mut self, row: RowNumber) {
        (self.cursor, self.floor, self.trail_start, self.best) = (row, row, row, None);
        self.attempts.clear();
        self.trail.clear();
    }
}

/// What the searches of all partitions share.
pub struct Searcher {
    automaton: Automaton,
    pub judge: Judge,
    pub measures: Measures,
    mover: Mover,
    within: Option<i64>,
    /// How many rows before and after a matched one the facts may read.
    reach: (u64, u64),
    /// The words of an attempt: its memory, and then when each timer runs out.
    words: Vec<u64>,
    labels: Vec<Label>,
    spent: Vec<StateId>,
    pub rejections: Vec<Rejection>,
}

/// Moves attempts along edges.
struct Mover {
    timers: Vec<i64>,
    /// The index of the first timer's word.
    first_timer: usize,
    words: Vec<u64>,
    next: Gathering,
}

/// A timer's word is zero while it is not running.
fn timer_word(deadline: i64) -> u64 {
    (deadline ^ END) as u64
}

fn deadline_of(word: u64) -> i64 {
    word as i64 ^ END
}

impl Mover {
    /// Gathers where `edges` lead, at a time and before a row. Returns the match, if one is complete.
    #[inline]
    fn follow(
        &mut self,
        edges: &[Edge],
        (from, words): (Attempt, &[u64]),
        (now, row): (i64, RowNumber),
    ) -> Option<(Attempt, RowNumber)> {
        for edge in edges {
            let (mut attempt, mut words) = (from, words);
            if !edge.actions.is_empty() {
                words.clone_into(&mut self.words);
                let timers = &mut self.words[self.first_timer..];
                for action in &edge.actions {
                    match *action {
                        Action::StartTimer(timer) => {
                            timers[timer] = timer_word(now.saturating_add(self.timers[timer]));
                        }
                        Action::StopTimer(timer) => timers[timer] = timer_word(END),
                        Action::Restart => attempt.restart = Some(row),
                    }
                }
                words = &self.words;
            }
            match edge.to {
                Some(node) => self.next.push(Attempt { node, ..attempt }, words),
                None => return Some((attempt, row)),
            }
        }
        None
    }

    /// When the first of an attempt's timers runs out.
    fn deadline(&self, words: &[u64]) -> i64 {
        (words[self.first_timer..]
            .iter()
            .map(|&word| deadline_of(word)))
        .fold(END, i64::min)
    }
}

impl Searcher {
    pub fn new(pattern: &RowPattern, workshop: &Workshop<'_>) -> Result<Self> {
        let judge = Judge::new(pattern, workshop)?;
        Ok(Self {
            automaton: Automaton::new(&pattern.pattern)?,
            measures: Measures::new(pattern, workshop),
            mover: Mover {
                timers: pattern.timers.clone(),
                first_timer: judge.memory_words(),
                words: Vec::new(),
                next: Gathering::default(),
            },
            within: pattern.within,
            reach: pattern.reach(),
            words: vec![0; judge.memory_words() + pattern.timers.len()],
            labels: Vec::new(),
            spent: Vec::new(),
            rejections: Vec::new(),
            judge,
        })
    }

    /// Searches as far as is possible, given that no row before `until` is to come. Matches are
    /// given at `now`. Returns `false` if it stopped short because the output is full.
    pub fn run(
        &mut self,
        search: &mut Search,
        now: i64,
        until: i64,
        has_ended: bool,
    ) -> Result<bool> {
        loop {
            self.pass_time(search, search.history.time(search.cursor).unwrap_or(until));
            if self.settle(search, now) {
                if self.measures.is_full() {
                    return Ok(false);
                }
            } else if search.cursor + if has_ended { 0 } else { self.reach.1 }
                < search.history.end()
            {
                self.offer_row(search)?;
                // Before more time passes, in which a match would seem to have run out.
                self.find_owner(search);
            } else if has_ended && !search.attempts.list.is_empty() {
                self.advance(search, now, |wait, _| match wait {
                    Wait::EndOfInput => Fate::Moves,
                    _ => Fate::Fails,
                });
                self.find_owner(search);
            } else {
                break;
            }
        }
        if search.attempts.list.is_empty() {
            search
                .totals
                .drain(..)
                .for_each(|id| self.judge.states.free(id));
        }
        search
            .history
            .forget_before(search.floor.saturating_sub(self.reach.0));
        Ok(true)
    }

    /// The last instant before time alone changes the search, or [`END`].
    pub fn next_deadline(&self, search: &Search) -> i64 {
        if search.attempts.list.is_empty() || search.cursor < search.history.end() {
            return END;
        }
        self.timer_deadline(search)
            .min(self.row_deadline(search, search.floor))
    }

    /// The last instant for a match that starts at `row`.
    #[inline]
    fn row_deadline(&self, search: &Search, row: RowNumber) -> i64 {
        let deadline = |within| Some(search.history.time(row)?.saturating_add(within));
        self.within.and_then(deadline).unwrap_or(END)
    }

    #[inline]
    fn timer_deadline(&self, search: &Search) -> i64 {
        if self.mover.timers.is_empty() {
            return END;
        }
        let attempts = search.attempts.iter(self.words.len());
        attempts
            .map(|(_, words)| self.mover.deadline(words))
            .fold(END, i64::min)
    }

    /// Deals with every deadline before `time`.
    #[inline]
    fn pass_time(&mut self, search: &mut Search, time: i64) {
        while let deadline = self.timer_deadline(search)
            && deadline < time
        {
            let is_due = |&word: &u64| deadline_of(word) == deadline;
            self.advance(search, deadline, |wait, timers| match wait {
                Wait::Signal(timer) if is_due(&timers[timer]) => Fate::Moves,
                _ if timers.iter().any(is_due) => Fate::Fails,
                _ => Fate::Stays,
            });
        }
        let (floor, last) = (
            search.floor,
            search.best.map_or(search.cursor, |best| best.0.start),
        );
        while search.floor < last && self.row_deadline(search, search.floor) < time {
            search.floor += 1;
        }
        if search.best.is_some() && self.row_deadline(search, last) < time {
            search.attempts.clear();
        } else if search.floor > floor {
            search
                .attempts
                .retain(|attempt| attempt.latest_start >= search.floor);
            self.find_owner(search);
        }
    }

    /// Starts again if an attempt that is out of time stands in the way of a match, or has left a
    /// trail that is mostly of no use.
    #[inline]
    fn find_owner(&mut self, search: &mut Search) {
        let best = search.best.map(|best| best.0.start);
        let first = search.attempts.list.first().map(|attempt| attempt.start);
        let earliest = first.into_iter().chain(best).min().unwrap_or(search.cursor);
        let is_in_doubt = best.is_some() && earliest < search.floor;
        search.floor = search.floor.max(earliest);
        let (spent, live) = (
            search.floor - search.trail_start,
            search.cursor - search.floor,
        );
        if is_in_doubt || live == 0 && best.is_none() || spent > live + TRAIL_SLACK {
            search.restart_at(search.floor);
        }
    }

    /// Gives the best match if nothing can better it, and returns whether it did.
    #[inline]
    fn settle(&mut self, search: &mut Search, now: i64) -> bool {
        if !search.attempts.list.is_empty() {
            return false;
        }
        let Some((attempt, end)) = search.best else {
            search.restart_at(search.cursor);
            return false;
        };
        search.matches += 1;
        search.trail.read(attempt.run, end, &mut self.labels);
        let found = Match {
            history: &search.history,
            start: attempt.start,
            labels: &self.labels,
            number: search.matches,
            time: now,
        };
        let resume = self.measures.give(&found, &mut self.judge.states);
        search.restart_at(attempt.restart.unwrap_or(resume).max(attempt.start + 1));
        true
    }

    /// Has every attempt take the next row or fail, after beginning one there if none has matched.
    fn offer_row(&mut self, search: &mut Search) -> Result<()> {
        let (row, width) = (search.cursor, self.words.len());
        let now = search.history.time(row).unwrap_or_default();
        if search.best.is_none() {
            self.words.fill(0);
            let edges = &self.automaton.starts[usize::from(row > 0)];
            search.best = self
                .mover
                .follow(edges, (Attempt::new(row), &self.words), (now, row));
            self.mover.next.pour_into(&mut search.attempts);
        }
        std::mem::swap(&mut self.spent, &mut search.totals);
        let offer = Offer {
            history: &search.history,
            row,
            match_number: search.matches + 1,
        };
        for (mut attempt, words) in search.attempts.iter(width) {
            let node = &self.automaton.nodes[attempt.node];
            let label = match node.wait {
                Wait::Row(label) if !self.judge.has_refused(label.variable) => label,
                _ => continue,
            };
            self.words
                .iter_mut()
                .zip(words)
                .for_each(|(to, from)| *to = *from);
            let takes =
                self.judge
                    .takes(offer, label.variable, &mut self.words, &mut attempt.totals);
            search.totals.extend(attempt.totals);
            if takes {
                attempt.run = Some(search.trail.extend(attempt.run, row, label));
                if let Some(found) =
                    self.mover
                        .follow(&node.edges, (attempt, &self.words), (now, row + 1))
                {
                    search.best = Some(found);
                    break;
                }
            }
        }
        search.attempts.clear();
        self.mover.next.pour_into(&mut search.attempts);
        self.spent
            .drain(..)
            .for_each(|id| self.judge.states.free(id));
        search.cursor += 1;
        self.rejections.extend(
            self.judge
                .finish_row()
                .filter(|_| search.history.report(row)),
        );
        if search.attempts.list.len() > MAX_ATTEMPTS {
            return Err(Error::Limit(format!(
                "the pattern has over {MAX_ATTEMPTS} partial matches at once; bound it with WITHIN, or make its conditions stricter"
            )));
        }
        Ok(())
    }

    /// Has something that is not a row happen. `fate` is told what an attempt waits for, and its timers.
    fn advance(&mut self, search: &mut Search, now: i64, fate: impl Fn(Wait, &[u64]) -> Fate) {
        let first_timer = self.mover.first_timer;
        for (attempt, words) in search.attempts.iter(self.words.len()) {
            let node = &self.automaton.nodes[attempt.node];
            match fate(node.wait, &words[first_timer..]) {
                Fate::Fails => {}
                Fate::Stays => self.mover.next.push(attempt, words),
                Fate::Moves => {
                    self.words.copy_from_slice(words);
                    if let Wait::Signal(timer) = node.wait {
                        self.words[first_timer + timer] = timer_word(END);
                    }
                    let place = (now, search.cursor);
                    if let Some(found) =
                        self.mover
                            .follow(&node.edges, (attempt, &self.words), place)
                    {
                        search.best = Some(found);
                        break;
                    }
                }
            }
        }
        search.attempts.clear();
        self.mover.next.pour_into(&mut search.attempts);
    }
}

enum Fate {
    Stays,
    Moves,
    Fails,
}
