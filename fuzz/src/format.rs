//! A compiled layout gives the rows and the rejects that the format's general decoder does.

use std::num::NonZeroUsize;

use weir::{CompiledQuery, Options, Query, Sink, Speculation};

use crate::transcript::Transcript;

/// Learning from the input costs a compilation, so only one input in so many does.
const LEARNS_ONE_IN: usize = 32;

struct Format {
    name: &'static str,
    sample: &'static str,
    declaration: &'static str,
    /// A few of its columns, so that the layout skips the rest.
    columns: &'static str,
}

macro_rules! formats {
    ($($name:literal: $columns:literal, $declaration:literal;)*) => {
        [$(Format {
            name: $name,
            sample: include_str!(concat!("../samples/", $name)),
            declaration: $declaration,
            columns: $columns,
        }),*]
    };
}

const FORMATS: &[Format] = &formats! {
    "json": "http.status, tags, n + 1, _level", "";
    "shuffled": "n, http.path", "";
    "csv": "note, n + 1", "";
    "tsv": "n, ok", "CREATE STREAM t (ts TIMESTAMP, id BIGINT, note VARCHAR, n DECIMAL(20, 3), ok BOOLEAN);";
    "semicolons": "n, day", "";
    "logfmt": "msg, n + 1, _level", "";
    "access": "query, bytes, user_agent", "";
    "syslog": "pid, app", "";
    "w3c": "\"sc-status\", \"cs-uri-query\"", "";
    "template": "request_time, http_user_agent", r#"CREATE STREAM t WITH (log_format =
        '$remote_addr [$time_local] "$request" $status $request_time "$http_user_agent"');"#;
    "pattern": "n + 1", r"CREATE STREAM t WITH (pattern =
        '^(?<ts>\S+) (?<level>\w+) \[(?<thread>[^\]]*)\] n=(?<n>\d+) (?<text>.*)');";
    "text": "level, message", "";
};

/// For each query, one that never speculates and two that always do.
pub struct Rivals {
    sample: &'static str,
    /// The second keeps the kernel of the sample's layout, and the third has those of the inputs.
    queries: Vec<[CompiledQuery; 3]>,
}

impl Rivals {
    pub fn new(name: &str) -> Self {
        let format = FORMATS.iter().find(|it| it.name == name);
        let format = format.expect("WEIR_FUZZ is sql, file, checkpoint or a sample's name");
        let queries = [
            "SELECT * FROM t",
            "SELECT COUNT(*) FROM t",
            "SELECT MIN(ROWTIME), MAX(ROWTIME), COUNT(*) FROM t GROUP BY TUMBLE(1, s)",
            &format!("SELECT {}, _line FROM t", format.columns),
        ];
        let modes = [Speculation::Off, Speculation::Eager, Speculation::Eager];
        let rivals = |sql| modes.map(|mode| format.compile(sql, mode));
        for sql in queries {
            format.check_sample(sql);
        }
        Self {
            sample: format.sample,
            queries: queries.map(rivals).into(),
        }
    }

    pub fn check(&self, records: &[u8]) {
        let [general, sampled, learning] = &self.queries[records.len() % self.queries.len()];
        let records = &[records, b"\n"].concat();
        let pushes = [self.sample.as_bytes(), records];
        assert_eq!(push(general, &pushes), push(sampled, &pushes));
        if (records.len() / self.queries.len()).is_multiple_of(LEARNS_ONE_IN) {
            assert_eq!(push(general, &[records]), push(learning, &[records]));
        }
    }
}

impl Format {
    /// A miss in the sample would have each input compile a layout of its own.
    fn check_sample(&self, sql: &str) {
        let query = self.compile(sql, Speculation::Eager);
        let mut session = query.start(Sink::rows(|_| {})).unwrap();
        session.push_bytes("t", self.sample).unwrap();
        let report = session.finish().unwrap();
        let has_layout = !matches!(self.name, "pattern" | "text");
        let expected = if has_layout { report.records } else { 0 };
        assert_eq!(report.speculated, expected, "{sql}");
    }

    fn compile(&self, sql: &str, speculation: Speculation) -> CompiledQuery {
        let options = Options {
            speculation,
            block_bytes: NonZeroUsize::new(8 << 10),
            year: Some(2026),
            ..Options::default()
        };
        let builder = Query::builder(format!("{} {sql}", self.declaration)).options(options);
        builder.sample("t", self.sample).compile().unwrap()
    }
}

fn push(query: &CompiledQuery, pushes: &[&[u8]]) -> Transcript {
    Transcript::of(|consumers| {
        let mut session = query.start(consumers)?;
        for bytes in pushes {
            session.push_bytes("t", bytes)?;
        }
        session.finish()
    })
}
