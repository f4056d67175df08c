//! What frames hold. An entry is a tag and its fields. A count takes four bytes, a number or a time
//! eight, and text or a row follows its length.
//!
//! | Tag | Entry | Fields |
//! |---|---|---|
//! | 1 | the tables, first in each file | a count of: name, next row number, a count of (column, type), a count of key places |
//! | 2 | changes | the table's place in that list, the time, a count of: a row, or an empty one and a number to remove |
//! | 3 | a mark | its name, and its value or nothing |
//! | 4 | the end of a base | its time |

use super::{Frame, Image};
use crate::server::cells::{Reader, put_bytes};
use crate::server::store::{Commit, Record};

const SCHEMAS: u8 = 1;
const CHANGES: u8 = 2;
const MARK: u8 = 3;
const END: u8 = 4;

pub enum Entry<'a> {
    Schemas(Vec<Schema>),
    Changes {
        slot: usize,
        time: i64,
        changes: Vec<Stored>,
    },
    Mark(&'a str, &'a [u8]),
    End(i64),
}

pub struct Schema {
    pub name: String,
    pub next_number: i64,
    /// With each type as SQL spells it.
    pub columns: Vec<(String, String)>,
    pub key: Vec<usize>,
}

pub enum Stored {
    /// It replaces any row with its number.
    Put(Record),
    Remove(i64),
}

impl Frame {
    pub(super) fn put_schemas(&mut self, image: &Image) {
        self.bytes.push(SCHEMAS);
        self.put_count(image.tables.len());
        for (table, next_number, _) in &image.tables {
            put_bytes(table.name.as_bytes(), &mut self.bytes);
            self.bytes.extend(next_number.to_le_bytes());
            self.put_count(table.columns.len());
            for (name, ty) in &table.columns {
                put_bytes(name.as_bytes(), &mut self.bytes);
                put_bytes(ty.to_string().as_bytes(), &mut self.bytes);
            }
            self.put_count(table.key.len());
            table.key.iter().for_each(|&place| self.put_count(place));
        }
    }

    pub fn put_commit(&mut self, commit: &Commit) {
        let deltas = &commit.deltas;
        // The addition that completes an update says it all.
        let is_replaced = |at: usize| {
            (deltas.get(at + 1)).is_some_and(|next| {
                !next.is_removal && next.record.number() == deltas[at].record.number()
            })
        };
        let needed =
            (deltas.iter().enumerate()).filter(|(at, it)| !(it.is_removal && is_replaced(*at)));
        self.put_changes(
            commit.table,
            commit.time,
            needed.map(|(_, it)| (&it.record, it.is_removal)),
        );
    }

    pub(super) fn put_changes<'a>(
        &mut self,
        slot: usize,
        time: i64,
        changes: impl Iterator<Item = (&'a Record, bool)>,
    ) {
        self.bytes.push(CHANGES);
        self.put_count(slot);
        self.bytes.extend(time.to_le_bytes());
        let (place, mut count) = (self.bytes.len(), 0_u32);
        self.put_count(0);
        for (record, is_removal) in changes {
            count += 1;
            if is_removal {
                self.put_count(0);
                self.bytes.extend(record.number().to_le_bytes());
            } else {
                put_bytes(record.bytes(), &mut self.bytes);
            }
        }
        self.bytes[place..][..4].copy_from_slice(&count.to_le_bytes());
    }

    pub fn put_mark(&mut self, name: &str, value: &[u8]) {
        self.bytes.push(MARK);
        put_bytes(name.as_bytes(), &mut self.bytes);
        put_bytes(value, &mut self.bytes);
    }

    pub(super) fn put_end(&mut self, time: i64) {
        self.bytes.push(END);
        self.bytes.extend(time.to_le_bytes());
    }

    fn put_count(&mut self, count: usize) {
        self.bytes.extend((count as u32).to_le_bytes());
    }
}

impl<'a> Entry<'a> {
    pub(super) fn read(from: &mut Reader<'a>) -> Option<Self> {
        Some(match from.array()? {
            [SCHEMAS] => Self::Schemas(list(from, schema)?),
            [CHANGES] => Self::Changes {
                slot: from.count()?,
                time: from.integer()?,
                changes: list(from, |from| match from.bytes()? {
                    [] => from.integer().map(Stored::Remove),
                    row => Record::from_bytes(row).map(Stored::Put),
                })?,
            },
            [MARK] => Self::Mark(from.text()?, from.bytes()?),
            [END] => Self::End(from.integer()?),
            _ => return None,
        })
    }
}

fn schema(from: &mut Reader<'_>) -> Option<Schema> {
    Some(Schema {
        name: from.text()?.into(),
        next_number: from.integer()?,
        columns: list(from, |from| {
            Some((from.text()?.into(), from.text()?.into()))
        })?,
        key: list(from, Reader::count)?,
    })
}

fn list<'a, T>(
    from: &mut Reader<'a>,
    item: impl Fn(&mut Reader<'a>) -> Option<T>,
) -> Option<Vec<T>> {
    (0..from.count()?).map(|_| item(from)).collect()
}
