//! Lists the rows of a host's columns that pass a pipeline's first filters, with no branch.
//!
//! A filter that keeps rows at random is mispredicted, and each time the processor throws away the
//! lookups and probes that it had under way. Over the list, the pipeline's own filter always passes.
//! A row is left out only if the steps up to its filter would have done nothing but note its time.
//!
//! If a lookup comes next, a second pass finds each listed row's bucket. That loop is short, so the
//! processor waits for the memory of many rows at once.

use std::collections::HashMap;

use cranelift::prelude::FloatCC;
use weir_ir::program::{Pipeline, Step};
use weir_ir::{ColumnId, Comparison, Expr, Function, Kind, Literal, Op};
use weir_runtime::kernel::ColumnShape;

use crate::asm::{Asm, Label, Local, Word, field};
use crate::columns::{Array, Columns};
use crate::fan_out::{self, Bucket};

/// So many rows are sifted at a time, and their list stays in the nearest cache.
const ROWS: usize = 256;

/// The bytes for a listed row's number and its bucket.
const ENTRY: usize = 32;

/// Less than the padding behind text, so that a shorter value can be compared all the same.
const LONGEST_TEXT: usize = 32;

pub struct Sieve<'a> {
    tests: Vec<Test<'a>>,
    /// The column that the clock reads, if it does so before a filter.
    pub clock: Option<usize>,
    /// The lookup that the next step probes, and the columns that are its keys.
    probe: Option<(usize, Vec<usize>)>,
}

pub struct Opened<'f> {
    /// Where to go for the next row.
    pub top: Label,
    /// That of the pipeline's first probe, if it has been found.
    pub bucket: Option<Bucket<'f>>,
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
        let (mut tests, mut clock, mut probe) = (Vec::new(), None, None);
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
                Step::Probe { lookup, keys, .. } => {
                    let keys = keys.iter().map(|key| plain.key(key)).collect::<Option<_>>();
                    probe = keys.map(|keys| (lookup.0, keys));
                    return None;
                }
                _ => return None,
            }
            Some(())
        });
        let clocks = (pipeline.steps.iter()).filter(|step| matches!(step, Step::Clock(..)));
        let is_useful = !tests.is_empty() || probe.is_some();
        (is_useful && !shapes.is_empty() && clocks.count() <= 1).then_some(Self {
            tests,
            clock,
            probe,
        })
    }

    /// Opens a loop over the rows from `next` on that pass. When it goes to `stop`, `next` is the
    /// first row that has not been dealt with.
    pub fn open<'f>(&self, columns: Columns<'_, 'f>, next: Local<'f>, stop: Label) -> Opened<'f> {
        let asm = columns.views.asm();
        let list = List {
            asm,
            offset: asm.add_data(&[0; 16 + ENTRY * ROWS]),
        };
        list.unsifted().store(next.get());
        let each_batch = asm.loop_head();
        let (first, end) = (list.unsifted().load(), field!(asm, end).load());
        next.set(first);
        asm.goto_if(first.not_below(end), stop);
        self.sift(columns, first, end.min(first + ROWS), list);
        if let Some((lookup, keys)) = &self.probe {
            find_buckets(*lookup, keys, columns, list);
        }
        let (top, entry) = list.each_entry(each_batch);
        next.set(entry.load());
        let bucket = (self.probe.as_ref()).map(|_| ((entry + 8).load(), (entry + 16).load()));
        Opened { top, bucket }
    }

    /// Lists those of the rows from `first` to before `end` that pass.
    fn sift<'f>(&self, columns: Columns<'_, 'f>, first: Word<'f>, end: Word<'f>, list: List<'f>) {
        let (asm, arrays) = (list.asm, columns.arrays());
        let (row, entry) = (asm.local(first), asm.local(list.entries()));
        let each_row = asm.loop_head();
        entry.get().store(row.get());
        entry.set(entry.get() + Test::all(&self.tests, &arrays, row.get()) * ENTRY);
        row.set(row.get() + 1);
        asm.goto_if(row.get().below(end), each_row);
        list.unsifted().store(end);
        list.end().store(entry.get());
    }
}

fn find_buckets<'f>(lookup: usize, keys: &[usize], columns: Columns<'_, 'f>, list: List<'f>) {
    let (asm, done) = (list.asm, list.asm.label());
    let (top, entry) = list.each_entry(done);
    let row = entry.load();
    let keys = Vec::from_iter(keys.iter().map(|&key| columns.value(key, row)));
    let (first, end) = fan_out::bucket(asm, lookup, &keys);
    (entry + 8).store(first);
    (entry + 16).store(end);
    asm.goto(top);
    asm.place(done);
}

/// What the passes share. It is in the kernel's data, so that it takes no register from any of them.
#[derive(Clone, Copy)]
struct List<'f> {
    asm: &'f Asm<'f>,
    offset: usize,
}

impl<'f> List<'f> {
    /// Holds the first row that has not been sifted.
    fn unsifted(self) -> Word<'f> {
        field!(self.asm, data).read() + self.offset
    }

    /// Holds the address past the last entry.
    fn end(self) -> Word<'f> {
        self.unsifted() + 8
    }

    fn entries(self) -> Word<'f> {
        self.unsifted() + 16
    }

    /// Opens a loop that goes to `done` at the end, and gives its head and its entry.
    fn each_entry(self, done: Label) -> (Label, Word<'f>) {
        let (cursor, top) = (self.asm.local(self.entries()), self.asm.loop_head());
        let entry = cursor.get();
        self.asm.goto_if(entry.eq(self.end().load()), done);
        cursor.set(entry + ENTRY);
        (top, entry)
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

    /// The column of a key that is canonical as it is.
    fn key(&self, key: &Expr) -> Option<usize> {
        let value = match key.op {
            Op::Call(Function::GroupKey) => &key.args[0],
            _ => key,
        };
        self.column(value)
            .filter(|it| it.1 != Kind::Double)
            .map(|it| it.0)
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
    fn all<'f>(tests: &[Self], arrays: &[Array<'f>], row: Word<'f>) -> Word<'f> {
        let outcomes = tests.iter().map(|test| test.outcome(arrays, row));
        outcomes.reduce(|a, b| a & b).unwrap_or(row.asm().word(1))
    }

    /// 1 or 0.
    fn outcome<'f>(&self, arrays: &[Array<'f>], row: Word<'f>) -> Word<'f> {
        let (asm, value) = (row.asm(), |column: usize| arrays[column].value(row));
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
            Self::Not(ref test) => test.outcome(arrays, row) ^ 1,
            Self::All(ref tests) => Self::all(tests, arrays, row),
            Self::Any(ref tests) => {
                (tests.iter()).fold(asm.word(0), |any, test| test.outcome(arrays, row) | any)
            }
        }
    }
}
