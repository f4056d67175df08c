//! The paths that a scan wants, as a tree of keys.

use std::cmp::Ordering;

use weir_ir::Field;
use weir_ir::layout::Slot;

use crate::format::flat::Target;

#[derive(Debug, Default)]
pub struct Wanted {
    /// The fields that take this value.
    pub targets: Vec<Target>,
    /// In the order of [`compare`].
    pub members: Vec<(String, Wanted)>,
    /// Every slot under `members`. A key that comes again must empty them.
    pub inner_slots: Vec<Slot>,
}

impl Wanted {
    pub fn new(fields: &[Field]) -> Self {
        let mut root = Self::default();
        for (slot, field) in fields.iter().enumerate() {
            if let Field::Value { ref path, reading } = *field {
                let leaf = path
                    .iter()
                    .fold(&mut root, |node, key| node.enter(key, slot));
                leaf.targets.push(Target { slot, reading });
            }
        }
        root
    }

    fn enter(&mut self, key: &str, slot: Slot) -> &mut Self {
        self.inner_slots.push(slot);
        let index = self.search(key).unwrap_or_else(|index| {
            self.members.insert(index, (key.into(), Self::default()));
            index
        });
        &mut self.members[index].1
    }

    #[inline]
    fn search(&self, key: &str) -> Result<usize, usize> {
        self.members
            .binary_search_by(|(each, _)| compare(each, key))
    }

    #[inline]
    pub fn member(&self, key: &str) -> Option<&Self> {
        if let few @ ([] | [_] | [_, _] | [_, _, _] | [_, _, _, _]) = self.members.as_slice() {
            return few.iter().find(|(each, _)| each == key).map(|it| &it.1);
        }
        self.search(key).ok().map(|index| &self.members[index].1)
    }

    /// Whether no value goes to two fields, as a piece of a layout has one slot.
    pub fn fits_a_layout(&self) -> bool {
        self.targets.len() <= 1 && self.members.iter().all(|(_, it)| it.fits_a_layout())
    }
}

/// Lengths first, since they mostly differ and cost nothing to compare.
#[inline]
fn compare(left: &str, right: &str) -> Ordering {
    left.len().cmp(&right.len()).then_with(|| left.cmp(right))
}
