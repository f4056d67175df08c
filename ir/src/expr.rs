//! Typed expressions. Every conversion is written out: no operation converts its arguments.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{ColumnId, Function, Interval, Type, Udx};

/// An operation applied to arguments. One shape for all keeps passes short.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    Column(ColumnId),
    Literal(Literal),
    /// A `$name`, of type `Any`: its text is read as a CSV field is, when the run starts.
    Parameter(String),
    /// In a program only: a value that is computed once, when the run starts.
    Constant(usize),
    /// Two numbers, or one of the sums of times that [`Arithmetic::result`] lists.
    Arithmetic(Arithmetic),
    /// Two numbers of any types, two values of one type, or an `Any` and any other value.
    ///
    /// Where the kinds differ at run time, text is read as the other side's kind if it can be.
    /// Values that still differ in kind are unequal, and ordered by kind.
    Compare(Comparison),
    /// Whether the first argument equals one of the others, in three-valued logic.
    In,
    /// Any number of booleans, evaluated from the left until the answer is known.
    And,
    Or,
    Not,
    IsNull,
    /// `condition, result` pairs, then the result otherwise. The type admits each result.
    Case,
    /// The first argument that is not NULL. The type admits each.
    Coalesce,
    /// Converts to the expression's type.
    Cast(CastMode),
    /// The arguments have the types that the function's [`Parameter`](crate::Parameter)s ask for.
    Call(Function),
    /// The arguments have the types of the function's parameters.
    User(Arc<Udx>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Literal {
    Null,
    Boolean(bool),
    Integer(i64),
    /// The bits of an `f64`, so that expressions can be compared and hashed.
    Double(u64),
    Text(String),
    Interval(Interval),
}

impl Literal {
    pub fn double(value: f64) -> Self {
        Self::Double(value.to_bits())
    }

    pub fn ty(&self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Boolean(_) => Type::Boolean,
            Self::Integer(_) => Type::BigInt,
            Self::Double(_) => Type::Double,
            Self::Text(_) => Type::Varchar,
            Self::Interval(_) => Type::Interval,
        }
    }
}

/// Why a value is converted, which decides what happens when it cannot be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(u8)]
pub enum CastMode {
    /// `CAST`: the row is rejected.
    Strict,
    /// `TRY_CAST`: the result is NULL.
    Try,
    /// An inferred value meets an operation: the result is NULL, and the value is reported.
    ByUse,
    /// A declared column's contract: the row is rejected, also if a fraction would be lost.
    Declared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    /// Never truncates. Division by zero is NULL.
    Divide,
    /// Has the sign of the dividend, and is NULL if the divisor is zero.
    Remainder,
}

impl Arithmetic {
    /// The type of `left self right`, if there is such an operation.
    pub fn result(self, left: Type, right: Type) -> Option<Type> {
        use Arithmetic::{Add, Divide, Multiply, Subtract};
        use Type::{BigInt, Date, Interval, Null, Timestamp};
        Some(match (left, self, right) {
            (Null, _, _) | (_, _, Null) => Null,
            _ if left.is_numeric() && right.is_numeric() => self.numeric_result(left, right),
            (Timestamp, Add | Subtract, Interval) | (Interval, Add, Timestamp) => Timestamp,
            (Timestamp, Subtract, Timestamp) | (Interval, Add | Subtract, Interval) => Interval,
            (Date, Add | Subtract, BigInt) => Date,
            (Date, Subtract, Date) => BigInt,
            (Interval, Multiply | Divide, factor) | (factor, Multiply, Interval)
                if factor.is_numeric() =>
            {
                Interval
            }
            _ => return None,
        })
    }

