//! The statement that a host runs: a query, an alert's query, an `INSERT` or a `DELETE`.

use weir_ir::{Change, ColumnId, Expr, Node, Operation, OutputColumn, Plan, Ranking};

use super::table::NUMBER;
use super::{Key, Purpose};
use crate::ast::{self, Definition, Described, Emit, Ident, QueryBody, Spanned, Statement};
use crate::bind::change::Demand;
use crate::bind::relation::Relation;
use crate::bind::sort::OrderKey;
use crate::bind::{Binder, Bound};
use crate::diagnostic::{Diagnostic, Result, Span};

/// What is to be made of the plan.
type Wrapper = fn(Plan) -> Bound;

impl<'a> Binder<'a> {
    pub(super) fn last_request(&mut self, statements: &'a [Spanned<Statement>]) -> Result<Wrapper> {
        let (last, before) = (statements.split_last())
            .ok_or_else(|| Diagnostic::new("there is no query to run", Span::default()))?;
        self.declare_host_functions();
        before
            .iter()
            .try_for_each(|statement| self.define(statement))?;
        let wrapper = self.request(last)?;
        self.complete_scans();
        let is_clocked = self.asks_for_changes();
        let shape = &mut self.attempt().shape;
        shape.is_clocked = is_clocked || shape.feeds.iter().any(|feed| !feed.is_signed);
        Ok(wrapper)
    }

    fn request(&mut self, statement: &Spanned<Statement>) -> Result<Wrapper> {
        let refusal =
            || Diagnostic::new("this is not a query, an INSERT or a DELETE", statement.span);
        match &statement.node {
            Statement::Query(query) | Statement::Live(query) => self.answer(query, None)?,
            Statement::Insert(insert) => self.answer(&insert.query, Some(insert))?,
            Statement::Delete { table, filter } => self.doomed(table, filter.clone())?,
            Statement::Create(create) => match &create.definition {
                Definition::Alert { query, .. } => self.answer(query, None)?,
                Definition::Pump(insert) => self.answer(&insert.query, Some(insert))?,
                _ => return Err(refusal()),
            },
            Statement::Explain(inner) => return self.request(inner).map(|_| Bound::Explain as _),
            Statement::Describe(described) => {
                match described {
                    Described::Query(query) => self.answer(query, None)?,
                    Described::Source(source) => self.answer(&all_of(source.clone()), None)?,
                }
                return Ok(Bound::DescribeQuery);
            }
            _ => return Err(refusal()),
        }
        Ok(Bound::Query)
    }

    /// Gives the numbers of the rows that a `DELETE` removes.
    fn doomed(&mut self, table: &Ident, filter: Option<ast::Expr>) -> Result<()> {
        let span = table.span;
        self.attempt().shape.target = Some(self.find_table(&table.text, span)?);
        let mut query = all_of(ast::Relation {
            kind: ast::RelationKind::Name(table.clone()),
            alias: None,
            over: None,
            as_of: None,
            span,
        });
        if let QueryBody::Select(select) = &mut query.body {
            let (text, quoted) = (NUMBER.to_owned(), true);
            let kind = ast::ExprKind::Name(Ident { text, quoted, span });
            let (expr, alias) = (ast::Expr { kind, span }, None);
            select.items = vec![ast::SelectItem::Expr { expr, alias }];
            select.filter = filter.map(|expr| ast::Condition { expr, hold: None });
        }
        self.answer(&query, None)
    }

    fn answer(&mut self, query: &ast::Query, insert: Option<&ast::Insert>) -> Result<()> {
        let is_live = self.attempt().hosting.purpose != Purpose::Snapshot;
        self.demand = Demand {
            changes: is_live,
            ..Demand::default()
        };
        let (mut relation, mut order) = match is_live {
            true => self.nested(query.span, |binder| binder.watched(query))?,
            false => (self.query(query)?, Vec::new()),
        };
        if !is_live {
            self.settle(&mut relation);
        }
        if let Some(insert) = insert {
            self.aim(&mut relation, insert)?;
        }
        for key in &mut order {
            if let Some(column) = definition_of(&relation.node, &key.value.expr) {
                key.value.expr = self.plan.read(column);
            }
        }
        let order = self.sort_keys(&mut relation, &order);
        let changing = relation.changing.clone();
        let mut output = self.output(relation);
        let shape = &mut self.attempt().shape;
        shape.width = output.columns.len();
        let mut place_of = |column| place_among(&mut output.columns, column);
        shape.key = match changing {
            Some(it) if it.arrival.is_some() && it.identity == it.arrival.as_slice() => {
                Key::Number(place_of(it.identity[0]))
            }
            Some(it) => Key::Columns(it.identity.into_iter().map(&mut place_of).collect()),
            None => match window_keys(&output.node).filter(|_| is_live) {
                Some(keys) => Key::Columns(keys.into_iter().map(&mut place_of).collect()),
                None => Key::None,
            },
        };
        shape.order.extend(order.iter().map(|key| Ranking {
            column: place_of(key.column),
            descending: key.descending,
            nulls_first: key.nulls_first,
        }));
        self.plan.outputs.push(output);
        Ok(())
    }

