//! Where rows come from, what a sample of them showed, and what a query reads from each.

use serde::{Deserialize, Serialize};

use crate::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourceId(pub u32);

impl SourceId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An input as the query names it. The host decides which bytes that means.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// The stream's name, or its path if it has no other.
    pub name: String,
    /// A file or a glob, if the query gives one.
    pub path: Option<String>,
    /// The declaration's options about reading, such as `format`, with lower-case names.
    pub options: Vec<(String, String)>,
    /// The declared columns, in order. They name the fields of a file that has no header.
    pub declared: Vec<(String, Type)>,
}

impl Source {
    /// The last value given for an option.
    pub fn option(&self, name: &str) -> Option<&str> {
        let found = self.options.iter().rfind(|(key, _)| key == name);
        found.map(|(_, value)| value.as_str())
    }

    /// Its name as a topic, should it be one.
    pub fn topic(&self) -> &str {
        self.option("topic").unwrap_or(&self.name)
    }
}

/// Whether the value of this setting of a Kafka client must never be shown.
pub fn is_secret(setting: &str) -> bool {
    let setting = setting.to_lowercase();
    let parts: Vec<_> = setting.split('.').collect();
    parts.iter().any(|it| ["sasl", "ssl"].contains(it))
        && matches!(
            parts.as_slice(),
            [.., "password" | "passphrase" | "secret" | "config"] | [.., "key", "pem"]
        )
}

/// The keys that lead to a value, from the top of the record. Flat formats have one.
pub type Path = Vec<String>;

/// One thing that a scan takes from each record.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Field {
    /// The value at `path`, or NULL if there is none. Of type `Any`.
    Value { path: Path, reading: Reading },
    /// A JSON object of the top-level keys outside `known`, or NULL if there are none.
    Rest { known: Vec<String> },
    /// The name of the record's file.
    File,
    /// The record's own text, without its line ending.
    Line,
    /// Something of the message that held the record, in a topic.
    Message(MessageField),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MessageField {
    Key,
    Timestamp,
    Partition,
    Offset,
    /// A scan that reads this gets a row of NULLs for each message that has no value.
    IsTombstone,
}

impl MessageField {
    /// Those that a query can name.
    pub const HIDDEN: [Self; 4] = [Self::Key, Self::Timestamp, Self::Partition, Self::Offset];

    pub fn name(self) -> &'static str {
        match self {
            Self::Key => "_key",
            Self::Timestamp => "_timestamp",
            Self::Partition => "_partition",
            Self::Offset => "_offset",
            Self::IsTombstone => "_is_tombstone",
        }
    }
}

impl Field {
    pub fn ty(&self) -> Type {
        match self {
            Self::Value { .. } => Type::Any,
            Self::Rest { .. } => Type::Json,
            Self::File | Self::Line | Self::Message(MessageField::Key) => Type::Varchar,
            Self::Message(MessageField::Timestamp) => Type::Timestamp,
            Self::Message(MessageField::Partition | MessageField::Offset) => Type::BigInt,
            Self::Message(MessageField::IsTombstone) => Type::Boolean,
        }
    }

    /// Whether it comes from around the record, so that no format reads it.
    pub fn is_hidden(&self) -> bool {
        matches!(self, Self::File | Self::Line | Self::Message(_))
    }
}

/// How a value's spelling decides its kind. No reading finds timestamps: expressions do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Reading {
    /// JSON values have their own kinds. In untyped formats, what is spelt as a number or a
    /// boolean is one.
    Inferred,
    /// As `Inferred`, but numbers with a fraction are decimals. For declared `DECIMAL`s.
    Exact,
    /// JSON values have their own kinds. In untyped formats all is text, so `1.10` stays `1.10`.
    Textual,
    /// Every value but NULL is text, spelt as in the record. For declared `VARCHAR`s.
    Verbatim,
}

/// What a sample of a source showed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema {
    /// In order of first appearance, an object before the columns inside it.
    pub columns: Vec<SchemaColumn>,
    /// The column that holds event time. Several, to be tried in order, if the files differ.
    pub time: Vec<Path>,
    /// The column that holds the level. Several, to be tried in order, if the files differ.
    pub level: Vec<Path>,
    /// A record with this key and no level is at `info`, which its logger leaves unsaid.
    pub implies_info: Option<Path>,
    /// Whether records can have keys that the sample lacked.
    pub open: bool,
    /// Whether the records are arriving as they happen, so that this can be their time.
    pub is_live: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SchemaColumn {
    pub path: Path,
    pub guess: Guess,
}

/// What most of a column's sampled values looked like. It binds no later value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Guess {
    /// Nothing but NULLs was seen.
    Unknown,
    Boolean,
    /// Numbers, or text that spells them.
    Number,
    Text,
    /// Text that spells a date and a time. Epoch numbers are `Number`s.
    Timestamp,
    Object,
    Array,
}

impl Guess {
    pub fn reading(self) -> Reading {
        match self {
            Self::Text | Self::Timestamp => Reading::Textual,
            _ => Reading::Inferred,
        }
    }
}
