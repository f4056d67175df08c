//! Queries over the tables. Each is compiled with the script before it, and runs in a session of
//! its own, which is pushed the rows of a [`Snapshot`] and then, if it is live, each commit.

mod feeder;
mod ledger;
mod snapshot;
mod subscription;
mod watch;

use std::time::{Duration, Instant};

pub use snapshot::{Layout, answer, inquire, modify, show};
pub use subscription::Subscription;
pub use watch::Watch;

use super::refusal::Refusal;
use crate::hosted::{Hosting, Purpose, Shape, Table};
use crate::{Builder, CompiledQuery, Error, Options, Query, Span, Type};

/// Ends the script's last statement, even if that ends in a comment.
const SEPARATOR: &str = "\n;\n";

#[derive(Clone)]
pub struct Compiler {
    script: String,
    pub options: Options,
    pub tables: Vec<Table>,
}

#[derive(Clone)]
pub struct Compiled {
    code: CompiledQuery,
    pub shape: Shape,
    /// By feed, what is known of its table's time.
    timings: Vec<feeder::Timing>,
}

/// What a client's query may spend.
#[derive(Clone, Copy)]
pub struct Budget {
    /// On a snapshot, or on one round of changes.
    pub time: Duration,
    /// On its operators, and again on the rows that it has not yet sent.
    pub memory: usize,
}

impl Budget {
    pub const UNLIMITED: Self = Self {
        time: Duration::MAX,
        memory: usize::MAX,
    };

    pub fn out_of_time(self) -> Refusal {
        Refusal::limit(format!(
            "the query took more than --query-timeout, which is {:?}",
            self.time
        ))
    }

    fn out_of_memory(self) -> Refusal {
        Refusal::limit(
            "the result is larger than --query-memory; filter it, or add ORDER BY and LIMIT",
        )
    }

    fn check_time(self, began: Instant) -> Result<(), Refusal> {
        match began.elapsed() > self.time {
            true => Err(self.out_of_time()),
            false => Ok(()),
        }
    }
}

impl Compiler {
    pub fn new(script: &str, options: Options) -> Self {
        Self {
            script: script.to_owned(),
            options,
            tables: Vec::new(),
        }
    }

    /// A statement of the script itself.
    pub fn statement(&self, span: Span) -> Result<Compiled, Error> {
        self.compile(self.builder(self.script[..span.end].into(), Purpose::Standing))
    }

    /// `sql` must be one statement that declares nothing, as it can do whatever the script can.
    pub fn request(&self, sql: &str, purpose: Purpose) -> Result<Compiled, Error> {
        self.compile(self.after_script(sql, purpose))
    }

    /// Places a fault of [`request`](Self::request) in the request's own text.
    pub fn refusal(&self, sql: &str) -> impl FnOnce(Error) -> Refusal {
        move |error| Refusal::of_query(error, sql, self.script.len() + SEPARATOR.len())
    }

    fn after_script(&self, sql: &str, purpose: Purpose) -> Builder {
        self.builder([&self.script, SEPARATOR, sql].concat(), purpose)
    }

    fn builder(&self, sql: String, purpose: Purpose) -> Builder {
        let tables = self.tables.clone();
        (Query::builder(sql)
            .allow_code()
            .options(self.options.clone()))
        .hosting(Hosting { tables, purpose })
    }

    fn compile(&self, mut builder: Builder) -> Result<Compiled, Error> {
        let shape = builder.shape()?;
        let timings = shape
            .feeds
            .iter()
            .map(|feed| feeder::Timing::of(&self.tables[feed.table]));
        Ok(Compiled {
            timings: timings.collect(),
            code: builder.compile()?,
            shape,
        })
    }
}

impl Compiled {
    /// Those that the query asks for.
    pub fn columns(&self) -> Vec<(String, Type)> {
        let columns = self.code.outputs()[0]
            .columns()
            .iter()
            .take(self.shape.width);
        columns
            .map(|column| (column.name.clone(), column.ty))
            .collect()
    }

    pub fn reads(&self, table: usize) -> bool {
        self.shape.feeds.iter().any(|feed| feed.table == table)
    }

    pub fn tables(&self) -> Vec<usize> {
        self.shape.feeds.iter().map(|feed| feed.table).collect()
    }
}
