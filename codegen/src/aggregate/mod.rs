//! The aggregates. Each is defined once, here, and every kind of window uses these definitions.
//!
//! An aggregate is an [`Accumulator`]: update, merge and finish over some words of state. Its init
//! is that those words are zero. Aggregates that can share a state do, such as `SUM` and `AVG`.

mod collect;
mod extreme;
mod numeric;
mod user;

use weir_ir::program::Operator;
use weir_ir::{Aggregate, AggregateCall, Expr, Type};
use weir_runtime::group::{Slot, StateLayout};
use weir_runtime::value::Cell;

use crate::asm::Word;
use crate::expr::Scope;
use crate::val::{Join, Val};

/// What one row gives an accumulator.
pub struct Contribution<'f> {
    pub args: Vec<Val<'f>>,
    pub time: Word<'f>,
    pub position: Word<'f>,
    /// For a collector that values can leave: whether this one enters.
    pub enters: Option<bool>,
}

trait Accumulator {
    /// What its words hold. `retracts` says whether values also leave a collector.
    fn slots(&self, retracts: bool) -> Vec<Slot>;

    fn update<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, row: &Contribution<'f>);

    /// Adds what `other` holds, and leaves that as it was.
    fn merge<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, other: Word<'f>);

    fn finish<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, call: &AggregateCall) -> Val<'f>;
}

fn accumulator(call: &AggregateCall) -> Box<dyn Accumulator> {
    use Aggregate as A;
    let types: Vec<Type> = call.args.iter().map(|arg| arg.ty).collect();
    let plain: Box<dyn Accumulator> = match state_of(call.function) {
        _ if let Some(function) = &call.user => Box::new(user::User { id: function.id }),
        A::Count => Box::new(numeric::Count),
        A::Sum => Box::new(numeric::Total),
        A::VarPop => Box::new(numeric::Moments),
        function @ (A::Min | A::Max) => return Box::new(extreme::Extreme::new(function, types[0])),
        function @ (A::FirstValue | A::LastValue | A::ArgMin | A::ArgMax) => {
            return Box::new(extreme::Pick::new(function, &types));
        }
        function => Box::new(collect::Collected {
            function,
            ty: types[0],
        }),
    };
    if call.distinct && !types.is_empty() {
        Box::new(collect::Distinct::new(plain, types[0]))
    } else {
        plain
    }
}

/// The aggregate whose state serves `function`.
fn state_of(function: Aggregate) -> Aggregate {
    use Aggregate as A;
    match function {
        A::Avg => A::Sum,
        A::VarSamp | A::StddevPop | A::StddevSamp => A::VarPop,
        A::Every => A::Min,
        A::Any => A::Max,
        other => other,
    }
}

/// The arguments that each row gives.
fn row_args(call: &AggregateCall) -> &[Expr] {
    &call.args[..call.args.len() - usize::from(call.function.takes_setting())]
}

/// The aggregates of one operator, laid out in one state.
pub struct Accumulators<'a> {
    calls: Vec<&'a AggregateCall>,
    retracts: bool,
    parts: Vec<Part<'a>>,
    /// The part that serves each call.
    serving: Vec<usize>,
    pub layout: StateLayout,
}

struct Part<'a> {
    /// The first call that it serves.
    call: &'a AggregateCall,
    accumulator: Box<dyn Accumulator>,
    offset: usize,
    /// Its state is a collector that values also leave.
    is_counted: bool,
}

/// The values that a row gives each part, with NULL first if it is filtered out.
pub struct Arguments<'f>(Vec<(Val<'f>, Vec<Val<'f>>)>);

impl<'a> Accumulators<'a> {
    pub fn new(operator: &'a Operator) -> Self {
        let mut this = Self {
            calls: operator.aggregates(),
            retracts: operator.retracts(),
            parts: Vec::new(),
            serving: Vec::new(),
            layout: StateLayout::default(),
        };
        let identity = |call: &'a AggregateCall| {
            (
                state_of(call.function),
                row_args(call),
                call.distinct,
                &call.filter,
                &call.user,
            )
        };
        for call in operator.aggregates() {
            let shared = this
                .parts
                .iter()
                .position(|part| identity(part.call) == identity(call));
            let part = shared.unwrap_or_else(|| this.add(call));
            this.serving.push(part);
        }
        this
    }

    fn add(&mut self, call: &'a AggregateCall) -> usize {
        let (accumulator, first) = (accumulator(call), self.layout.words);
        let collectors = self.layout.collectors.len();
        self.layout.extend(accumulator.slots(self.retracts));
        self.parts.push(Part {
            call,
            accumulator,
            offset: 8 * first,
            is_counted: self.retracts && self.layout.collectors.len() > collectors,
        });
        self.parts.len() - 1
    }

    /// Evaluates all that can reject the row, so that an update is all or nothing.
    pub fn arguments<'f>(&self, scope: &mut Scope<'f>) -> Arguments<'f> {
        let asm = scope.asm;
        let of_part = |part: &Part<'_>| {
            let mut taken = Join::new(asm);
            part.call
                .filter
                .iter()
                .for_each(|filter| scope.require(filter, taken.null));
            taken.give(Val::of(weir_ir::Kind::Boolean, asm.word(1)));
            let taken = taken.finish();
            let argument = |arg| {
                let mut join = Join::new(asm);
                taken.present(join.null);
                join.give(scope.value(arg));
                join.finish()
            };
            (taken, row_args(part.call).iter().map(argument).collect())
        };
        Arguments(self.parts.iter().map(of_part).collect())
    }

    pub fn update<'f>(
        &self,
        scope: &mut Scope<'f>,
        state: Word<'f>,
        arguments: Arguments<'f>,
        time: Word<'f>,
    ) {
        self.change(scope, state, arguments, time, None);
    }

    /// Updates the counted collectors, if `enters` is given, and otherwise all the other parts.
    pub fn change<'f>(
        &self,
        scope: &mut Scope<'f>,
        state: Word<'f>,
        arguments: Arguments<'f>,
        time: Word<'f>,
        enters: Option<bool>,
    ) {
        let parts = self.parts.iter().zip(arguments.0);
        for (part, (taken, args)) in parts.filter(|(part, _)| part.is_counted == enters.is_some()) {
            let skip = scope.asm.label();
            taken.present(skip);
            let row = Contribution {
                args,
                time,
                position: scope.position,
                enters,
            };
            part.accumulator.update(scope, state + part.offset, &row);
            scope.asm.place(skip);
        }
    }

    pub fn merge<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, other: Word<'f>) {
        for part in self.parts.iter().filter(|part| !part.is_counted) {
            part.accumulator
                .merge(scope, state + part.offset, other + part.offset);
        }
    }

    /// Stores the result of each call in `cells`.
    pub fn finish<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, cells: Word<'f>) {
        for (index, (call, &part)) in self.calls.iter().zip(&self.serving).enumerate() {
            let part = &self.parts[part];
            part.accumulator
                .finish(scope, state + part.offset, call)
                .store(cells + index * Cell::SIZE);
        }
    }
}

impl<'f> Contribution<'f> {
    /// Emits `then` for the first argument, unless that is NULL.
    fn with_first(&self, then: impl FnOnce(Val<'f>)) {
        let (asm, skip) = (self.time.asm(), self.time.asm().label());
        then(self.args[0].present(skip));
        asm.place(skip);
    }
}
