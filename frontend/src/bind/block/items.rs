//! The select list: expands `*`, names the outputs, and lets other clauses refer to them.

use super::{Block, Place};
use crate::ast::{self, ExprKind, Ident, SelectItem, Wildcard};
use crate::bind::Binder;
use crate::bind::names::{choose, same_ignoring_case, suggestion};
use crate::bind::relation::{Column, Fields, Table};
use crate::bind::value::Typed;
use crate::diagnostic::{Diagnostic, Result, Span};

pub enum Item<'b> {
    /// Bound anew wherever it is referred to, since each clause allows different things.
    Written {
        expr: &'b ast::Expr,
        alias: Option<&'b Ident>,
    },
    /// A column that `*` stood for.
    Listed(Box<Column>),
}

impl<'b> Item<'b> {
    pub fn written(&self) -> Option<&'b ast::Expr> {
        match self {
            Self::Written { expr, .. } => Some(expr),
            Self::Listed(_) => None,
        }
    }
}

impl<'b> Block<'b, '_> {
    /// Notes the items. If one is `*`, gives access to the keys that the sample lacked.
    pub fn expand_items(&mut self, items: &'b [SelectItem]) -> Result<Vec<Fields>> {
        let mut late_fields = Vec::<Fields>::new();
        for item in items {
            match item {
                SelectItem::Expr { expr, alias } => self.items.push(Item::Written {
                    expr,
                    alias: alias.as_ref(),
                }),
                SelectItem::Wildcard(wildcard) => {
                    for fields in self.expand_wildcard(wildcard)? {
                        late_fields.retain(|known| known.scan != fields.scan);
                        late_fields.push(fields);
                    }
                }
            }
        }
        Ok(late_fields)
    }

    fn expand_wildcard(&mut self, wildcard: &'b Wildcard) -> Result<Vec<Fields>> {
        let span = wildcard.span;
        let table = match wildcard.base.as_ref().map(|base| &base.kind) {
            Some(ExprKind::Name(name)) => self.table_named(name)?,
            _ => None,
        };
        let (mut columns, mut fields) = match (table, &wildcard.base) {
            (Some(index @ 1..), _) => {
                let table = &mut self.input.joined[index - 1];
                self.binder.list_fields(table, span)?;
                (table.columns.clone(), table.all_fields().cloned().collect())
            }
            (None, Some(base)) => (self.keys_of(base)?, Vec::new()),
            _ => {
                let columns = self.binder.all_columns(self.input, span)?;
                let tables = self.input.tables();
                let mut fields = Vec::from_iter(tables.flat_map(Table::all_fields).cloned());
                // A late key must not take the name of another table's column.
                for fields in fields.iter_mut().filter(|_| !self.input.joined.is_empty()) {
                    fields
                        .excluded
                        .extend(columns.iter().map(|column| column.name.clone()));
                }
                (columns, fields)
            }
        };
        if columns.is_empty() && fields.is_empty() {
            return Err(Diagnostic::new(
                "there are no columns for `*` to stand for",
                span,
            ));
        }
        self.binder.spend(columns.len() / 16, span)?;
        for name in &wildcard.exclude {
            match position(name, &columns) {
                Ok(index) => drop(columns.remove(index)),
                Err(_) if self.exclude_late_field(&mut fields, name) => {}
                Err(error) => return Err(error),
            }
        }
        let first = self.items.len();
        let replaced = wildcard
            .replace
            .iter()
            .map(|(expr, name)| Ok((position(name, &columns)?, expr, name)));
        let replaced: Vec<_> = replaced.collect::<Result<_>>()?;
        for mut column in columns {
            column.value.span = span;
            self.items.push(Item::Listed(column.into()));
        }
        for (index, expr, name) in replaced {
            self.items[first + index] = Item::Written {
                expr,
                alias: Some(name),
            };
        }
        if self.items.is_empty() && !wildcard.exclude.is_empty() {
            return Err(Diagnostic::new("EXCLUDE leaves no columns", span));
        }
        Ok(fields)
    }

    /// Returns whether any of the scans has it.
    fn exclude_late_field(&mut self, scans: &mut [Fields], name: &Ident) -> bool {
        let mut is_found = false;
        for fields in scans {
            let key = self.binder.late_key(fields.scan, name);
            is_found |= key.is_some();
            fields.excluded.extend(key);
        }
        is_found
    }

    /// `object.*`: the sampled keys of an inferred object.
    fn keys_of(&mut self, base: &ast::Expr) -> Result<Vec<Column>> {
        let object = self.scalar(base, "`.*`")?;
        Ok(self.binder.list_members(&object))
    }

    pub fn columns(&mut self) -> Result<Vec<Column>> {
        self.place = Place::default();
        let count = self.items.len();
        let column = |index| {
            let value = self.item(index)?;
            Ok(Column {
                name: self.name_of(index, &value),
                value,
            })
        };
        (0..count).map(column).collect()
    }

    /// Binds an item. It sees only the aliases before it, so none can refer to itself.
    pub(super) fn item(&mut self, index: usize) -> Result<Typed> {
        let expr = match &self.items[index] {
            Item::Listed(column) => return self.binder.copy(&column.value),
            Item::Written { expr, .. } => *expr,
        };
        let outer = self.place;
        self.place = Place {
            aliases: index,
            prefers_aliases: false,
            ..outer
        };
        let value = self.expr(expr);
        self.place = outer;
        value
    }

    /// The visible item that has `name` as its alias.
    pub(super) fn alias(&self, name: &Ident) -> Result<Option<usize>> {
        let aliases = self.items[..self.place.aliases]
            .iter()
            .enumerate()
            .filter_map(|(index, item)| match item {
                Item::Written {
                    alias: Some(alias), ..
                } => Some((alias.text.as_str(), index)),
                _ => None,
            });
        choose(&name.text, name.span, aliases)
    }

    fn name_of(&self, index: usize, value: &Typed) -> String {
        match &self.items[index] {
            Item::Listed(column) => column.name.clone(),
            Item::Written {
                alias: Some(alias), ..
            } => alias.text.clone(),
            Item::Written { expr, .. } => match &expr.kind {
                ExprKind::Name(name) | ExprKind::Field(_, name) => {
                    self.binder.own_spelling(name, value)
                }
                _ => self.text_of(expr.span),
            },
        }
    }

    /// What was written at `span`, with its white space folded.
    pub(super) fn text_of(&self, span: Span) -> String {
        let text = self.binder.sql.get(span.range()).unwrap_or_default();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

impl Binder<'_> {
    /// `written` in the case that its column has.
    pub(in crate::bind) fn own_spelling(&self, written: &Ident, value: &Typed) -> String {
        let column = value
            .expr
            .as_column()
            .map(|column| self.plan.columns[column.index()].name.as_str());
        let spellings = column
            .into_iter()
            .flat_map(|name| name.rsplit('.').take(1).chain([name]));
        let own = spellings
            .into_iter()
            .find(|name| same_ignoring_case(name, &written.text));
        own.unwrap_or(&written.text).to_owned()
    }
}

/// The index of the item that `expr` refers to, if it is a number: `GROUP BY 1`.
pub fn ordinal(expr: &ast::Expr, items: usize) -> Result<Option<usize>> {
    let ExprKind::Number(digits) = &expr.kind else {
        return Ok(None);
    };
    match digits.parse() {
        Ok(position) if (1..=items).contains(&position) => Ok(Some(position - 1)),
        _ => Err(
            Diagnostic::new(format!("there is no column {digits}"), expr.span).with_help(format!(
                "a number here is a place in the select list, from 1 to {items}"
            )),
        ),
    }
}

fn position(name: &Ident, columns: &[Column]) -> Result<usize> {
    let names = || columns.iter().map(|column| column.name.as_str());
    choose(&name.text, name.span, names().zip(0..))?.ok_or_else(|| {
        let known: Vec<_> = names().map(str::to_owned).collect();
        Diagnostic::new(format!("unknown column `{}`", name.text), name.span)
            .with_help(suggestion(&name.text, &known))
    })
}
