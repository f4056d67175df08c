//! A map from the keys of a port's rows, for operators that keep something for each key.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use weir_ir::Kinds;

use crate::Result;
use crate::checkpoint::codec::{Reader, Writer, require};
use crate::group::prefetch;
use crate::row::{Batch, Header, Row};
use crate::value::{Cell, Value};

/// Names a key for as long as it is in its map. The ids of removed keys are used again.
pub type KeyId = u32;

/// Its rows are those of a port that has keys: a hash, and then the keys in canonical form.
pub struct KeyMap<V> {
    keys: usize,
    index: HashTable<KeyId>,
    slots: Vec<Option<Slot<V>>>,
    free: Vec<KeyId>,
    spilled_bytes: usize,
}

struct Slot<V> {
    hash: u64,
    /// The first key. A lone number, the usual case, needs no allocation.
    first: Cell,
    /// The other keys' cells, and then all the text. Spans give their offsets in this.
    rest: Box<[u8]>,
    value: V,
}

impl<V> KeyMap<V> {
    pub fn new(keys: usize) -> Self {
        Self {
            keys,
            index: HashTable::new(),
            slots: Vec::new(),
            free: Vec::new(),
            spilled_bytes: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    #[inline]
    pub fn find(&self, row: Row<'_>) -> Option<KeyId> {
        self.index
            .find(row.cell(0).bits, |&id| {
                slot(&self.slots, id).has_key_of(row, self.keys)
            })
            .copied()
    }

    /// What [`Self::find`] is likely to give, without waiting for any key to be read.
    #[inline]
    pub fn guess(&self, row: Row<'_>) -> Option<KeyId> {
        self.index.find(row.cell(0).bits, |_| true).copied()
    }

    /// Starts to fetch a key and its value.
    #[inline]
    pub fn prefetch(&self, id: KeyId) {
        self.slots[id as usize..].iter().take(2).for_each(prefetch);
    }

    #[inline]
    pub fn find_or_insert(&mut self, row: Row<'_>, new: impl FnOnce() -> V) -> KeyId {
        let (slots, keys) = (&mut self.slots, self.keys);
        match self.index.entry(
            row.cell(0).bits,
            |&id| slot(slots, id).has_key_of(row, keys),
            |&id| slot(slots, id).hash,
        ) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                let id = self.free.pop().unwrap_or_else(|| {
                    slots.push(None);
                    slots.len() as KeyId - 1
                });
                self.spilled_bytes += slots[id as usize]
                    .insert(Slot::new(row, keys, new()))
                    .rest
                    .len();
                *entry.insert(id).get()
            }
        }
    }

    pub fn remove(&mut self, id: KeyId) -> V {
        let slot = self.slots[id as usize].take().expect("the id is in use");
        if let Ok(entry) = self.index.find_entry(slot.hash, |&other| other == id) {
            entry.remove();
        }
        self.free.push(id);
        self.spilled_bytes -= slot.rest.len();
        slot.value
    }

    /// The value of `id`, unless that has been removed and not used again.
    pub fn get(&self, id: KeyId) -> Option<&V> {
        self.slots
            .get(id as usize)?
            .as_ref()
            .map(|slot| &slot.value)
    }