    /// A live query, less the clauses that its host applies: an order with no limit, and a limit
    /// with no order.
    fn watched(&mut self, query: &ast::Query) -> Result<(Box<Relation>, Vec<OrderKey>)> {
        if matches!(&query.body, QueryBody::Select(select) if select.stream) {
            self.ask_for_streams(query.span)?;
        }
        let tail = &query.tail;
        if let Some(emit) = &tail.emit {
            let Emit::Changes { every } = &emit.node else {
                return Err(Diagnostic::new("a live result is never final", emit.span)
                    .with_help("leave this out, or ask for a snapshot"));
            };
            let period = every.as_ref().map(|every| self.duration(every));
            self.attempt().shape.period = period.transpose()?;
        }
        self.definitions.define_views(&query.with);
        self.set_demand(query);
        let mut relation = self.input_of(query)?;
        let order = self.body(query, &mut relation, Vec::new())?;
        match (&tail.limit, &tail.offset) {
            (None, None) => {}
            (Some(count), None) if order.is_empty() => {
                self.attempt().shape.guard = Some(self.row_count(count)?);
            }
            _ => self.sort_and_limit(&mut relation, &order, tail)?,
        }
        relation.check_height(query.span)?;
        Ok((relation, order))
    }

    /// Gives the rows of an `INSERT` the columns of its table, unless that is still to get some.
    fn aim(&mut self, relation: &mut Relation, insert: &ast::Insert) -> Result<()> {
        let index = self.find_table(&insert.target.text, insert.target.span)?;
        let columns = &self.attempt().hosting.tables[index].columns;
        self.conform(relation, insert, columns)?;
        let is_listed = |name: &str| insert.columns.iter().any(|listed| listed.is(name));
        let is_given = columns
            .iter()
            .map(|it| insert.columns.is_empty() || is_listed(&it.0));
        let shape = &mut self.attempt().shape;
        (shape.target, shape.is_given) = (Some(index), is_given.collect());
        Ok(())
    }
}

/// `SELECT * FROM source`.
fn all_of(source: ast::Relation) -> ast::Query {
    let span = source.span;
    let select = ast::Select {
        items: vec![ast::SelectItem::Wildcard(ast::Wildcard {
            base: None,
            exclude: Vec::new(),
            replace: Vec::new(),
            span,
        })],
        from: Some(ast::From {
            first: source,
            joins: Vec::new(),
        }),
        ..ast::Select::default()
    };
    ast::Query {
        with: Vec::new(),
        body: QueryBody::Select(select.into()),
        tail: Box::default(),
        span,
    }
}

/// Where `column` is among a result's, which gain it if they lack it.
fn place_among(columns: &mut Vec<OutputColumn>, column: ColumnId) -> usize {
    (columns.iter().position(|known| known.column == column)).unwrap_or_else(|| {
        columns.push(OutputColumn {
            name: format!(" {}", columns.len()),
            column,
            spread: false,
        });
        columns.len() - 1
    })
}

/// The first column to be computed as `value` for the result, which is the one that is selected.
fn definition_of(node: &Node, value: &Expr) -> Option<ColumnId> {
    let below = || definition_of(&node.inputs[0], value);
    match &node.operation {
        Operation::Map(columns) => {
            below().or(columns.iter().find(|it| it.1 == *value).map(|it| it.0))
        }
        Operation::Change(Change::Top { .. }) => below(),
        _ => None,
    }
    .filter(|_| value.as_column().is_none())
}

/// What tells windows apart, if the rows are windows that a late row can correct.
fn window_keys(mut node: &Node) -> Option<Vec<ColumnId>> {
    loop {
        match &node.operation {
            Operation::Map(_) | Operation::Filter(_) => node = &node.inputs[0],
            Operation::Aggregate {
                keys,
                window: Some(window),
                ..
            } => return Some(keys.iter().map(|key| key.0).chain([window.end]).collect()),
            _ => return None,
        }
    }
}
