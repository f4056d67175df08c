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

/// A [`ColumnView`] in registers.
#[derive(Clone, Copy)]
pub struct Array<'f> {
    shape: ColumnShape,
    values: Word<'f>,
    text: Word<'f>,
    nulls: Word<'f>,
}

impl<'f> Columns<'_, 'f> {
    pub fn array(self, column: usize) -> Array<'f> {
        let part = |offset: usize| (self.views + column * size_of::<ColumnView>() + offset).read();
        Array {
            shape: self.shapes[column],
            values: part(offset_of!(ColumnView, values)),
            text: part(offset_of!(ColumnView, text)),
            nulls: part(offset_of!(ColumnView, nulls)),
        }
    }

    pub fn arrays(self) -> Vec<Array<'f>> {
        (0..self.shapes.len()).map(|it| self.array(it)).collect()
    }

    pub fn value(self, column: usize, row: Word<'f>) -> Val<'f> {
        self.array(column).value(row)
    }
}

impl<'f> Array<'f> {
    pub fn value(self, row: Word<'f>) -> Val<'f> {
        let value = match self.shape.kind {
            Kind::Boolean => Val::of(Kind::Boolean, (self.values + row).read_bytes(1)),
            Kind::Text => {
                let offsets = self.values + (row << 2);
                let [start, end] = [0, 4].map(|next| (offsets + next).read_bytes(4));
                Val::new(Kind::Text, self.text + start, end - start)
            }
            kind => Val::of(kind, (self.values + (row << 3)).read()),
        };
        if !self.shape.has_nulls {
            return value;
        }
        let is_null = (self.nulls + row).read_bytes(1).ne(0);
        Val {
            kinds: value.kinds | Kind::Null,
            tag: is_null.select(Kind::Null, value.tag),
            extra: is_null.select(0, value.extra),
            ..value
        }
        .narrowed(Kinds::ALL)
    }
}
