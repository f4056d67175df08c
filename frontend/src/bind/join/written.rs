//! The joins of a `FROM`, as they are written: their names, their conditions and their windows.

use weir_ir::{Bound, Comparison, Expr, JoinKind, Retention};

use super::Pairing;
use super::lifetime::Life;
use crate::ast::{self, ExprKind, FrameUnits, Ident, JoinConstraint, RelationKind, Select};
use crate::bind::Binder;
use crate::bind::block::{Block, Written};
use crate::bind::change::Side;
use crate::bind::names::same_ignoring_case;
use crate::bind::relation::{Column, Relation, Table};
use crate::bind::value::Typed;
use crate::bind::window::Measure;
use crate::diagnostic::{Diagnostic, Result, Span};

impl Binder<'_> {
    /// `select` is the one whose `FROM` this is.
    pub(in crate::bind) fn joins(
        &mut self,
        from: &ast::From,
        select: Option<&Select>,
    ) -> Result<Box<Relation>> {
        let mut left = self.side(Side::Left, |binder| binder.relation(&from.first))?;
        self.assign_windows(&mut left)?;
        let mut life = self.life(&mut left, &from.first, select)?;
        self.open_scope(&mut left);
        for join in &from.joins {
            match &join.relation.kind {
                RelationKind::Function { call, ordinality } if call.name.is("unnest") => {
                    self.join_elements(&mut left, join, call, *ordinality)?
                }
                _ => {
                    let mut right =
                        self.side(Side::Right, |binder| binder.relation(&join.relation))?;
                    self.written_join(&mut left, &mut right, life.take(), join, select)?;
                }
            }
            left.check_height(join.kind.span)?;
        }
        Ok(left)
    }

    /// Makes the relation's table one of several, whose columns stay NULL if a join pads them.
    fn open_scope(&mut self, relation: &mut Relation) {
        self.compute_columns(relation);
        if relation.joined.is_empty() {
            let table = std::mem::take(&mut relation.table);
            relation.joined.push(Table {
                time: relation.time_if_any(),
                ..table
            });
        }
    }

    fn written_join(
        &mut self,
        left: &mut Relation,
        right: &mut Relation,
        life: Option<Life>,
        join: &ast::Join,
        select: Option<&Select>,
    ) -> Result<()> {
        let (kind, span) = (kind_of(join.kind.node), join.kind.span);
        self.assign_windows(right)?;
        let other = self.life(right, &join.relation, select)?;
        self.open_scope(left);
        self.open_scope(right);
        if let Some(time) = &join.relation.as_of {
            let value = Block::new(self, left).scalar(time, "AS OF")?;
            self.make_event_time(left, &value.expr, time.span)?;
        }
        let shared = self.shared_columns(left, right, join)?;
        let (listed, tables) = (left.table.columns.len(), left.joined.len());
        left.table.columns.append(&mut right.table.columns);
        left.joined.append(&mut right.joined);
        let mut pairing = Pairing::new(kind, self.join_terms(left, join, &shared)?, span);
        pairing.lives = match (&join.within, life.or(other)) {
            (Some(within), _) => Some(
                [Life {
                    before: 0,
                    after: self.duration(within)?,
                }; 2],
            ),
            (None, Some(_)) => Some([life, other].map(Option::unwrap_or_default)),
            (None, None) => None,
        };
        if let Some(filter) = select
            .and_then(|select| select.filter.as_ref())
            .filter(|filter| kind == JoinKind::Inner && filter.hold.is_none())
        {
            pairing.implied = Block::new(self, left).known_comparisons(&filter.expr);
        }
        self.join(left, right, pairing)?;
        if !kind.has_right_columns() {
            left.table.columns.truncate(listed);
            left.joined.truncate(tables);
            return Ok(());
        }
        self.merge_columns(left, kind, shared)
    }

    fn join_terms(
        &mut self,
        both: &mut Relation,
        join: &ast::Join,
        shared: &[Shared],
    ) -> Result<Vec<Expr>> {
        let mut terms = Vec::new();
        for Shared { name, left, right } in shared {
            terms.push(
                self.compare(Comparison::Equal, left.clone(), right.clone(), name.span)?
                    .expr,
            );
        }
        match (&join.constraint, join.kind.node) {
            (JoinConstraint::On(condition), _) => terms.extend(
                Block::new(self, both)
                    .join_condition(condition)?
                    .into_conjuncts(),
            ),
            (JoinConstraint::None, ast::JoinKind::Cross | ast::JoinKind::Comma) => {}
            (JoinConstraint::None, _) => {
                return Err(
                    Diagnostic::new("this join has no condition", join.kind.span).with_help(
                        "add ON or USING; to pair every row with every other, write CROSS JOIN",
                    ),
                );
            }
            _ => {}
        }
        Ok(terms)
    }

    /// The columns of `USING`, or of a natural join.
    fn shared_columns(
        &mut self,
        left: &mut Relation,
        right: &mut Relation,
        join: &ast::Join,
    ) -> Result<Vec<Shared>> {
        let span = join.kind.span;
        let names = match &join.constraint {
            JoinConstraint::Using(names) => names.clone(),
            JoinConstraint::Natural => {
                let (own, others) = (
                    self.all_columns(left, span)?,
                    self.all_columns(right, span)?,
                );
                let common = own.into_iter().filter(|own| {
                    others
                        .iter()
                        .any(|other| same_ignoring_case(&own.name, &other.name))
                });
                let names: Vec<_> = common
                    .map(|column| Ident {
                        text: column.name,
                        quoted: true,
                        span,
                    })
                    .collect();
                if names.is_empty() {
                    return Err(
                        Diagnostic::new("the two sides have no column in common", span)
                            .with_help("write JOIN ... ON"),
                    );
                }
                names
            }
            _ => Vec::new(),
        };
        let shared = |name: Ident| {
            let column = ast::Expr {
                span: name.span,
                kind: ExprKind::Name(name.clone()),
            };
            let left = Block::new(self, left).scalar(&column, "USING")?;
            Ok(Shared {
                name,
                left,
                right: Block::new(self, right).scalar(&column, "USING")?,
            })
        };
        names.into_iter().map(shared).collect()
    }

    /// Makes one column of each shared pair. They come first.
    fn merge_columns(
        &mut self,
        both: &mut Relation,
        kind: JoinKind,
        shared: Vec<Shared>,
    ) -> Result<()> {
        for Shared { name, left, right } in shared.into_iter().rev() {
            let value = match kind {
                JoinKind::Right => right,
                JoinKind::Full => self.coalesce(vec![left, right], name.span)?,
                _ => left,
            };
            both.table
                .columns
                .retain(|column| !same_ignoring_case(&column.name, &name.text));
            for table in &mut both.joined {
                table.merged.push(name.text.clone());
            }
            both.table
                .columns
                .insert(0, Column::new(self.own_spelling(&name, &value), value));
        }
        Ok(())
    }

    /// `OVER (..)` on a side. A number of rows makes it a table of its latest ones.
    fn life(
        &mut self,
        relation: &mut Relation,
        written: &ast::Relation,
        select: Option<&Select>,
    ) -> Result<Option<Life>> {
        let Some(over) = &written.over else {
            return Ok(None);
        };
        let window = Written::of(&over.node, select.map_or(&[], |select| &select.windows))?;
        if let Some(key) = window.order_by.first() {
            let time = Block::new(self, relation).scalar(&key.expr, "the window of a join")?;
            self.make_event_time(relation, &time.expr, time.span)?;
        }
        let Some(extent) = window.frame.map(|frame| self.extent(frame)).transpose()? else {
            return Ok(Some(Life::default()));
        };
        let reach = |bound, sign: i64| match bound {
            Bound::Unbounded => i64::MAX,
            Bound::Offset(offset) => sign * offset,
        };
        let (after, before) = (reach(extent.start, -1), reach(extent.end, 1));
        match (extent.units, extent.measure) {
            (FrameUnits::Range, None | Some(Measure::Time)) if before >= 0 && after >= 0 => {
                Ok(Some(Life { before, after }))
            }
            (FrameUnits::Rows, _) if before == 0 => {
                let partition =
                    Block::new(self, relation).keys(window.partition_by, "PARTITION BY")?;
                self.retain(
                    relation,
                    partition,
                    Retention {
                        rows: Some(after as u64 + 1),
                        duration: None,
                        gap: None,
                    },
                );
                Ok(None)
            }
            _ => Err(bad_window(over.span)),
        }
    }
}

/// A column that both sides have, and must agree on.
struct Shared {
    name: Ident,
    left: Typed,
    right: Typed,
}

fn kind_of(written: ast::JoinKind) -> JoinKind {
    match written {
        ast::JoinKind::Inner | ast::JoinKind::Cross | ast::JoinKind::Comma => JoinKind::Inner,
        ast::JoinKind::Left => JoinKind::Left,
        ast::JoinKind::Right => JoinKind::Right,
        ast::JoinKind::Full => JoinKind::Full,
        ast::JoinKind::Semi => JoinKind::Semi,
        ast::JoinKind::Anti => JoinKind::Anti,
    }
}

fn bad_window(span: Span) -> Diagnostic {
    Diagnostic::new(
        "the window of a join is a length of time around its row, or the latest rows",
        span,
    )
    .with_help("write OVER (RANGE INTERVAL '1' MINUTE PRECEDING), or compare the two times in ON")
}
