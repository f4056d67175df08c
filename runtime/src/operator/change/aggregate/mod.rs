//! `GROUP BY` over a changing stream: each transaction replaces the rows of the groups it changed.

mod members;
mod tree;

use self::members::{Members, Roster};
use super::row_index::are_same;
use super::timers::Due;
use super::transaction::Transaction;
use super::writer::Writer;
use super::{Feed, Rule};
use crate::Result;
use crate::checkpoint::codec::{self, Reader};
use crate::operator::form::Form;
use crate::operator::key_map::{KeyId, KeyMap};
use crate::operator::row_store::{RowId, RowStore};
use crate::operator::states::{StateId, States};
use crate::row::{Batch, Header, Row};

pub struct Aggregate {
    keys: usize,
    /// Of the rows that it gives.
    width: usize,
    groups: KeyMap<Group>,
    states: States,
    /// Absent if no row can leave, or if no aggregate would notice.
    roster: Option<Roster>,
    /// Each group's row as it was last given.
    given: RowStore,
    /// The groups that this transaction has changed.
    touched: Vec<KeyId>,
    /// Their new rows.
    fresh: Batch,
    /// With no keys, its row is given before any comes.
    is_eager: bool,
    /// That row, until the group exists.
    of_nothing: Option<RowId>,
}

struct Group {
    len: u64,
    /// The collectors and, if there are no `members`, the other aggregates too.
    state: StateId,
    members: Option<Members>,
    given: Option<RowId>,
    is_touched: bool,
}

impl Aggregate {
    pub fn new(input: &Feed<'_>) -> Result<Self> {
        let mut states = States::new(input.0)?;
        let aggregates = input.0.spec.aggregates().len();
        let needs_rows = input.retracts() && aggregates > 0;
        Ok(Self {
            keys: input.keys(),
            width: input.keys() + aggregates,
            groups: input.key_map(),
            roster: needs_rows.then(|| Roster::new(input.width(), &mut states)),
            states,
            given: RowStore::default(),
            touched: Vec::new(),
            fresh: Batch::default(),
            is_eager: input.keys() == 0 && input.is_of_tables(),
            of_nothing: None,
        })
    }

    #[inline]
    fn add(&mut self, row: Row<'_>) {
        let states = &mut self.states;
        let key = self.groups.find_or_insert(row, || Group {
            len: 0,
            state: states.alloc(),
            members: self.roster.is_some().then(|| Members::new(states)),
            given: self.of_nothing.take(),
            is_touched: false,
        });
        let group = &mut self.groups[key];
        if let Some((roster, members)) = self.roster.as_mut().zip(group.members.as_mut()) {
            roster.add(members, group.state, row, states);
        } else {
            states.update(group.state, row);
            states.recount(group.state, row, true);
        }
        group.len += 1;
        self.touch(key);
    }

    #[inline]
    fn remove(&mut self, row: Row<'_>) {
        let Some(key) = self.groups.find(row) else {
            return;
        };
        let group = &mut self.groups[key];
        if let Some((roster, members)) = self.roster.as_mut().zip(group.members.as_mut())
            && !roster.remove(members, group.state, row, &mut self.states)
        {
            return;
        }
        group.len = group.len.saturating_sub(1);
        self.touch(key);
    }

    #[inline]
    fn touch(&mut self, key: KeyId) {
        if !std::mem::replace(&mut self.groups[key].is_touched, true) {
            self.touched.push(key);
        }
    }

    /// Takes back the group's old row, and adds its new one to `fresh`, unless they are the same.
    #[inline]
    fn refresh(&mut self, key: KeyId, out: &mut Writer) {
        let group = &mut self.groups[key];
        group.is_touched = false;
        if group.len == 0 && self.keys > 0 {
            return self.disband(key, out);
        }
        let total = match self.roster.as_mut().zip(group.members.as_mut()) {
            Some((roster, members)) => roster.total(members, &mut self.states),
            None => group.state,
        };
        let (results, start) = (
            self.states.finish_with(total, group.state),
            self.fresh.size(),
        );
        let mut new = self.fresh.build(self.width);
        let values = self.groups.keys(key).chain(results);
        values
            .enumerate()
            .for_each(|(column, value)| new.set(column, value));
        new.finish(Header::new(0, 0));
        let (new, given) = (self.fresh.row_at(start), &mut self.groups[key].given);
        if let Some(old) = *given {
            if are_same(self.keys..self.width, self.given.row(old), new) {
                return self.fresh.truncate(start);
            }
            out.remove(self.given.row(old));
            self.given.remove(old);
        }
        *given = Some(self.given.insert(new, ()));
    }

