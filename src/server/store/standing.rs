//! A rule of the script at work: a live query whose changes are written to a table.

use std::sync::Arc;

use super::{Batch, Commit, Snapshot};
use crate::Change;
use crate::cli::message;
use crate::hosted::{self, Key};
use crate::server::alert::Trigger;
use crate::server::cells;
use crate::server::metrics::Metrics;
use crate::server::query::{Budget, Compiled, Watch};
use crate::server::refusal::Refusal;
use crate::server::script::Rule;

pub struct Standing {
    pub target: usize,
    title: String,
    query: Compiled,
    /// `None` once it has failed.
    watch: Option<Watch>,
    trigger: Option<Trigger>,
    /// A row that leaves the result deletes its key from the target.
    deletes: bool,
    /// It may have changes that it has not been asked for.
    is_new: bool,
    metrics: Arc<Metrics>,
}

impl Standing {
    pub fn start(
        rule: &Rule,
        tables: &[hosted::Table],
        snapshot: &Snapshot,
        metrics: &Arc<Metrics>,
    ) -> Result<Self, Refusal> {
        let has_keys = matches!(rule.query.shape.key, Key::Columns(_));
        Ok(Self {
            target: rule.target,
            title: rule.title.clone(),
            query: rule.query.clone(),
            watch: Some(Watch::start(&rule.query, snapshot, Budget::UNLIMITED)?),
            trigger: rule.alert.clone().map(Trigger::new),
            deletes: has_keys && !tables[rule.target].key.is_empty(),
            is_new: true,
            metrics: metrics.clone(),
        })
    }

    pub fn is_clocked(&self) -> bool {
        self.query.shape.is_clocked
    }

    pub fn is_alert(&self) -> bool {
        self.trigger.is_some()
    }

    /// Takes in a commit, or just the time. Returns whether that can have changed the result.
    pub fn observe(&mut self, commit: Option<&Arc<Commit>>, time: i64) -> bool {
        let is_news = commit.map_or(self.is_clocked(), |it| self.query.reads(it.table));
        let Some(watch) = self.watch.as_mut().filter(|_| is_news) else {
            return false;
        };
        if let Err(refusal) = watch.follow(commit.map_or(&[], std::slice::from_ref), time) {
            self.watch = None;
            self.metrics.failed_rules.add(1);
            message::error(format!("{} has stopped: {}", self.title, refusal.message));
        }
        true
    }

    /// Forgets the changes so far, which were acted on before a restart.
    pub fn mute(&mut self) {
        if let Some(watch) = &mut self.watch {
            watch.take_rejects();
            watch.drain(|_| {});
        }
    }

    /// The rows that a commit, or the time, gives the target.
    pub fn react(&mut self, commit: Option<&Arc<Commit>>, time: i64) -> Option<Batch> {
        if !(self.observe(commit, time) | std::mem::take(&mut self.is_new)) {
            return None;
        }
        if let Some((count, reason)) = self.watch.as_mut()?.take_rejects() {
            self.metrics.note_rejects(&self.title, count, &reason);
        }
        let (mut batch, is_given) = (Batch::default(), &self.query.shape.is_given);
        self.watch
            .as_mut()?
            .drain(|event| match (&mut self.trigger, event.change) {
                (Some(trigger), Change::Add) => trigger.fire(event.cells, time, &mut batch),
                (Some(_), _) => {}
                (None, Change::Remove) if !self.deletes => {}
                (None, change) => {
                    let fields = is_given.iter().zip(cells::values(event.cells));
                    let fields = fields.map(|(is_given, value)| is_given.then_some(value));
                    batch.push(fields, change == Change::Remove);
                }
            });
        Some(batch).filter(|batch| batch.len() > 0)
    }
}
