//! Lists the rows of a host's columns that pass a pipeline's first filters, with no branch.
//!
//! A filter that keeps rows at random is mispredicted, and each time the processor throws away the
//! lookups and probes that it had under way. Over the list, the pipeline's own filter always passes.
//! A row is left out only if the steps up to its filter would have done nothing but note its time.

use std::collections::HashMap;

use cranelift::prelude::FloatCC;
use weir_ir::program::{Pipeline, Step};
use weir_ir::{ColumnId, Comparison, Expr, Kind, Literal, Op};
use weir_runtime::kernel::ColumnShape;

use crate::asm::{Label, Local, Word, field};
use crate::columns::Columns;

/// How many rows are sifted at a time.
const ROWS: usize = 1024;

/// Less than the padding behind text, so that a shorter value can be compared all the same.
const LONGEST_TEXT: usize = 32;

pub struct Sieve<'a> {
    tests: Vec<Test<'a>>,
    /// The column that the clock reads, if it does so before a filter.
    pub clock: Option<usize>,
}

/// A condition that cannot fail and is never NULL. Columns go by their index.
enum Test<'a> {
    Integer(usize, Comparison, i64),
    Double(usize, Comparison, f64),
    Text(usize, &'a [u8]),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

/// The pipeline's columns that are just one of the host's, with no NULLs: its index and its kind.
struct Plain(HashMap<ColumnId, (usize, Kind)>);

impl<'a> Sieve<'a> {
    pub fn of(pipeline: &'a Pipeline, shapes: &[ColumnShape]) -> Option<Self> {
        let given = pipeline.columns.iter().zip(shapes).enumerate();
        let given = given.filter(|(_, (_, shape))| !shape.has_nulls);
        let mut plain =
            Plain((given.map(|(index, (&column, shape))| (column, (index, shape.kind)))).collect());
        let (mut tests, mut clock) = (Vec::new(), None);
        _ = pipeline.steps.iter().try_for_each(|step| {
            match step {
                Step::Let(column, value) => _ = plain.0.insert(*column, plain.column(value)?),
                Step::Clock(_, time) if tests.is_empty() && clock.is_none() => {
                    clock = Some(plain.column(time).filter(|it| it.1 == Kind::Timestamp)?.0);
                }
                Step::Filter(all) if all.op == Op::And => {
                    for term in &all.args {
                        tests.push(plain.test(term)?);
                    }
                }
                Step::Filter(condition) => tests.push(plain.test(condition)?),
                _ => return None,
            }
            Some(())
        });
        let clocks = (pipeline.steps.iter()).filter(|step| matches!(step, Step::Clock(..)));
        (!tests.is_empty() && clocks.count() <= 1).then_some(Self { tests, clock })
    }

    /// Opens a loop over the rows from `next` on that pass, and gives its head and its row. When it
    /// goes to `stop`, `next` is the first row that has not been dealt with.
    pub fn open<'f>(
        &self,
        columns: Columns<'_, 'f>,
        next: Local<'f>,
        stop: Label,
    ) -> (Label, Word<'f>) {
        let asm = columns.views.asm();
        let list = asm.data(&[0; 4 * ROWS]);
        let (row, each_batch) = (asm.local(next.get()), asm.loop_head());
        let end = field!(asm, end).load();
        next.set(row.get());
        asm.goto_if(row.get().not_below(end), stop);

        let (last, listed) = (end.min(row.get() + ROWS), asm.local(list));
        let each_row = asm.loop_head();
        listed.get().store_32(row.get());
        listed.set(listed.get() + (Test::all(&self.tests, columns, row.get()) << 2));
        row.set(row.get() + 1);
        asm.goto_if(row.get().below(last), each_row);

        let (cursor, each_listed) = (asm.local(list), asm.loop_head());
        asm.goto_if(cursor.get().eq(listed.get()), each_batch);
        next.set(cursor.get().load_bytes(4));
        cursor.set(cursor.get() + 4);
        (each_listed, next.get())
    }
}

impl Plain {
    fn column(&self, expr: &Expr) -> Option<(usize, Kind)> {
        match &expr.op {
            Op::Column(column) => self.0.get(column).copied(),
            Op::Cast(_) => {
                (self.column(&expr.args[0])).filter(|it| expr.ty.kinds() == it.1 | Kind::Null)
            }
            _ => None,
        }
    }