    fn disband(&mut self, key: KeyId, out: &mut Writer) {
        let group = self.groups.remove(key);
        self.states.free(group.state);
        if let Some(members) = group.members {
            members.free(&mut self.states);
        }
        if let Some(old) = group.given {
            out.remove(self.given.row(old));
            self.given.remove(old);
        }
    }
}

impl Rule for Aggregate {
    const NAME: &'static str = "changing aggregate";

    #[inline]
    fn apply(&mut self, transaction: Transaction<'_>, out: &mut Writer) {
        transaction.removals().for_each(|row| self.remove(row));
        transaction.additions().for_each(|row| self.add(row));
        for index in 0..self.touched.len() {
            self.refresh(self.touched[index], out);
        }
        self.fresh.rows().for_each(|row| out.add(row));
        self.touched.clear();
        self.fresh.clear();
    }

    fn next_due(&self) -> Option<Due> {
        (self.is_eager && self.given.len() == 0).then(|| Due::at(0))
    }

    fn expire(&mut self, out: &mut Writer) {
        self.finish(out);
    }

    /// With no keys there is a row even if nothing came.
    fn finish(&mut self, out: &mut Writer) -> bool {
        if self.keys == 0 && self.given.len() == 0 {
            let nothing = self.states.alloc();
            self.fresh.push_values(
                Header::new(0, 0),
                Vec::from_iter(self.states.finish(nothing)),
            );
            out.add(self.fresh.row_at(0));
            self.of_nothing = Some(self.given.insert(self.fresh.row_at(0), ()));
            self.fresh.clear();
        }
        true
    }

    fn settle(&mut self) -> Result<usize> {
        self.states.settle()?;
        let roster = self.roster.as_ref().map_or(0, Roster::bytes);
        Ok(self.groups.bytes() + self.states.bytes() + roster + self.given.bytes())
    }

    fn save(&self, form: &Form, to: &mut codec::Writer<'_>) {
        let cells = &form.port(0);
        if let Some(roster) = &self.roster {
            to.number(roster.position);
        }
        to.list(self.groups.iter(), |to, (key, group)| {
            self.groups.save_key(key, to);
            self.states.save(group.state, to);
            to.option(group.given, |to, id| {
                to.row(self.given.row(id), &form.output)
            });
            match self.roster.as_ref().zip(group.members.as_ref()) {
                Some((roster, members)) => roster.save(members, cells, to),
                None => to.number(group.len),
            }
        });
    }

    fn load(&mut self, form: &Form, from: &mut Reader<'_>) -> Result<()> {
        let cells = &form.port(0);
        if let Some(roster) = &mut self.roster {
            roster.position = from.counter()?;
        }
        while from.flag()? {
            let key = self.groups.load_entry(cells, from, |from| {
                let (state, given) = (
                    self.states.load(from)?,
                    from.option(|from| from.row(&form.output))?,
                );
                let given = given.map(|row| self.given.insert(row.row_at(0), ()));
                Ok(Group {
                    len: 0,
                    state,
                    members: None,
                    given,
                    is_touched: false,
                })
            })?;
            let Some(roster) = &mut self.roster else {
                self.groups[key].len = from.counter()?;
                continue;
            };
            let belongs = |row: Row<'_>| self.groups.find(row) == Some(key);
            let (members, len) = roster.load(cells, belongs, &mut self.states, from)?;
            (self.groups[key].members, self.groups[key].len) = (Some(members), len);
        }
        Ok(())
    }
}
