//! What an operator's saved state starts with: which operator it is, and what it keeps.
//!
//! A state holds rows, keys and accumulators, and never the tables that find them. Ids, links and
//! counts that could disagree with those are made again when it is loaded.

use std::sync::Arc;

use weir_ir::{ColumnId, Kinds};

use super::Workshop;
use crate::checkpoint::codec::{Reader, Writer};
use crate::group::Slot;
use crate::udx::Functions;
use crate::{Error, Result};

/// It rises with any change to what an operator writes, and every older one must still be read.
const VERSION: u64 = 1;

/// What each cell of a row may hold.
pub type Cells = Arc<[Kinds]>;

pub struct Form {
    /// It is stored, so it never changes.
    name: &'static str,
    /// By port: its cells, and how many keys follow the first.
    ports: Vec<(Cells, usize)>,
    pub output: Cells,
    slots: Vec<Slot>,
    functions: Arc<Functions>,
}

impl Form {
    pub fn new(name: &'static str, workshop: &Workshop<'_>) -> Self {
        let (spec, program) = (workshop.spec, workshop.program);
        let kinds = |column: &ColumnId| program.columns[column.index()].ty.kinds();
        let cells = |columns: &[ColumnId]| columns.iter().map(kinds).collect();
        let ports = spec
            .ports
            .iter()
            .map(|port| (cells(&port.columns), port.keys.unwrap_or(0)));
        let layout =
            (!spec.aggregates().is_empty()).then(|| workshop.compiler.state_layout(workshop.id));
        Self {
            name,
            ports: ports.collect(),
            output: cells(&spec.output),
            slots: layout
                .iter()
                .flat_map(|it| &it.slots)
                .map(|it| it.1)
                .collect(),
            functions: workshop.environment.functions.clone(),
        }
    }

    pub fn port(&self, port: usize) -> Cells {
        self.ports[port].0.clone()
    }

    /// Starts a state. It fails if one of the user's aggregates could not be saved, were there any.
    pub fn writer<'a>(&self, bytes: &'a mut Vec<u8>) -> Result<Writer<'a>> {
        for slot in &self.slots {
            if let Slot::User(id) = *slot {
                self.functions.get(id).check_savable()?;
            }
        }
        let mut to = Writer::new(bytes);
        to.number(VERSION);
        to.bytes(self.name.as_bytes());
        to.bytes(&self.shape());
        Ok(to)
    }

    /// Reads the start of a state, and fails unless it is this operator's.
    pub fn reader<'a>(&self, bytes: &'a [u8]) -> Result<Reader<'a>> {
        let mut from = Reader::new(bytes);
        let refusal = if from.number()? != VERSION {
            "was written by a later release of weir".into()
        } else if let name = from.bytes()?
            && name != self.name.as_bytes()
        {
            format!(
                "is of another query: it has `{}` in place of `{}`",
                name.escape_ascii(),
                self.name
            )
        } else if from.bytes()? != self.shape() {
            format!(
                "is of another query: its `{}` has other columns or aggregates",
                self.name
            )
        } else {
            return Ok(from);
        };
        Err(Error::State(format!("the saved state {refusal}")))
    }

    fn shape(&self) -> Vec<u8> {
        let mut shape = Vec::new();
        let to = &mut Writer::new(&mut shape);
        let kinds = |to: &mut Writer<'_>, kinds: &Kinds| to.number(kinds.bits().into());
        to.list(&self.ports, |to, (cells, keys)| {
            to.list(cells.iter(), kinds);
            to.number(*keys as u64);
        });
        to.list(self.output.iter(), kinds);
        to.list(&self.slots, |to, slot| {
            let (name, own) = match *slot {
                Slot::Word => ("word", Kinds::NONE),
                Slot::Sum => ("sum", Kinds::NONE),
                Slot::Value(own) => ("value", own),
                Slot::Collector {
                    function, kinds, ..
                } => (function.name(), kinds),
                Slot::User(_) => ("user", Kinds::NONE),
            };
            to.bytes(name.as_bytes());
            kinds(to, &own);
        });
        shape
    }
}
