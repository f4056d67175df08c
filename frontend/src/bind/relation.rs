//! Rows under construction: the nodes that make them, and what a query can name in them.

use weir_ir::{ColumnId, Expr, MAX_NESTING, Node, Operation};

use super::change::Changing;
use super::clock::Clock;
use super::scan::ScanId;
use super::value::Typed;
use super::window::InputWindow;
use crate::diagnostic::{Result, Span};
use crate::syntax::too_deep;

/// The tallest plan: the passes recurse over it.
const MAX_HEIGHT: usize = 2 * MAX_NESTING;

/// Passed in a box, which keeps the frames of nested subqueries small.
pub struct Relation {
    pub node: Node,
    height: usize,
    /// After a join, only the columns that `USING` has merged.
    pub table: Table,
    /// The tables of a join, until a `SELECT` has chosen from them.
    pub joined: Vec<Table>,
    pub clock: Option<Clock>,
    /// Present if later input can take back rows.
    pub changing: Option<Changing>,
    /// The rows are reference data, which is all there before a stream starts.
    pub is_lookup: bool,
    /// The window that `FROM` has put the rows in.
    pub window: Option<InputWindow>,
    /// Present if the rows are those of a windowed `GROUP BY`.
    pub bounds: Option<Bounds>,
    /// The terms of a subquery's `WHERE` that read the enclosing query. They are not applied yet.
    pub correlation: Vec<Correlated>,
    /// Present if such a subquery aggregates with no `GROUP BY`, and so has a row even where nothing
    /// matches. This is its `HAVING`, which like its columns is computed after the join.
    pub total: Option<Expr>,
}

/// The window of each row, and what tells that window's groups apart.
pub struct Bounds {
    pub start: Expr,
    pub end: Expr,
    pub keys: Vec<ColumnId>,
}

pub struct Correlated {
    pub term: Expr,
    /// If it equates a value of the subquery with one of the enclosing query: which is the first.
    pub own_side: Option<usize>,
}

/// The names that a relation offers.
#[derive(Clone, Default)]
pub struct Table {
    /// What qualifies the columns: an alias, or the source's name.
    pub name: Option<String>,
    pub columns: Vec<Column>,
    /// Columns that `*` leaves out, and that any other of the same name hides.
    pub hidden: Vec<Column>,
    /// The scan whose fields are columns too.
    pub fields: Option<Fields>,
    /// Where a `*` has listed the sides of a join: the scans after the first.
    pub more_fields: Vec<Fields>,
    /// The columns that `USING` has merged, which are now found here only with the table's name.
    pub merged: Vec<String>,
    /// The table's own `ROWTIME`, once it is a side of a join.
    pub time: Option<ColumnId>,
}

impl Table {
    pub fn all_fields(&self) -> impl Iterator<Item = &Fields> {
        self.fields.iter().chain(&self.more_fields)
    }
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub value: Typed,
}

impl Column {
    pub fn new(name: impl Into<String>, value: Typed) -> Self {
        Self {
            name: name.into(),
            value,
        }
    }
}

/// Access to a scan's fields. Columns pass through a plan unlisted, so a field can be added to the
/// scan from any height, as long as no aggregate or union lies between.
#[derive(Clone)]
pub struct Fields {
    pub scan: ScanId,
    /// A `*` has listed the sampled fields among the table's columns, so only late ones are left.
    pub listed: bool,
    /// Top-level names that `EXCLUDE` took away.
    pub excluded: Vec<String>,
}

impl Relation {
    pub fn new(leaf: Operation) -> Box<Self> {
        Box::new(Self {
            is_lookup: leaf == Operation::Single,
            node: Node::leaf(leaf),
            height: 0,
            table: Table::default(),
            joined: Vec::new(),
            clock: None,
            changing: None,
            window: None,
            bounds: None,
            correlation: Vec::new(),
            total: None,
        })
    }

    pub fn push(&mut self, operation: Operation) {
        self.combine(operation, []);
    }

    /// Adds a node whose first input is this relation.
    pub fn combine<'r>(
        &mut self,
        operation: Operation,
        others: impl IntoIterator<Item = &'r mut Self>,
    ) {
        self.node = self.node.take().then(operation);
        for other in others {
            self.height = self.height.max(other.height);
            self.node.inputs.push(other.node.take());
        }
        self.height += 1;
    }

    pub fn define(&mut self, columns: Vec<(ColumnId, Expr)>) {
        if !columns.is_empty() {
            self.push(Operation::Map(columns));
        }
    }

    pub fn filter(&mut self, terms: Vec<Expr>) {
        if !terms.is_empty() {
            self.push(Operation::Filter(Expr::all(terms)));
        }
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> + Clone {
        std::iter::once(&self.table).chain(&self.joined)
    }

    pub fn check_height(&self, span: Span) -> Result<()> {
        if self.height > MAX_HEIGHT {
            Err(too_deep(span))
        } else {
            Ok(())
        }
    }
}
