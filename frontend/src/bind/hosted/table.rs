//! One use of a host's table: as rows that come and go, or as a stream of the rows that came.

use weir_ir::{Change, ColumnId, Expr, Op, Operation, Source, Type};

use super::{Feed, Purpose, Table};
use crate::bind::change::{Changing, Side};
use crate::bind::clock::{Clock, Order};
use crate::bind::relation::{Column, Relation};
use crate::bind::source::Declaration;
use crate::bind::value::Typed;
use crate::bind::{Binder, names};
use crate::diagnostic::{Diagnostic, Result, Span};

/// The hidden column of a row's number.
pub const NUMBER: &str = "_row";

/// What follows a pushed row's own columns. No declared name starts with a space.
const TRAILER: [(&str, Type); 4] = [
    (" number", Type::BigInt),
    (" since", Type::Timestamp),
    (" time", Type::Timestamp),
    (" step", Type::BigInt),
];

impl Binder<'_> {
    /// The place of the host's table that `name` stands for.
    pub(super) fn find_table(&mut self, name: &str, span: Span) -> Result<usize> {
        let tables = &self.attempt().hosting.tables;
        let known = || tables.iter().map(|table| table.name.as_str());
        if let Some(index) = names::choose(name, span, known().zip(0..))? {
            return Ok(index);
        }
        let defined = || self.definitions.visible().map(|it| it.name.text.as_str());
        Err(
            match defined().any(|defined| names::same_ignoring_case(defined, name)) {
                true => Diagnostic::new(format!("`{name}` has no rows of its own"), span),
                false => names::unknown("table", name, span, known().chain(defined())),
            },
        )
    }

    pub(in crate::bind) fn host_table(
        &mut self,
        declaration: &Declaration,
    ) -> Result<Box<Relation>> {
        let Declaration { source, span, .. } = declaration;
        if source.path.as_ref() == Some(&source.name) {
            return Err(
                Diagnostic::new("a server's queries cannot name files", *span)
                    .with_help("have its script declare a stream WITH (path = '...')"),
            );
        }
        let index = self.find_table(&source.name, *span)?;
        let table = &self.attempt().hosting.tables[index];
        let is_signed = self.takes_removals(table);
        let feeds = &mut self.attempt().shape.feeds;
        let source = format!("{} ({})", table.name, feeds.len() + 1);
        feeds.push(Feed {
            source: source.clone(),
            table: index,
            is_signed,
        });
        let (mut relation, columns) = self.pushed(table, source, is_signed, *span)?;
        let [number, since, time, step] = *columns.last_chunk().expect("there is a trailer");
        let hidden = Column::new(NUMBER, Typed::new(self.plan.read(number), *span));
        relation.table.hidden.push(hidden);
        self.own_clock(&mut relation, table.time.map(|at| columns[at]), since);
        if !is_signed {
            relation.is_lookup = !table.is_stream && !self.settings.is_followed;
            return Ok(relation);
        }
        let clock = self.plan.add_column("changed", Type::Timestamp);
        relation.push(Operation::Clock {
            column: clock,
            value: self.plan.read(time),
        });
        relation.push(Operation::Change(Change::Signed { time: clock, step }));
        relation.note_order(Order::ByTime);
        relation.changing = Some(Changing {
            identity: match table.key.as_slice() {
                [] => vec![number],
                key => key.iter().map(|&at| columns[at]).collect(),
            },
            arrival: Some(number),
            is_timed: true,
            is_versioned: true,
        });
        Ok(relation)
    }

    fn takes_removals(&mut self, table: &Table) -> bool {
        let demand = self.demand;
        let attempt = self.attempt();
        let is_reference = !table.is_stream && demand.side == Some(Side::Right);
        let is_table = !attempt.reads_streams || !table.key.is_empty() || is_reference;
        is_table && (attempt.hosting.purpose != Purpose::Snapshot || demand.is_watched)
    }

    /// A scan of what the host pushes, and all its columns.
    fn pushed(
        &mut self,
        table: &Table,
        name: String,
        is_signed: bool,
        span: Span,
    ) -> Result<(Box<Relation>, Vec<ColumnId>)> {
        let trailer = TRAILER.map(|(name, ty)| (name.to_owned(), ty));
        let lateness = table.lateness.clone().filter(|_| !is_signed);
        let mut declaration = Declaration::default();
        declaration.span = span;
        declaration.source = Source {
            name,
            declared: [&table.columns[..], &trailer].concat(),
            options: Vec::from_iter(lateness.map(|length| ("lateness".into(), length))),
            ..Source::default()
        };
        let (scan, leaf) = self.new_scan(&declaration)?;
        let columns: Vec<_> = (0..declaration.source.declared.len())
            .filter_map(|index| self.pushed_column(scan, index).as_column())
            .collect();
        let mut relation = Relation::new(leaf);
        relation.table.name = Some(table.name.clone());
        for ((name, _), &column) in table.columns.iter().zip(&columns) {
            let column = Column::new(name, Typed::new(self.plan.read(column), span));
            match name.as_str() {
                "_level" => relation.table.hidden.push(column),
                _ => relation.table.columns.push(column),
            }
        }
        Ok((relation, columns))
    }

    fn own_clock(&mut self, relation: &mut Relation, own: Option<ColumnId>, since: ColumnId) {
        let value = match own {
            Some(own) => Expr::new(Op::Coalesce, self.read_all(&[own, since]), Type::Timestamp),
            None => self.plan.read(since),
        };
        let column = self.plan.add_column("ROWTIME", Type::Timestamp);
        relation.push(Operation::Clock { column, value });
        relation.clock = Some(Clock {
            origin: own,
            read: false,
            order: Order::Any,
            ..Clock::in_order(column)
        });
    }
}
