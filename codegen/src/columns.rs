//! Reads a host's columns where they are.

use std::mem::offset_of;

use weir_ir::{Kind, Kinds};
use weir_runtime::kernel::{ColumnShape, ColumnView};

use crate::asm::Word;
use crate::val::Val;

#[derive(Clone, Copy)]
pub struct Columns<'a, 'f> {
    /// The address of a [`ColumnView`] for each shape.
    pub views: Word<'f>,
    pub shapes: &'a [ColumnShape],
}

impl<'f> Columns<'_, 'f> {
    pub fn value(self, column: usize, row: Word<'f>) -> Val<'f> {
        let (view, shape) = (
            self.views + column * size_of::<ColumnView>(),
            self.shapes[column],
        );
        let part = |offset: usize| (view + offset).read_anywhere();
        let values = part(offset_of!(ColumnView, values));
        let value = match shape.kind {
            Kind::Boolean => Val::of(Kind::Boolean, (values + row).read_bytes(1)),
            Kind::Text => {
                let [start, end] = [0, 4].map(|next| (values + (row << 2) + next).read_bytes(4));
                Val::new(
                    Kind::Text,
                    part(offset_of!(ColumnView, text)) + start,
                    end - start,
                )
            }
            kind => Val::of(kind, (values + (row << 3)).read()),
        };
        if !shape.has_nulls {
            return value;
        }
        let is_null = (part(offset_of!(ColumnView, nulls)) + row)
            .read_bytes(1)
            .ne(0);
        Val {
            kinds: value.kinds | Kind::Null,
            tag: is_null.select(Kind::Null, value.tag),
            extra: is_null.select(0, value.extra),
            ..value
        }
        .narrowed(Kinds::ALL)
    }
}
