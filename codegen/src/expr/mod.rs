//! Expressions. The usual kinds are handled inline, and the others by a call to the runtime, whose
//! functions define what each operation means.

mod arithmetic;
mod call;
mod compare;
mod logic;
mod text;
mod time;
mod udx;

use std::collections::HashMap;

pub use compare::Orders;
pub use logic::Outcomes;
pub use text::{expect_same_text, first_words};
use weir_ir::{ColumnId, Expr, Kind, Literal, Op};

use crate::asm::{Asm, Label, Word, field};
use crate::val::{Join, Val};

/// The row being worked on.
pub struct Scope<'f> {
    pub asm: &'f Asm<'f>,
    columns: HashMap<ColumnId, Binding<'f>>,
    pub position: Word<'f>,
    /// Where to go when the row is rejected.
    pub rejected: Label,
    call_sites: u16,
}

#[derive(Clone, Copy)]
pub enum Binding<'f> {
    Value(Val<'f>),
    /// A column of the row at this address. It is loaded at each use, and so holds no register.
    Cell(Word<'f>, usize),
}

impl<'f> Scope<'f> {
    pub fn new(asm: &'f Asm<'f>, position: Word<'f>, rejected: Label) -> Self {
        Self {
            asm,
            columns: HashMap::new(),
            position,
            rejected,
            call_sites: 0,
        }
    }

    pub fn bind(&mut self, column: ColumnId, binding: Binding<'f>) {
        self.columns.insert(column, binding);
    }

    /// Binds `columns` to the cells of the row at `row`.
    pub fn bind_row(&mut self, columns: &[ColumnId], row: Word<'f>) {
        for (index, &column) in columns.iter().enumerate() {
            self.bind(column, Binding::Cell(row, index));
        }
    }

    pub fn value(&mut self, expr: &Expr) -> Val<'f> {
        let (asm, kinds) = (self.asm, expr.ty.kinds());
        match &expr.op {
            _ if !asm.is_reached() => Val::null(asm),
            Op::Column(column) => match self.columns[column] {
                Binding::Value(value) => value,
                Binding::Cell(row, index) => Val::load_column(row, index, kinds),
            },
            Op::Constant(index) => Val::load_column(field!(asm, constants).read(), *index, kinds),
            Op::Literal(literal) => self.literal(literal),
            Op::Arithmetic(operator) => self.arithmetic(*operator, expr),
            Op::Cast(mode) => self.cast(expr, *mode),
            Op::Call(function) => self.function(*function, expr),
            Op::User(function) => self.user_call(function, &expr.args),
            Op::Case => self.case(&expr.args),
            Op::Coalesce => self.coalesce(&expr.args),
            Op::Compare(_) | Op::In | Op::And | Op::Or | Op::Not | Op::IsNull => self.truth(expr),
            Op::Parameter(_) => unreachable!("lowering makes every parameter a column"),
        }
    }

    pub fn values(&mut self, exprs: &[Expr]) -> Vec<Val<'f>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn literal(&self, literal: &Literal) -> Val<'f> {
        let asm = self.asm;
        match *literal {
            Literal::Null => Val::null(asm),
            Literal::Boolean(truth) => Val::of(Kind::Boolean, asm.word(u8::from(truth))),
            Literal::Integer(integer) => Val::of(Kind::Integer, asm.word(integer)),
            Literal::Double(bits) => Val::of(Kind::Double, asm.word(bits)),
            Literal::Interval(length) => {
                Val::new(Kind::Interval, asm.word(length.nanos), length.months as u32)
            }
            Literal::Text(ref text) => Val::new(Kind::Text, asm.data(text.as_bytes()), text.len()),
        }
    }

    fn case(&mut self, args: &[Expr]) -> Val<'f> {
        let mut join = Join::new(self.asm);
        for arm in args.chunks(2) {
            let next = self.asm.label();
            if let [condition, _] = arm {
                self.require(condition, next);
            }
            join.give(self.value(&arm[arm.len() - 1]));
            self.asm.place(next);
        }
        join.finish()
    }

    fn coalesce(&mut self, args: &[Expr]) -> Val<'f> {
        let mut join = Join::new(self.asm);
        for arg in args {
            let next = self.asm.label();
            join.give(self.value(arg).present(next));
            self.asm.place(next);
        }
        self.asm.goto(join.null);
        join.finish()
    }
}
