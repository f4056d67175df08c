//! Divides rows into the first so many and the rest, with two heaps that meet at the cut.

use crate::operator::change::list::entry;
use crate::operator::row_store::RowId;

/// Whether one row comes before another. No two rows tie.
pub trait Precedes: Fn(RowId, RowId) -> bool + Copy {}

impl<F: Fn(RowId, RowId) -> bool + Copy> Precedes for F {}

/// The rows of one partition. Each heap has the row that is nearest to the cut on top.
#[derive(Default)]
pub struct Sides {
    inside: Vec<RowId>,
    outside: Vec<RowId>,
}

impl Sides {
    pub fn is_empty(&self) -> bool {
        self.inside.is_empty() && self.outside.is_empty()
    }

    pub fn ids(&self) -> impl Iterator<Item = RowId> {
        self.inside.iter().chain(&self.outside).copied()
    }

    /// Forgets the rows outside, and returns them.
    pub fn drain_outside(&mut self) -> impl Iterator<Item = RowId> {
        self.outside.drain(..)
    }

    fn heap(&mut self, is_inside: bool) -> &mut Vec<RowId> {
        if is_inside {
            &mut self.inside
        } else {
            &mut self.outside
        }
    }
}

/// One cut through every partition.
pub struct Cut {
    /// How many rows are inside, after [`Self::balance`], if there are that many.
    size: usize,
    /// By row.
    places: Vec<Place>,
}

#[derive(Clone, Copy, Default)]
struct Place {
    is_inside: bool,
    index: u32,
}

impl Cut {
    pub fn new(size: u64) -> Self {
        Self {
            size: size.try_into().unwrap_or(usize::MAX),
            places: Vec::new(),
        }
    }

    #[inline]
    pub fn is_inside(&self, id: RowId) -> bool {
        self.places[id as usize].is_inside
    }

    /// The last row inside, if there is no room for another.
    #[inline]
    pub fn threshold(&self, sides: &Sides) -> Option<RowId> {
        sides
            .inside
            .first()
            .copied()
            .filter(|_| sides.inside.len() >= self.size)
    }

    #[inline]
    pub fn insert(&mut self, sides: &mut Sides, id: RowId, precedes: impl Precedes) {
        let has_room = sides.outside.is_empty() && sides.inside.len() < self.size;
        let is_inside = has_room || sides.inside.first().is_some_and(|&last| precedes(id, last));
        self.push(sides, is_inside, id, precedes);
    }

    #[inline]
    pub fn remove(&mut self, sides: &mut Sides, id: RowId, precedes: impl Precedes) {
        let Place { is_inside, index } = std::mem::take(&mut self.places[id as usize]);
        let heap = sides.heap(is_inside);
        heap.swap_remove(index as usize);
        if (index as usize) < heap.len() {
            self.sift(heap, is_inside, index as usize, precedes);
        }
    }

    /// Moves rows across until the right number are inside, and notes each.
    #[inline]
    pub fn balance(&mut self, sides: &mut Sides, moved: &mut Vec<RowId>, precedes: impl Precedes) {
        while sides.inside.len() != self.size {
            let goes_in = sides.inside.len() < self.size;
            let Some(&id) = sides.heap(!goes_in).first() else {
                return;
            };
            self.remove(sides, id, precedes);
            self.push(sides, goes_in, id, precedes);
            moved.push(id);
        }
    }

    pub fn bytes(&self) -> usize {
        self.places.len() * (size_of::<Place>() + size_of::<RowId>())
    }

    #[inline]
    fn push(&mut self, sides: &mut Sides, is_inside: bool, id: RowId, precedes: impl Precedes) {
        let heap = sides.heap(is_inside);
        let index = heap.len();
        heap.push(id);
        self.sift(heap, is_inside, index, precedes);
    }

    /// Moves the row at `index` up or down to where it belongs.
    fn sift(
        &mut self,
        heap: &mut [RowId],
        is_inside: bool,
        mut index: usize,
        precedes: impl Precedes,
    ) {
        let is_above = |a, b| {
            if is_inside {
                precedes(b, a)
            } else {
                precedes(a, b)
            }
        };
        let mut put = |heap: &mut [RowId], index: usize, id| {
            heap[index] = id;
            *entry(&mut self.places, id) = Place {
                is_inside,
                index: index as u32,
            };
        };
        let id = heap[index];
        while index > 0 && is_above(id, heap[(index - 1) / 2]) {
            put(heap, index, heap[(index - 1) / 2]);
            index = (index - 1) / 2;
        }
        let higher = |heap: &[RowId], left: usize| match heap.get(left..)? {
            [a, b, ..] if is_above(*b, *a) => Some(left + 1),
            [] => None,
            _ => Some(left),
        };
        while let Some(child) = higher(heap, 2 * index + 1).filter(|&it| is_above(heap[it], id)) {
            put(heap, index, heap[child]);
            index = child;
        }
        put(heap, index, id);
    }
}
