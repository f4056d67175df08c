//! Lists of ids, which any member can leave in constant time.

const NONE: u32 = u32::MAX;

/// The ends of one list. Its members are chained in a [`Links`].
#[derive(Clone, Copy)]
pub struct List {
    first: u32,
    last: u32,
}

impl Default for List {
    fn default() -> Self {
        Self {
            first: NONE,
            last: NONE,
        }
    }
}

impl List {
    #[inline]
    pub fn first(&self) -> Option<u32> {
        (self.first != NONE).then_some(self.first)
    }

    #[inline]
    pub fn last(&self) -> Option<u32> {
        (self.last != NONE).then_some(self.last)
    }
}

/// Each id's neighbours, before and after. Many lists can share it, but an id is in only one.
#[derive(Default)]
pub struct Links(Vec<[u32; 2]>);

impl Links {
    #[inline]
    pub fn append(&mut self, list: &mut List, id: u32) {
        *entry(&mut self.0, id) = [list.last, NONE];
        match std::mem::replace(&mut list.last, id) {
            NONE => list.first = id,
            before => self.0[before as usize][1] = id,
        }
    }

    #[inline]
    pub fn unlink(&mut self, list: &mut List, id: u32) {
        let [before, after] = self.0[id as usize];
        match before {
            NONE => list.first = after,
            _ => self.0[before as usize][1] = after,
        }
        match after {
            NONE => list.last = before,
            _ => self.0[after as usize][0] = before,
        }
    }

    pub fn members(&self, list: &List) -> impl Iterator<Item = u32> {
        let after = |&id: &u32| Some(self.0[id as usize][1]).filter(|&after| after != NONE);
        std::iter::successors(list.first(), after)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

/// What a table holds for `id`. The table grows to have it.
#[inline]
pub fn entry<T: Default>(table: &mut Vec<T>, id: u32) -> &mut T {
    if table.len() <= id as usize {
        table.resize_with(id as usize + 1, T::default);
    }
    &mut table[id as usize]
}
