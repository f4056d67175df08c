//! Checks what code generation takes on trust. A failure is a bug in weir, not in the query.
//!
//! - A column is defined once, and read only where it is in scope, with the type it was given.
//! - Each node has as many inputs as its operation takes.
//! - Each expression has the arguments, and the type, that its operation documents.

use std::collections::HashSet;

use crate::print::Names;
use crate::{
    AggregateCall, Change, ColumnId, Expr, Node, Op, Operation, Over, Plan, RowPattern, Sessions,
    Type, Udx,
};

/// Says what is wrong with `plan`, if anything is.
pub fn verify(plan: &Plan) -> Result<(), String> {
    let mut verifier = Verifier {
        plan,
        defined: HashSet::new(),
    };
    for output in &plan.outputs {
        let scope = verifier.node(&output.node)?;
        verifier.in_scope(&scope, output.cells())?;
    }
    Ok(())
}

struct Verifier<'a> {
    plan: &'a Plan,
    defined: HashSet<ColumnId>,
}

impl Verifier<'_> {
    fn names(&self) -> Names<'_> {
        Names(&self.plan.columns)
    }

    fn ty(&self, column: ColumnId) -> Option<Type> {
        self.plan
            .columns
            .get(column.index())
            .map(|column| column.ty)
    }

    /// Returns the columns of the node's rows.
    fn node(&mut self, node: &Node) -> Result<HashSet<ColumnId>, String> {
        let operation = &node.operation;
        if node.inputs.len() != operation.arity() {
            return Err(format!("{} inputs to {operation:?}", node.inputs.len()));
        }
        let (mut scope, mut hidden) = (HashSet::new(), Vec::new());
        for (index, input) in node.inputs.iter().enumerate() {
            let columns = self.node(input)?;
            hidden.extend(
                columns
                    .iter()
                    .filter(|_| index >= operation.passing_inputs()),
            );
            scope = if scope.is_empty() {
                columns
            } else {
                &scope | &columns
            };
        }
        self.in_scope(&scope, operation.reads())?;
        operation
            .exprs()
            .into_iter()
            .flat_map(Expr::walk)
            .try_for_each(|expr| self.expr(expr))?;
        if !self.is_well_typed(operation) {
            return Err(format!("wrong types in {operation:?}"));
        }
        hidden.iter().for_each(|column| _ = scope.remove(column));
        for column in operation.defines() {
            if !self.defined.insert(column) {
                return Err(format!("{} is defined twice", self.names().column(column)));
            }
            scope.insert(column);
        }
        Ok(scope)
    }

    fn in_scope(
        &self,
        scope: &HashSet<ColumnId>,
        columns: impl IntoIterator<Item = ColumnId>,
    ) -> Result<(), String> {
        match columns.into_iter().find(|column| !scope.contains(column)) {
            Some(column) => Err(format!("{} is not in scope", self.names().column(column))),
            None => Ok(()),
        }
    }

    fn is_well_typed(&self, operation: &Operation) -> bool {
        let holds = |column, ty| self.ty(column).is_some_and(|declared| declared.admits(ty));
        let are_held = |calls: &[(ColumnId, AggregateCall)]| {
            calls
                .iter()
                .all(|(id, call)| holds(*id, call.ty()) && is_sound(call))
        };
        let clocks = (0..operation.arity()).filter_map(|input| operation.input_clock(input));
        if !clocks
            .chain(operation.new_clock())
            .all(|clock| self.ty(clock) == Some(Type::Timestamp))
        {
            return false;
        }
        match operation {
            Operation::Scan { source, fields } => {
                source.index() < self.plan.sources.len()
                    && fields
                        .iter()
                        .all(|(column, field)| holds(*column, field.ty()))
            }
            Operation::Filter(predicate) => Type::Boolean.admits(predicate.ty),
            Operation::Map(columns) => columns.iter().all(|(id, value)| holds(*id, value.ty)),
            Operation::Aggregate {
                keys, aggregates, ..
            }
            | Operation::Sessions(Sessions {
                keys, aggregates, ..
            })
            | Operation::Change(Change::Aggregate {
                keys, aggregates, ..
            }) => keys.iter().all(|(column, key)| holds(*column, key.ty)) && are_held(aggregates),
            Operation::Over(Over { aggregates, .. })
            | Operation::Match(RowPattern { aggregates, .. }) => are_held(aggregates),
            Operation::Union(union) => union.columns.iter().all(|(column, inputs)| {
                let is_held = |&input| self.ty(input).is_some_and(|ty| holds(*column, ty));
                inputs.len() == operation.arity() && inputs.iter().all(is_held)
            }),
            Operation::Apply(apply) => {
                let mut results = apply.results.iter().zip(&apply.function.results);
                takes(
                    &apply.function,
                    apply.arguments.iter().filter_map(|&it| self.ty(it)),
                ) && apply.results.len() == apply.function.results.len()
                    && results.all(|(&column, &ty)| holds(column, ty))
            }
            Operation::Clock { column, value } => holds(*column, value.ty),
            _ => true,
        }
    }

    fn expr(&self, expr: &Expr) -> Result<(), String> {
        let types: Vec<_> = expr.args.iter().map(|arg| arg.ty).collect();
        let all = |ty: Type| types.iter().all(|&arg| ty.admits(arg));
        let boolean = expr.ty == Type::Boolean;
        let sound = match (&expr.op, types.as_slice()) {
            (Op::Column(column), []) => self.ty(*column) == Some(expr.ty),
            (Op::Literal(literal), []) => expr.ty.admits(literal.ty()),
            (Op::Parameter(_), []) => expr.ty == Type::Any,
            (Op::Arithmetic(operator), &[left, right]) => operator
                .result(left, right)
                .is_some_and(|result| expr.ty.admits(result)),
            (Op::Compare(_), &[left, right]) => boolean && comparable(left, right),
            (Op::In, [first, rest @ ..]) => {
                boolean && rest.iter().all(|&ty| comparable(*first, ty))
            }
            (Op::And | Op::Or, [_, ..]) | (Op::Not, [_]) => boolean && all(Type::Boolean),
            (Op::IsNull, [_]) => boolean,
            (Op::Case, [arms @ .., otherwise]) => {
                let sound_arm = |arm: &[Type]| matches!(arm, [when, then] if Type::Boolean.admits(*when) && expr.ty.admits(*then));
                arms.chunks(2).all(sound_arm) && expr.ty.admits(*otherwise)
            }
            (Op::Coalesce, [_, ..]) => all(expr.ty),
            (Op::Cast(_), [_]) => !matches!(expr.ty, Type::Any | Type::Null),
            (Op::User(function), _) => {
                function.results == [expr.ty] && takes(function, types.iter().copied())
            }
            (Op::Call(function), _) => {
                let definition = function.definition();
                let wanted = (0..).map_while(|index| definition.parameter(index));
                definition.accepts_count(types.len())
                    && types
                        .iter()
                        .zip(wanted)
                        .all(|(&ty, wanted)| wanted.ty().admits(ty))
            }
            _ => false,
        };
        let complaint = || format!("{:?} cannot give {} from {types:?}", expr.op, expr.ty);
        sound.then_some(()).ok_or_else(complaint)
    }
}

fn comparable(left: Type, right: Type) -> bool {
    left.admits(right) || right.admits(left) || (left.is_numeric() && right.is_numeric())
}

fn takes(function: &Udx, mut arguments: impl Iterator<Item = Type>) -> bool {
    let is_given = |wanted: &Type| arguments.next().is_some_and(|ty| wanted.admits(ty));
    function.parameters.iter().all(is_given) && arguments.next().is_none()
}

fn is_sound(call: &AggregateCall) -> bool {
    let parameters = call.function.parameters();
    let counts_rows = call.function == crate::Aggregate::Count && call.args.is_empty();
    let has_arguments = match &call.user {
        Some(function) => takes(function, call.args.iter().map(|arg| arg.ty)),
        None => counts_rows || call.args.len() == parameters.len(),
    };
    has_arguments
        && call
            .args
            .iter()
            .zip(parameters)
            .all(|(arg, wanted)| wanted.ty().admits(arg.ty))
        && call
            .filter
            .iter()
            .all(|filter| Type::Boolean.admits(filter.ty))
        && (!call.function.takes_setting() || call.args[1].is_constant())
}
