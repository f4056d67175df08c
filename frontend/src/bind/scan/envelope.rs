//! Change feeds: what says that a record is a deletion, and where Debezium's records keep a row.

use weir_ir::{Comparison, Expr, Field, Guess, Op, Path, Reading, Schema, SchemaColumn, Type};

use super::{Sample, ScanId};
use crate::bind::Binder;
use crate::bind::source::is_removal;
use crate::bind::value::Typed;
use crate::bind::value::build::compared;
use crate::diagnostic::Span;

/// A record that has the row in `after` or, if its `op` is `d`, in `before`.
pub struct Envelope {
    /// Where those keys are: at the top, or in `payload`.
    base: Path,
    /// The row's own columns.
    pub sample: Sample,
}

impl Envelope {
    fn of(schema: &Schema) -> Option<Self> {
        let has = |base: &Path, key: &str| {
            schema
                .columns
                .iter()
                .any(|column| column.path == path(base, key, &[]))
        };
        let bases = [vec![], vec!["payload".to_owned()]];
        let base = bases
            .into_iter()
            .find(|base| ["op", "before", "after"].iter().all(|key| has(base, key)))?;
        let mut columns: Vec<SchemaColumn> = Vec::new();
        for side in ["after", "before"].map(|side| path(&base, side, &[])) {
            for column in &schema.columns {
                if let Some(own @ [_, ..]) = column.path.strip_prefix(side.as_slice())
                    && columns.iter().all(|known| known.path != own)
                {
                    columns.push(SchemaColumn {
                        path: own.to_vec(),
                        guess: column.guess,
                    });
                }
            }
        }
        let time = Vec::from_iter(has(&base, "ts_ms").then(|| path(&base, "ts_ms", &[])));
        schema.open.then(|| Self {
            base,
            sample: Sample::new(Schema {
                columns,
                time,
                open: true,
                ..Schema::default()
            }),
        })
    }

    /// Where a record has the row's `own` path, after the change.
    pub fn path_after(&self, own: &[String]) -> Path {
        path(&self.base, "after", own)
    }
}

fn path(base: &[String], key: &str, rest: &[String]) -> Path {
    [base, &[key.to_owned()], rest].concat()
}

impl Binder<'_> {
    /// Reads a new scan as the changes of a keyed table. Gives their time, if the feed has one.
    pub(in crate::bind) fn read_as_feed(&mut self, scan: ScanId, span: Span) -> Option<Typed> {
        let Some(envelope) = Envelope::of(&self.sample(scan).schema) else {
            let has_op = self.is_sampled(scan, "_op");
            if has_op || self.sample(scan).schema.open {
                let op = self.raw(scan, vec!["_op".into()], Reading::Textual);
                self.inputs.scans[scan.0].deletes = Some(is_removal(op));
            }
            // The changes of rows that have no time are dated NULL.
            let is_dated = |it: &SchemaColumn| it.path == ["_time"] && it.guess != Guess::Unknown;
            return (has_op && self.sample(scan).schema.columns.iter().any(is_dated))
                .then(|| self.inferred(scan, &[vec!["_time".into()]], Guess::Timestamp, span));
        };
        let op = self.raw(scan, path(&envelope.base, "op", &[]), Reading::Textual);
        let time = envelope
            .sample
            .schema
            .time
            .first()
            .map(|path| self.raw(scan, path.clone(), Reading::Inferred));
        let own = &mut self.inputs.scans[scan.0];
        own.deletes = Some(compared(op, Comparison::Equal, Typed::text("d", span).expr));
        own.envelope = Some(envelope);
        own.envelope
            .iter_mut()
            .for_each(|envelope| envelope.sample.schema.time.clear());
        time.map(|time| Typed::guessed(time, Guess::Number, span))
    }

    pub(in crate::bind) fn deletes_of(&self, scan: ScanId) -> Option<Expr> {
        self.inputs.scans[scan.0].deletes.clone()
    }

    pub(in crate::bind) fn is_sampled(&self, scan: ScanId, name: &str) -> bool {
        self.sample(scan).dotted.iter().any(|known| known == name)
    }

    fn raw(&mut self, scan: ScanId, path: Path, reading: Reading) -> Expr {
        self.field(scan, &path.join("."), Field::Value { path, reading })
    }

    /// The value at `own` in the record's row.
    pub(super) fn value_at(&mut self, scan: ScanId, own: Path, reading: Reading) -> Expr {
        let record = &self.inputs.scans[scan.0];
        let Some((envelope, deletes)) = record.envelope.as_ref().zip(record.deletes.clone()) else {
            let value = self.raw(scan, own.clone(), reading);
            return self.or_tombstone_key(scan, &own, value);
        };
        let (before, after) = (
            path(&envelope.base, "before", &own),
            envelope.path_after(&own),
        );
        Expr::new(
            Op::Case,
            [
                deletes,
                self.raw(scan, before, reading),
                self.raw(scan, after, reading),
            ],
            Type::Any,
        )
    }
}