    pub fn keys(&self, id: KeyId) -> impl Iterator<Item = Value<'_>> {
        let slot = slot(&self.slots, id);
        let text = |offset: u64, len| {
            str::from_utf8(&slot.rest[offset as usize..][..len]).unwrap_or_default()
        };
        (0..self.keys).map(move |key| slot.cell(key).decode(text))
    }

    /// In no useful order.
    pub fn ids(&self) -> impl Iterator<Item = KeyId> {
        self.index.iter().copied()
    }

    /// The same in the order of memory, which is quicker where nearly all are visited.
    pub fn iter(&self) -> impl Iterator<Item = (KeyId, &V)> {
        let slots = std::iter::zip(0.., &self.slots);
        slots.filter_map(|(id, slot)| Some((id, &slot.as_ref()?.value)))
    }

    pub fn save_key(&self, id: KeyId, to: &mut Writer<'_>) {
        to.value(Value::Integer(slot(&self.slots, id).hash as i64));
        self.keys(id).for_each(|key| to.value(key));
    }

    /// Reads a key of a port that has these `cells`, and then has `read` read its value.
    pub fn load_entry(
        &mut self,
        cells: &[Kinds],
        from: &mut Reader<'_>,
        read: impl FnOnce(&mut Reader<'_>) -> Result<V>,
    ) -> Result<KeyId> {
        let mut key = Batch::default();
        from.values_into(Header::new(0, 0), &cells[..=self.keys], &mut key)?;
        self.insert_loaded(key.row_at(0), read(from)?)
    }

    /// Adds the key of a row that has been loaded, and fails if it is there already.
    pub fn insert_loaded(&mut self, row: Row<'_>, value: V) -> Result<KeyId> {
        let known = self.len();
        let id = self.find_or_insert(row, || value);
        require(self.len() > known, "a key is there twice")?;
        Ok(id)
    }

    /// The bytes of the map itself, and not of what its values own.
    pub fn bytes(&self) -> usize {
        self.index.capacity() * 5
            + self.slots.len() * size_of::<Option<Slot<V>>>()
            + self.spilled_bytes
    }
}

#[inline]
fn slot<V>(slots: &[Option<Slot<V>>], id: KeyId) -> &Slot<V> {
    slots[id as usize].as_ref().expect("the id is in use")
}

impl<V> std::ops::Index<KeyId> for KeyMap<V> {
    type Output = V;

    #[inline]
    fn index(&self, id: KeyId) -> &V {
        &slot(&self.slots, id).value
    }
}

impl<V> std::ops::IndexMut<KeyId> for KeyMap<V> {
    #[inline]
    fn index_mut(&mut self, id: KeyId) -> &mut V {
        &mut self.slots[id as usize]
            .as_mut()
            .expect("the id is in use")
            .value
    }
}

impl<V> Slot<V> {
    fn new(row: Row<'_>, keys: usize, value: V) -> Self {
        let (mut first, mut rest) = (
            Cell::default(),
            vec![0; keys.saturating_sub(1) * Cell::SIZE],
        );
        for key in 0..keys {
            let cell = Cell::encode(row.get(1 + key), |text| {
                rest.extend_from_slice(text.as_bytes());
                (rest.len() - text.len()) as u64
            });
            match key.checked_sub(1) {
                Some(place) => {
                    rest[place * Cell::SIZE..][..Cell::SIZE].copy_from_slice(&cell.to_bytes())
                }
                None => first = cell,
            }
        }
        Self {
            hash: row.cell(0).bits,
            first,
            rest: rest.into(),
            value,
        }
    }

    #[inline]
    fn cell(&self, key: usize) -> Cell {
        key.checked_sub(1).map_or(self.first, |place| {
            Cell::from_bytes(&self.rest.as_chunks().0[place])
        })
    }

    #[inline(always)]
    fn has_key_of(&self, row: Row<'_>, keys: usize) -> bool {
        (0..keys).all(|key| {
            let (ours, theirs) = (self.cell(key), row.cell(1 + key));
            if !ours.is_span() {
                return ours == theirs;
            }
            let len = ours.extra as usize;
            (ours.tag, ours.extra) == (theirs.tag, theirs.extra)
                && are_equal(
                    &self.rest[ours.bits as usize..][..len],
                    &row.onward(theirs.bits as usize)[..len],
                )
        })
    }
}

/// For two runs of one length. Most keys are too short to be worth a call.
#[inline(always)]
fn are_equal(left: &[u8], right: &[u8]) -> bool {
    fn ends<const N: usize>(bytes: &[u8]) -> Option<(&[u8; N], &[u8; N])> {
        bytes.first_chunk().zip(bytes.last_chunk())
    }
    match left.len() {
        4..8 => ends::<4>(left) == ends::<4>(right),
        8..=16 => ends::<8>(left) == ends::<8>(right),
        _ => left == right,
    }
}
