//! What a topic's rows have besides their values: the fields of their messages, and tombstones.

use weir_ir::{CastMode, Expr, Field, Function, Literal, MessageField, Op, Type};

use super::ScanId;
use crate::ast::Ident;
use crate::bind::Binder;
use crate::bind::names::same_ignoring_case;
use crate::bind::relation::Relation;
use crate::bind::value::Typed;

/// The columns of the key, in a keyed table from which a tombstone deletes.
pub struct Tombstones(Vec<String>);

impl Binder<'_> {
    pub(super) fn is_of_topic(&self, scan: ScanId) -> bool {
        self.catalog.topic(self.source_of(scan)).is_some()
    }

    /// The hidden column called `name`, if the scan is a topic's.
    pub(super) fn find_message_field(&mut self, scan: ScanId, name: &Ident) -> Option<Typed> {
        let mut hidden = MessageField::HIDDEN.into_iter();
        let field = hidden.find(|it| name.is(it.name()) && self.is_of_topic(scan))?;
        Some(Typed::new(self.message_field(scan, field), name.span))
    }

    pub(super) fn message_field(&mut self, scan: ScanId, field: MessageField) -> Expr {
        self.field(scan, field.name(), Field::Message(field))
    }

    /// Makes a row of each tombstone, which deletes its key. Debezium has said so already.
    pub(in crate::bind) fn read_tombstones(&mut self, scan: ScanId, key: &[Ident]) {
        let is_wrapped = self.inputs.scans[scan.0].envelope.is_some();
        if key.is_empty() || is_wrapped || !self.is_of_topic(scan) {
            return;
        }
        let mut deletes = self.message_field(scan, MessageField::IsTombstone);
        let own = &mut self.inputs.scans[scan.0];
        if let Some(marked) = own.deletes.take() {
            deletes = Expr::new(Op::Or, [deletes, marked], Type::Boolean);
        }
        own.deletes = Some(deletes);
        own.tombstones = Some(Tombstones(key.iter().map(|it| it.text.clone()).collect()));
    }

    /// `value`, which is at `path`. A tombstone has only its message's key: a JSON object, or the
    /// text of the table's one key column.
    pub(super) fn or_tombstone_key(&mut self, scan: ScanId, path: &[String], value: Expr) -> Expr {
        let (Some(Tombstones(key)), [name]) = (&self.inputs.scans[scan.0].tombstones, path) else {
            return value;
        };
        if !key.iter().any(|column| same_ignoring_case(column, name)) {
            return value;
        }
        let (is_lone, text) = (key.len() == 1, self.message_field(scan, MessageField::Key));
        let object = text.clone().cast(Type::Json, CastMode::Try);
        let name = Expr::literal(Literal::Text(name.clone()));
        let mut part = Expr::new(Op::Call(Function::Member), [object, name], Type::Any);
        if is_lone {
            part = Expr::new(Op::Coalesce, [part, text], Type::Any);
        }
        self.if_tombstone(scan, part, value)
    }

    /// The event time of a source's rows, which for a tombstone is that of its message.
    pub(in crate::bind) fn or_tombstone_time(&mut self, relation: &Relation, time: Expr) -> Expr {
        let fields = relation.table.fields.as_ref().map(|fields| fields.scan);
        let Some(scan) = fields.filter(|scan| self.inputs.scans[scan.0].tombstones.is_some())
        else {
            return time;
        };
        let own = self.message_field(scan, MessageField::Timestamp);
        self.if_tombstone(scan, own, time)
    }

    fn if_tombstone(&mut self, scan: ScanId, then: Expr, otherwise: Expr) -> Expr {
        let (test, ty) = (
            self.message_field(scan, MessageField::IsTombstone),
            otherwise.ty,
        );
        Expr::new(Op::Case, [test, then, otherwise], ty)
    }
}
