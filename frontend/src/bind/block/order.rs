//! `ORDER BY`.

use super::Block;
use super::items::ordinal;
use crate::ast::{self, ExprKind, OrderBy, Spanned};
use crate::bind::names::choose;
use crate::bind::relation::Column;
use crate::bind::sort::OrderKey;
use crate::diagnostic::Result;

impl Block<'_, '_> {
    pub fn order_by(
        &mut self,
        order_by: Option<&Spanned<OrderBy>>,
        outputs: &[Column],
    ) -> Result<Vec<OrderKey>> {
        self.enter_result_clause();
        match order_by.map(|order_by| &order_by.node) {
            None => Ok(Vec::new()),
            Some(&OrderBy::All { descending }) => {
                let key = |column: &Column| OrderKey {
                    value: column.value.clone(),
                    descending,
                    nulls_first: false,
                    is_time: false,
                };
                Ok(outputs.iter().map(key).collect())
            }
            Some(OrderBy::Keys(keys)) => keys
                .iter()
                .map(|key| self.order_key(key, outputs))
                .collect(),
        }
    }

    /// A bare name is an output's before it is an input's.
    fn order_key(&mut self, key: &ast::SortKey, outputs: &[Column]) -> Result<OrderKey> {
        if let Some(within) = &key.within {
            self.binder.duration(within)?;
        }
        let output = match &key.expr.kind {
            ExprKind::Name(name) => choose(
                &name.text,
                name.span,
                outputs.iter().map(|column| column.name.as_str()).zip(0..),
            )?,
            _ => ordinal(&key.expr, outputs.len())?,
        };
        let value = match output {
            Some(index) => self.binder.copy(&outputs[index].value)?,
            None => self.expr(&key.expr)?,
        };
        Ok(OrderKey::new(value, key))
    }
}