    fn test<'a>(&self, condition: &'a Expr) -> Option<Test<'a>> {
        let args = &condition.args;
        let terms = || args.iter().map(|it| self.test(it)).collect::<Option<_>>();
        match condition.op {
            Op::And => terms().map(Test::All),
            Op::Or => terms().map(Test::Any),
            Op::Not => Some(Test::Not(self.test(&args[0])?.into())),
            Op::Compare(comparison) => self.comparison(&args[0], comparison, &args[1]),
            Op::In => {
                let equals = |item| self.comparison(&args[0], Comparison::Equal, item);
                args[1..]
                    .iter()
                    .map(equals)
                    .collect::<Option<_>>()
                    .map(Test::Any)
            }
            _ => {
                let (column, _) = self.column(condition).filter(|it| it.1 == Kind::Boolean)?;
                Some(Test::Integer(column, Comparison::NotEqual, 0))
            }
        }
    }

    fn comparison<'a>(&self, left: &Expr, by: Comparison, right: &'a Expr) -> Option<Test<'a>> {
        let (column, kind) = self.column(left)?;
        Some(match (kind, by, right.as_literal()?) {
            (Kind::Integer, _, &Literal::Integer(it)) => Test::Integer(column, by, it),
            (Kind::Double, _, &Literal::Integer(it)) => {
                Test::Double(column, by, i32::try_from(it).ok()?.into())
            }
            (Kind::Double, _, &Literal::Double(bits)) if !f64::from_bits(bits).is_nan() => {
                Test::Double(column, by, f64::from_bits(bits))
            }
            (Kind::Text, _, Literal::Text(it)) if it.len() > LONGEST_TEXT => return None,
            (Kind::Text, Comparison::Equal, Literal::Text(it)) => Test::Text(column, it.as_bytes()),
            (Kind::Text, Comparison::NotEqual, Literal::Text(it)) => {
                Test::Not(Test::Text(column, it.as_bytes()).into())
            }
            _ => return None,
        })
    }
}

impl Test<'_> {
    fn all<'f>(tests: &[Self], columns: Columns<'_, 'f>, row: Word<'f>) -> Word<'f> {
        let outcomes = tests.iter().map(|test| test.outcome(columns, row));
        outcomes.reduce(|a, b| a & b).unwrap_or(row.asm().word(1))
    }

    /// 1 or 0.
    fn outcome<'f>(&self, columns: Columns<'_, 'f>, row: Word<'f>) -> Word<'f> {
        let (asm, value) = (row.asm(), |column| columns.value(column, row));
        match *self {
            Self::Integer(column, by, literal) => {
                let integer = value(column).bits;
                let flag = match by {
                    Comparison::Equal => integer.eq(literal),
                    Comparison::NotEqual => integer.ne(literal),
                    Comparison::Less => integer.lt(literal),
                    Comparison::LessOrEqual => integer.le(literal),
                    Comparison::Greater => integer.gt(literal),
                    Comparison::GreaterOrEqual => integer.ge(literal),
                };
                flag.to_word()
            }
            Self::Double(column, by, literal) => {
                // NaN is greater than any number.
                let code = match by {
                    Comparison::Equal => FloatCC::Equal,
                    Comparison::NotEqual => FloatCC::NotEqual,
                    Comparison::Less => FloatCC::LessThan,
                    Comparison::LessOrEqual => FloatCC::LessThanOrEqual,
                    Comparison::Greater => FloatCC::UnorderedOrGreaterThan,
                    Comparison::GreaterOrEqual => FloatCC::UnorderedOrGreaterThanOrEqual,
                };
                let real = value(column).bits.as_real();
                real.compare(code, asm.real(literal)).to_word()
            }
            Self::Text(column, literal) => {
                let text = value(column);
                let differences = text
                    .bits
                    .beside(literal)
                    .map(|(found, wanted)| found ^ wanted);
                let all = differences.fold(text.extra ^ literal.len(), |all, it| all | it);
                all.eq(0).to_word()
            }
            Self::Not(ref test) => test.outcome(columns, row) ^ 1,
            Self::All(ref tests) => Self::all(tests, columns, row),
            Self::Any(ref tests) => {
                (tests.iter()).fold(asm.word(0), |any, test| test.outcome(columns, row) | any)
            }
        }
    }
}
