//! Functions whose code is the user's: what they take and give, and where a run finds them.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{ColumnId, Expr, Op, Type};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Udx {
    /// Unique in a plan, and small.
    pub id: usize,
    pub name: String,
    pub role: Role,
    pub parameters: Vec<Type>,
    /// One, except for a transform, which has one for each column that it gives.
    pub results: Vec<Type>,
    /// It is not called if an argument is NULL.
    pub strict: bool,
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    Scalar,
    /// A process is called as a scalar, on a JSON array of the arguments of all a group's rows.
    Aggregate,
    Transform,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Body {
    Library {
        path: String,
        symbol: String,
    },
    /// A shell command, and how long it may take over an answer.
    Process {
        command: String,
        timeout: Duration,
    },
    /// The host has registered it under its name.
    Host,
}

impl Udx {
    /// Whether it has the plain C signature, so that a kernel calls it directly.
    pub fn is_plain(&self) -> bool {
        let is_plain = |ty: &Type| matches!(ty, Type::Boolean | Type::BigInt | Type::Double);
        self.role == Role::Scalar
            && matches!(self.body, Body::Library { .. })
            && self.parameters.iter().chain(&self.results).all(is_plain)
    }

    pub fn is_process(&self) -> bool {
        matches!(self.body, Body::Process { .. })
    }
}

/// Calls a function on batches of rows, and adds its results to them.
///
/// A scalar gives each row once. A transform gives it once for each row that it answers with, and
/// what it gives at the end of its input is added to the last row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Apply {
    pub function: Arc<Udx>,
    pub arguments: Vec<ColumnId>,
    /// A scalar is called only where this is true, and is NULL elsewhere.
    pub guard: Option<ColumnId>,
    pub results: Vec<ColumnId>,
}

impl Expr {
    /// The user's functions that it calls.
    pub fn user_functions(&self) -> impl Iterator<Item = &Arc<Udx>> {
        self.walk().filter_map(|expr| match &expr.op {
            Op::User(function) => Some(function),
            _ => None,
        })
    }

    /// Whether it runs the user's code, which need not give the same result twice.
    pub fn calls_user(&self) -> bool {
        self.user_functions().next().is_some()
    }
}
