//! Any saved session is refused, or goes on to its end.
//!
//! An input is a byte that picks the query, and then what follows the identity in a checkpoint.
//! The header, the identity and the checksum are supplied, so that each input reaches the operators.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use weir::{CompiledQuery, Options, Query, RunError, Sink};
use weir_runtime::checkpoint::{self, Checkpoint};

use crate::transcript::Transcript;

const SOURCE: &str = "CREATE STREAM t (ts TIMESTAMP, k VARCHAR, n) WITH (format = 'csv');";

#[rustfmt::skip]
const QUERIES: &[&str] = &[
    "SELECT k, COUNT(*), SUM(n), AVG(n), MIN(n), MAX(k), ARG_MAX(k, n), STDDEV_POP(n) FROM t GROUP BY k",
    "SELECT COUNT(DISTINCT k), MEDIAN(n), APPROX_PERCENTILE(n, 0.5), APPROX_COUNT_DISTINCT(n), STRING_AGG(k), LIST(n) FROM t",
    "SELECT k, SUM(n), FIRST_VALUE(n) FROM t GROUP BY TUMBLE(10, s), k",
    "SELECT k, MAX(n) FROM t GROUP BY HOP(20, s, 10, s), k",
    "SELECT k, COUNT(*) FROM t GROUP BY SESSION(5, s), k",
    "SELECT k, MIN(n) FROM t GROUP BY SLIDING(5, s), k",
    "SELECT LAG(k) OVER (), RANK() OVER (ORDER BY ts), SUM(n) OVER (PARTITION BY k ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM t",
    "SELECT k, n FROM t ORDER BY n, k",
    "SELECT DISTINCT k FROM t LIMIT 5",
    "SELECT a.k, b.n FROM t a FULL JOIN t b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL 9 SECOND",
    "SELECT a.k, b.n FROM t a FULL JOIN t b ON a.n = b.n",
    "SELECT k, MAX(n) AS top FROM t GROUP BY k ORDER BY top DESC LIMIT 2 EMIT CHANGES",
    "SELECT k, SUM(n) FROM t GROUP BY k EMIT CHANGES EVERY 5 SECONDS",
    "CREATE WINDOW w OVER t KEEP 3 ROWS PARTITION BY k; SELECT k, MIN(n), COUNT(DISTINCT n) FROM w GROUP BY k",
    "CREATE JUMPING WINDOW w OVER t KEEP 4 ROWS; SELECT SUM(n) FROM w",
    "SELECT k, n FROM t WHERE n > 1 FOR 3 SECONDS PARTITION BY k",
    "SELECT k FROM t WHEN ts BETWEEN now() - seconds(8) AND now()",
    "SELECT * FROM t MATCH_RECOGNIZE (PARTITION BY k MEASURES SUM(a.n) AS total, b.ts AS at
        PATTERN (a+ b) WITHIN INTERVAL 1 MINUTE DEFINE a AS n < 8, b AS n > PREV(n) + 4)",
];

/// The last record before the save is cut short, and the first after it goes on from there.
const BEFORE: &str = "1,a,1\n2,b,2.5\n3,a,3\n12,é,\n13,a,4\n16,b,3\n15,a,2\n17,b";
const AFTER: &str = ",6\n18,a,9\n19,b,3\n40,c,1\n";
const SAVED_AT: i64 = 14_000_000_000;

pub struct Subjects(Vec<Subject>);

struct Subject {
    query: CompiledQuery,
    /// All of a checkpoint up to the end of its identity.
    lead: Vec<u8>,
}

impl Subjects {
    /// Also puts a true checkpoint of each query in the corpus, if the first argument is one.
    pub fn new() -> Self {
        let corpus = std::env::args().nth(1).map(PathBuf::from);
        let subject = |(index, sql)| {
            let query = compile(sql);
            let saved = save(&query).unwrap();
            let identity = Checkpoint::from_bytes(&saved).unwrap().identity;
            let len = 12 + checkpoint::encode(&identity).unwrap().len();
            let (lead, rest) = saved[..saved.len() - 4].split_at(len);
            if let Some(corpus) = corpus.as_ref().filter(|it| it.is_dir()) {
                std::fs::write(corpus.join(format!("{index}")), [&[index], rest].concat()).unwrap();
            }
            let lead = lead.to_vec();
            Subject { query, lead }
        };
        Self((0..).zip(QUERIES.iter().copied()).map(subject).collect())
    }

    pub fn check(&self, bytes: &[u8]) {
        let Some((&index, rest)) = bytes.split_first() else {
            return;
        };
        let Subject { query, lead } = &self.0[usize::from(index) % self.0.len()];
        let mut saved = [lead, rest].concat();
        saved.extend(crc32fast::hash(&saved).to_le_bytes());
        Transcript::of(|consumers| {
            let mut session = query.restore(&saved, consumers)?;
            session.push_bytes("t", AFTER)?;
            session.save()?;
            session.finish()
        });
    }
}

fn compile(sql: &str) -> CompiledQuery {
    let options = Options {
        block_bytes: NonZeroUsize::new(4 << 10),
        memory_limit: Some(64 << 20),
        ..Options::default()
    };
    let builder = Query::builder(format!("{SOURCE} {sql}")).options(options);
    builder
        .compile()
        .unwrap_or_else(|why| panic!("{sql}: {why}"))
}

fn save(query: &CompiledQuery) -> Result<Vec<u8>, RunError> {
    let mut session = query.start(Sink::rows(|_| {}))?;
    session.push_bytes("t", BEFORE)?;
    session.advance(SAVED_AT)?;
    session.save()
}
