//! Brings the tables back from the journal, and the script's rules to where they were.
//!
//! The rules are shown each commit again, muted: what they made of it is in the journal too.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::standing::Standing;
use super::table::Table;
use super::{Commit, Marks, Record, Snapshot};
use crate::RunError;
use crate::hosted;
use crate::server::cells::{self, NULL_CELL};
use crate::server::follow;
use crate::server::journal::{Entry, Folder, Schema, Stored};
use crate::server::metrics::Metrics;
use crate::server::script::{Script, place_of};

#[derive(Default)]
pub struct Recovery {
    pub tables: Vec<Table>,
    pub marks: Marks,
    pub standing: Vec<Standing>,
    pub clock: i64,
    /// The journal declares some table otherwise than the script does.
    pub has_other_schemas: bool,
    /// The tables of the file that is being read.
    slots: Vec<Slot>,
    /// By name, the tables whose rows the script has no place for: why, and the rows' numbers.
    orphans: BTreeMap<String, (String, HashSet<i64>)>,
}

enum Slot {
    Same(usize),
    /// With the place that each column had, if it had one.
    Widened(usize, Vec<Option<usize>>),
    Orphan(String),
}

impl Recovery {
    pub fn run(
        folder: &Folder,
        script: &Script,
        discard: &[String],
        metrics: &Arc<Metrics>,
    ) -> Result<Self, RunError> {
        let tables = script
            .tables()
            .iter()
            .cloned()
            .zip(script.policies.iter().cloned());
        let mut recovery = Self {
            tables: tables
                .map(|(schema, policy)| Table::new(schema, policy))
                .collect(),
            ..Self::default()
        };
        folder.read_base(|entry| recovery.take(entry, script))?;
        let snapshot = Snapshot {
            time: recovery.clock,
            tables: recovery
                .tables
                .iter()
                .map(|table| table.rows.clone())
                .collect(),
        };
        for rule in &script.rules {
            let standing = Standing::start(rule, script.tables(), &snapshot, metrics);
            let failure = |it: crate::server::Refusal| {
                RunError::Usage(format!("{}: {}", rule.title, it.message))
            };
            recovery.standing.push(standing.map_err(failure)?);
        }
        drop(snapshot);
        folder.read_logs(|entry| recovery.take(entry, script))?;
        recovery.show_rules(None);
        recovery.check_orphans(folder, discard)?;
        for name in recovery
            .orphans
            .keys()
            .filter(|name| place_of(name, discard.iter()).is_some())
        {
            recovery.marks.remove(&follow::mark_of(name));
        }
        Ok(recovery)
    }

    /// `None` if the entry makes no sense.
    fn take(&mut self, entry: Entry<'_>, script: &Script) -> Option<()> {
        match entry {
            Entry::Schemas(schemas) => {
                self.slots = schemas.iter().map(|it| self.slot_for(it, script)).collect();
            }
            Entry::Mark(name, []) => _ = self.marks.remove(name),
            Entry::Mark(name, value) => _ = self.marks.insert(name.into(), value.into()),
            Entry::End(time) => self.clock = time,
            Entry::Changes {
                slot,
                time,
                changes,
            } => {
                self.clock = self.clock.max(time);
                self.change(slot, time, changes)?;
            }
        }
        Some(())
    }

    fn slot_for(&mut self, stored: &Schema, script: &Script) -> Slot {
        let fit = script
            .find_table(&stored.name)
            .ok_or_else(|| "is no longer declared".to_owned());
        let fit = fit.and_then(|table| Ok((table, places_in(stored, &script.tables()[table])?)));
        let slot = match fit {
            Ok((table, places)) => {
                let next_number = &mut self.tables[table].next_number;
                *next_number = stored.next_number.max(*next_number);
                match places
                    .iter()
                    .copied()
                    .eq((0..stored.columns.len()).map(Some))
                {
                    true => Slot::Same(table),
                    false => Slot::Widened(table, places),
                }
            }
            Err(why) => {
                self.orphans.entry(stored.name.clone()).or_default().0 = why;
                Slot::Orphan(stored.name.clone())
            }
        };
        self.has_other_schemas |= !matches!(slot, Slot::Same(_));
        slot
    }

    fn change(&mut self, slot: usize, time: i64, changes: Vec<Stored>) -> Option<()> {
        let (index, places) = match self.slots.get(slot)? {
            Slot::Same(table) => (*table, None),
            Slot::Widened(table, places) => (*table, Some(places)),
            Slot::Orphan(name) => {
                let (_, numbers) = self.orphans.get_mut(name)?;
                changes.into_iter().for_each(|change| match change {
                    Stored::Put(record) => _ = numbers.insert(record.number()),
                    Stored::Remove(number) => _ = numbers.remove(&number),
                });
                return Some(());
            }
        };
        let (table, mut deltas) = (&mut self.tables[index], Vec::new());
        for change in changes {
            match (change, places) {
                (Stored::Remove(number), _) => table.remove(number, &mut deltas),
                (Stored::Put(record), None) => table.put(record, &mut deltas),
                (Stored::Put(record), Some(places)) => {
                    table.put(widened(&record, places), &mut deltas)
                }
            }
        }
        self.show_rules(Some(&Arc::new(Commit::new(index, time, deltas))));
        Some(())
    }

    /// An `INSERT` whose target has never had a row is new, and so keeps its rows for that.
    fn show_rules(&mut self, commit: Option<&Arc<Commit>>) {
        for standing in &mut self.standing {
            standing.observe(commit, self.clock);
            if standing.is_alert() || self.tables[standing.target].next_number > 0 {
                standing.mute();
            }
        }
    }

    fn check_orphans(&self, folder: &Folder, discard: &[String]) -> Result<(), RunError> {
        let is_kept = |name: &str| place_of(name, discard.iter()).is_none();
        match (self.orphans.iter()).find(|(name, (_, rows))| !rows.is_empty() && is_kept(name)) {
            None => Ok(()),
            Some((name, (why, rows))) => Err(RunError::Usage(format!(
                "{} holds {} of `{name}`, which {why}; declare it as it was, \
                 or drop those rows with --discard {name}",
                folder.path().display(),
                crate::cli::message::count(rows.len() as u64, "row"),
            ))),
        }
    }
}

/// Where each declared column is in the stored rows, if those can be kept with no loss.
fn places_in(stored: &Schema, declared: &hosted::Table) -> Result<Vec<Option<usize>>, String> {
    let names = || stored.columns.iter().map(|column| &column.0);
    let places: Vec<_> = (declared.columns.iter())
        .map(|(name, _)| place_of(name, names()))
        .collect();
    for (at, (name, ty)) in stored.columns.iter().enumerate() {
        match places.iter().position(|&place| place == Some(at)) {
            None => return Err(format!("no longer has the column `{name}`")),
            Some(now) if declared.columns[now].1.to_string() != *ty => {
                return Err(format!("had `{name}` as {ty}"));
            }
            Some(_) => {}
        }
    }
    let key: HashSet<_> = declared.key.iter().map(|&at| places[at]).collect();
    match key == stored.key.iter().copied().map(Some).collect() {
        true => Ok(places),
        false => Err("had another key".into()),
    }
}

fn widened(record: &Record, places: &[Option<usize>]) -> Record {
    let old: Vec<_> = cells::split(record.cells()).collect();
    Record::new(record.number(), record.time(), &mut Vec::new(), |out| {
        for place in places {
            out.extend_from_slice(
                place
                    .and_then(|at| old.get(at).copied())
                    .unwrap_or(NULL_CELL),
            );
        }
    })
}
