//! Calls the user's transform, or a process, on each batch of rows.
//!
//! A batch is answered in full before the next is taken, so watermarks pass straight through.

use std::sync::Arc;

use weir_ir::program::End;
use weir_ir::{Apply, Role, Udx};

use super::promise::Promise;
use super::{END, Operator, Pulled, Rows, Workshop};
use crate::kernel::Environment;
use crate::operator::form::Form;
use crate::row::{Batch, Header, Row};
use crate::udx::{Accumulation, Conversation, Outcome, conform, contain, failure};
use crate::value::Value;
use crate::{Result, memory};

pub struct Applier {
    /// `None` once the input has ended.
    callee: Option<Callee>,
    inputs: Inputs,
    writer: Writer,
    /// The row that is added to by what a transform gives at the end.
    last: Batch,
    /// The cell of the input's clock.
    clock: Option<usize>,
    /// The last watermark before the end.
    promised: i64,
    promise: Promise,
    form: Form,
}

enum Callee {
    Process(Conversation),
    State(Accumulation),
}

/// The cells that decide a call.
struct Inputs {
    arguments: Vec<usize>,
    guard: Option<usize>,
    is_strict: bool,
}

struct Writer {
    function: Arc<Udx>,
    environment: Arc<Environment>,
    /// That of the input.
    width: usize,
    ready: Batch,
    scratch: String,
    /// The first thing that was wrong with a row.
    fault: Outcome,
}

impl Applier {
    pub fn new(apply: &Apply, workshop: &Workshop<'_>) -> Result<Self> {
        let (function, port, program) =
            (&apply.function, &workshop.spec.ports[0], workshop.program);
        let callee = if function.is_process() {
            Conversation::start(function).map(Callee::Process)
        } else {
            let linked = workshop.environment.functions.find(function)?;
            Ok(Callee::State(linked.started()?))
        };
        let cell = |column| {
            port.cell(column)
                .expect("a port has what its operator reads")
        };
        let width = port.columns.len();
        let mut last = Batch::default();
        last.build(width).finish(Header::new(0, 0));
        Ok(Self {
            callee: Some(callee.map_err(|why| failure(function, &why))?),
            inputs: Inputs {
                arguments: apply.arguments.iter().copied().map(cell).collect(),
                guard: apply.guard.map(cell),
                is_strict: function.strict,
            },
            writer: Writer {
                function: function.clone(),
                environment: workshop.environment.clone(),
                width,
                ready: Batch::default(),
                scratch: String::new(),
                fault: Ok(()),
            },
            last,
            clock: match program.pipeline(program.feeders_of(workshop.id)[0]).end {
                End::Rows { time, .. } => time.and_then(|time| port.cell(time)),
                _ => None,
            },
            promised: i64::MIN,
            promise: Promise::default(),
            form: Form::new("apply", workshop),
        })
    }

    fn call(&mut self, rows: &Batch) -> Outcome {
        let (inputs, writer, mut args) = (&self.inputs, &mut self.writer, Vec::new());
        match &mut self.callee {
            Some(Callee::Process(process)) => {
                let ask = |row| {
                    inputs
                        .read(row, &mut args)
                        .then(|| process.ask(&args))
                        .is_some()
                };
                let asked: Vec<_> = rows.rows().map(ask).collect();
                let mut answers = process.answers()?;
                for (row, is_asked) in rows.rows().zip(asked) {
                    if is_asked {
                        answers.next(&mut |answer| writer.write(row, answer))?;
                    } else if writer.function.role != Role::Transform {
                        writer.write(row, &[Value::Null]);
                    }
                }
            }
            Some(Callee::State(it)) => {
                for row in rows.rows() {
                    if inputs.read(row, &mut args) {
                        it.state_mut()
                            .update(&args, &mut |answer| writer.write(row, answer))?;
                    }
                }
            }
            None => {}
        }
        Ok(())
    }

    fn finish(&mut self) -> Outcome {
        // What is given now must not be earlier than what has been promised.
        let (last, mut stamped) = (self.last.row_at(0), Batch::default());
        let time = last.header().time.max(self.promised);
        let mut row = stamped.build_on(last, self.writer.width, 0);
        self.clock
            .into_iter()
            .for_each(|clock| row.set(clock, Value::Timestamp(time)));
        row.finish(Header::new(time, last.header().position));
        let give = &mut |answer: &[Value<'_>]| self.writer.write(stamped.row_at(0), answer);
        match self.callee.take() {
            Some(Callee::Process(mut process)) => process.finish(give),
            Some(Callee::State(mut it)) => it.state_mut().finish(give),
            None => Ok(()),
        }
    }

    fn run(&mut self, step: impl FnOnce(&mut Self) -> Outcome) -> Result<()> {
        let outcome = contain(|| step(self));
        let outcome = self.writer.fault.clone().and(outcome);
        outcome.map_err(|why| failure(&self.writer.function, &why))
    }
}

impl Operator for Applier {
    fn push(&mut self, _: usize, rows: Batch) -> Result<()> {
        if self.writer.function.role == Role::Transform
            && let Some(last) = rows.rows().last()
        {
            self.last.clear();
            self.last.push(last);
        }
        self.run(|this| this.call(&rows))
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        if watermark == END {
            return self.run(Self::finish);
        }
        self.promised = watermark;
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        let pulled = Pulled {
            rows: Rows::Ready(std::mem::take(&mut self.writer.ready)),
            ..Pulled::default()
        };
        self.promise.note(self.promised);
        Ok(self.promise.make(
            if self.callee.is_some() {
                self.promised
            } else {
                END
            },
            pulled,
        ))
    }

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        let function = &self.writer.function;
        to.option(self.callee.as_ref(), |to, callee| match callee {
            Callee::State(it) => it.save(function, to),
            Callee::Process(_) if function.role == Role::Transform => {
                to.fail(failure(function, "the state of a process cannot be saved"));
            }
            Callee::Process(_) => {}
        });
        to.row(self.last.row_at(0), &self.form.port(0));
        to.signed(self.promised);
        self.promise.save(to);
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        if !from.flag()? {
            self.callee = None;
        } else if let Some(Callee::State(it)) = &mut self.callee {
            it.load(&self.writer.function, from.bytes()?)?;
        }
        self.last = from.row(&self.form.port(0))?;
        (self.promised, self.promise) = (from.signed()?, Promise::load(from)?);
        from.finish()
    }
}

impl Inputs {
    /// Puts the row's arguments in `args`, and says whether the function is to be called.
    fn read<'a>(&self, row: Row<'a>, args: &mut Vec<Value<'a>>) -> bool {
        args.clear();
        args.extend(self.arguments.iter().map(|&cell| row.get(cell)));
        self.guard
            .is_none_or(|guard| row.get(guard) == Value::Boolean(true))
            && !(self.is_strict && args.iter().any(Value::is_null))
    }
}

impl Writer {
    fn write(&mut self, input: Row<'_>, answer: &[Value<'_>]) {
        let (size, limit) = (self.ready.size(), self.environment.memory_limit);
        if self.fault.is_ok() && size > limit.max(64 << 20) {
            self.fault = Err(memory::over_limit("one batch of its rows", size, limit).to_string());
        }
        if self.fault.is_err() {
            return;
        }
        let (types, width) = (&self.function.results, self.width);
        let mut row = self.ready.build_on(input, width, types.len());
        let set = |index, value: Value<'_>| row.set(width + index, value);
        self.fault = conform(
            answer,
            types,
            &self.environment.calendar,
            &mut self.scratch,
            set,
        );
        row.finish(input.header());
    }
}
