//! Rows under construction: the nodes that make them, and what a query can name in them.

use weir_ir::{ColumnId, Expr, MAX_NESTING, Node, Operation};

use super::scan::ScanId;
use super::value::Typed;
use crate::diagnostic::{Diagnostic, Result, Span};
use crate::syntax::too_deep;

/// The tallest plan: the passes recurse over it.
const MAX_HEIGHT: usize = 2 * MAX_NESTING;

/// Passed in a box, which keeps the frames of nested subqueries small.
pub struct Relation {
    pub node: Node,
    height: usize,
    pub table: Table,
    pub clock: Option<Clock>,
    /// The clause that makes later input take back rows already given, if one does.
    pub changes: Option<Span>,
    /// The query asks for changes, not for the final table.
    pub wants_changes: bool,
}

/// The names that a relation offers.
#[derive(Default)]
pub struct Table {
    /// What qualifies the columns: an alias, or the source's name.
    pub name: Option<String>,
    pub columns: Vec<Column>,
    /// The scan whose fields are columns too.
    pub fields: Option<Fields>,
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub value: Typed,
}

/// Access to a scan's fields. Columns pass through a plan unlisted, so a field can be added to the
/// scan from any height, as long as no aggregate lies between.
#[derive(Clone)]
pub struct Fields {
    pub scan: ScanId,
    /// A `*` has listed the sampled fields among the table's columns, so only late ones are left.
    pub listed: bool,
    /// Top-level names that `EXCLUDE` took away.
    pub excluded: Vec<String>,
}

/// A relation's event time.
#[derive(Clone)]
pub struct Clock {
    pub column: ColumnId,
    /// The column from which the time was taken, if it was one: `ts` for most sources.
    pub origin: Option<ColumnId>,
    /// The query has read the time, so its rows are to come out in that order.
    pub read: bool,
    /// The rows are in the order in which they are to come out.
    pub ordered: bool,
}

impl Relation {
    pub fn new(leaf: Operation) -> Box<Self> {
        Box::new(Self {
            node: Node::leaf(leaf),
            height: 0,
            table: Table::default(),
            clock: None,
            changes: None,
            wants_changes: false,
        })
    }

    pub fn push(&mut self, operation: Operation) {
        self.node = self.node.take().then(operation);
        self.height += 1;
    }

    pub fn define(&mut self, columns: Vec<(ColumnId, Expr)>) {
        if !columns.is_empty() {
            self.push(Operation::Map(columns));
        }
    }

    /// The column of event time, for an expression at `span` that needs it.
    pub fn time(&self, span: Span) -> Result<ColumnId> {
        self.clock
            .as_ref()
            .map(|clock| clock.column)
            .ok_or_else(|| {
                Diagnostic::new("these rows have no event time", span).with_help(
                    "name one with --time, WITH (time = '...'), or `... AS ROWTIME` in a subquery",
                )
            })
    }

    pub fn check_height(&self, span: Span) -> Result<()> {
        if self.height > MAX_HEIGHT {
            Err(too_deep(span))
        } else {
            Ok(())
        }
    }

    /// Puts the rows in order of time, if the query has used time and nothing has ordered them.
    pub fn order_by_time(&mut self) {
        if let Some(clock) = self
            .clock
            .as_mut()
            .filter(|clock| clock.read && !clock.ordered)
        {
            clock.ordered = true;
            let time = clock.column;
            self.push(Operation::Reorder { time });
        }
    }
}