    fn numeric_result(self, left: Type, right: Type) -> Type {
        let scale = |ty| match ty {
            Type::Decimal { scale, .. } => scale,
            _ => 0,
        };
        match (left, right) {
            _ if self == Self::Divide => Type::Double,
            (Type::Double, _) | (_, Type::Double) => Type::Double,
            (Type::Number, _) | (_, Type::Number) => Type::Number,
            (Type::BigInt, Type::BigInt) => Type::BigInt,
            _ => Type::Decimal {
                precision: Type::MAX_PRECISION,
                scale: match self {
                    Self::Multiply => (scale(left) + scale(right)).min(Type::MAX_PRECISION),
                    _ => scale(left).max(scale(right)),
                },
            },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    /// Whether the comparison is true of two values in this order.
    pub fn holds(self, order: std::cmp::Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
        }
    }
}

impl Expr {
    pub fn new(op: Op, args: impl Into<Vec<Self>>, ty: Type) -> Self {
        Self {
            op,
            args: args.into(),
            ty,
        }
    }

    pub fn column(column: ColumnId, ty: Type) -> Self {
        Self::new(Op::Column(column), [], ty)
    }

    pub fn literal(literal: Literal) -> Self {
        let ty = literal.ty();
        Self::new(Op::Literal(literal), [], ty)
    }

    /// This value as a `ty`; unchanged if it is one already.
    pub fn cast(self, ty: Type, mode: CastMode) -> Self {
        if ty.admits(self.ty) {
            self
        } else {
            Self::new(Op::Cast(mode), [self], ty)
        }
    }

    /// The conjunction of `terms`, which is true if there are none.
    pub fn all(mut terms: Vec<Self>) -> Self {
        match terms.len() {
            0 => Self::literal(Literal::Boolean(true)),
            1 => terms.remove(0),
            _ => Self::new(Op::And, terms, Type::Boolean),
        }
    }

    /// The terms whose conjunction this is.
    pub fn into_conjuncts(self) -> Vec<Self> {
        match self.op {
            Op::And => self
                .args
                .into_iter()
                .flat_map(Self::into_conjuncts)
                .collect(),
            _ => vec![self],
        }
    }

    pub fn as_literal(&self) -> Option<&Literal> {
        match &self.op {
            Op::Literal(literal) => Some(literal),
            _ => None,
        }
    }

    pub fn as_column(&self) -> Option<ColumnId> {
        match self.op {
            Op::Column(column) => Some(column),
            _ => None,
        }
    }

    /// This expression and all those inside it, outermost first.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.args.iter().rev());
            Some(next)
        })
    }

    /// Calls `change` on every expression inside this one and then on this one.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Self)) {
        for arg in &mut self.args {
            arg.rewrite(change);
        }
        change(self);
    }

    pub fn columns(&self) -> impl Iterator<Item = ColumnId> {
        self.walk().filter_map(Self::as_column)
    }

    /// Replaces each column for which `definition` has an expression.
    pub fn substitute<'a>(&mut self, definition: &impl Fn(ColumnId) -> Option<&'a Self>) {
        self.rewrite(&mut |expr| {
            if let Some(value) = expr.as_column().and_then(definition) {
                *expr = value.clone();
            }
        });
    }

    /// Whether evaluating it might reject or report the row.
    pub fn can_fail(&self) -> bool {
        self.walk().any(Self::op_can_fail)
    }

    fn op_can_fail(&self) -> bool {
        use Function::{Contains, EndsWith, InferNumber, InferTimestamp, StartsWith};
        match self.op {
            Op::Cast(mode) => mode != CastMode::Try && self.ty != Type::Varchar,
            Op::Call(Contains | EndsWith | InferNumber | InferTimestamp | StartsWith) => false,
            Op::Call(_) | Op::User(_) | Op::Arithmetic(_) => true,
            _ => false,
        }
    }

    /// Whether evaluating it might reject the row outright.
    pub fn can_reject(&self) -> bool {
        let is_lenient = self.op == Op::Cast(CastMode::ByUse);
        (!is_lenient && self.op_can_fail()) || self.args.iter().any(Self::can_reject)
    }

    /// Whether the value is the same for every row of a run.
    pub fn is_constant(&self) -> bool {
        !self
            .walk()
            .any(|expr| matches!(expr.op, Op::Column(_) | Op::User(_)))
    }
}
