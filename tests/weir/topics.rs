//! Topics, with a broker that is only a script. `tests/e2e/kafka` has a real one.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use weir::topic::{
    Acknowledgement, Broker, Calendar, Event, KeyedSink, Message, Offsets, PartitionedSource,
    Share, Source,
};
use weir::{Consumers, Options, OutputFormat, Query, RunError, Sink, Speculation};

/// Every topic gives these events. After each `None` it has no more for the moment.
#[derive(Clone, Default)]
struct Script {
    events: VecDeque<Option<Event<'static>>>,
    is_live: bool,
    refuses_writes: bool,
    /// What was written and acknowledged, in order.
    journal: Arc<Mutex<Vec<String>>>,
    unflushed: Vec<String>,
}

impl Broker for Script {
    fn takes_any_name(&self) -> bool {
        true
    }

    fn read(&self, _: &Source, _: &Calendar) -> Result<Box<dyn PartitionedSource>, RunError> {
        Ok(Box::new(self.clone()))
    }

    fn write(&self, _: &Source, _: bool) -> Result<Box<dyn KeyedSink>, RunError> {
        Ok(Box::new(self.clone()))
    }
}

impl PartitionedSource for Script {
    fn lineage(&self) -> String {
        "a script".into()
    }

    fn is_finite(&self) -> bool {
        !self.is_live
    }

    fn sample(&mut self, _: bool) -> Result<Vec<Vec<u8>>, RunError> {
        let values = self.events.iter().filter_map(|event| match event {
            Some(Event::Message(.., message)) => message.value.map(<[u8]>::to_vec),
            _ => None,
        });
        Ok(values.collect())
    }

    fn start(&mut self, _: Share, saved: Option<&Offsets>) -> Result<Offsets, RunError> {
        let offsets = saved.cloned().unwrap_or([(0, 0), (1, 0), (2, 0)].into());
        let is_old = |it: &Event| matches!(it, Event::Message(p, at, _) if *at < offsets[p]);
        self.events.retain(|it| !it.as_ref().is_some_and(is_old));
        Ok(offsets)
    }

    fn poll(&mut self, take: &mut dyn FnMut(Event<'_>) -> bool) -> Result<(), RunError> {
        while (self.events.pop_front().unwrap_or(Some(Event::End)))
            .is_some_and(|event| take(event) && !matches!(event, Event::End))
        {}
        Ok(())
    }

    fn acknowledgement(&mut self, offsets: &Offsets) -> Option<Acknowledgement> {
        let (journal, offset) = (self.journal.clone(), offsets[&0]);
        let note = move || {
            journal
                .lock()
                .unwrap()
                .push(format!("done before {offset}"))
        };
        Some(Box::new(note))
    }
}

impl KeyedSink for Script {
    fn send(&mut self, message: Message<'_>) -> Result<(), RunError> {
        let shown = |part: Option<&[u8]>| match part {
            Some(bytes) => String::from_utf8_lossy(bytes).replace('\0', "0"),
            None => "-".into(),
        };
        let time = message.timestamp.map(|it| format!(" at {it}"));
        let (key, value) = (shown(message.key), shown(message.value));
        (self.unflushed).push(format!("{key} {value}{}", time.unwrap_or_default()));
        Ok(())
    }

    fn flush(&mut self) -> Result<(), RunError> {
        if self.refuses_writes && !self.unflushed.is_empty() {
            return Err(RunError::Limit("refused".into()));
        }
        self.journal.lock().unwrap().append(&mut self.unflushed);
        Ok(())
    }
}

/// `text` is `KEY=>VALUE` or a value, and `-` is none.
fn message(partition: i32, offset: i64, millis: i64, text: &'static str) -> Option<Event<'static>> {
    let (key, value) = text.split_once("=>").unwrap_or(("-", text));
    let [key, value] = [key, value].map(|it| (it != "-").then_some(it.as_bytes()));
    let message = Message {
        key,
        value,
        timestamp: Some(millis),
    };
    Some(Event::Message(partition, offset, message))
}

/// One partition, with gaps between its offsets and 50 ms between its messages.
fn topic(texts: &[&'static str]) -> Script {
    let events = (0..)
        .zip(texts)
        .map(|(n, it)| message(0, 2 * n, 50 * n, it));
    Script {
        events: events.collect(),
        ..Script::default()
    }
}

/// The rows, the rejects, and then the journal.
fn run(sql: &str, script: &Script, options: Options) -> Result<Vec<String>, String> {
    let query = Query::builder(sql).broker(script.clone()).options(options);
    let query = query.prepare().map_err(|it| it.to_string())?;
    let (mut rows, mut rejects) = (Vec::new(), Vec::new());
    let sink = (!query.outputs().is_empty()).then(|| Sink::writer(&mut rows, OutputFormat::Csv));
    let on_reject = |reject: &weir::Reject| {
        let text = reject.to_string();
        rejects.push(text.split(':').next().unwrap().to_owned());
    };
    let report = query.run(Consumers::new(sink).on_reject(on_reject));
    report.map_err(|it| it.to_string())?;
    let rows = String::from_utf8(rows).unwrap();
    let journal = std::mem::take(&mut *script.journal.lock().unwrap());
    let rows = rows.lines().skip(1).map(str::to_owned);
    Ok(rows.chain(rejects).chain(journal).collect())
}

fn check(sql: &str, texts: &[&'static str], expected: &[&str]) {
    for (speculation, block_bytes, threads) in [
        (Speculation::Off, 1 << 16, 1),
        (Speculation::Eager, 1 << 16, 1),
        (Speculation::Eager, 1, 3),
    ] {
        let options = Options {
            speculation,
            block_bytes: NonZeroUsize::new(block_bytes),
            threads: NonZeroUsize::new(threads),
            ..Options::default()
        };
        let actual = run(sql, &topic(texts), options).unwrap();
        assert_eq!(actual, expected, "{sql}, {speculation:?}, {block_bytes}");
    }
}

#[test]
fn no_record_spans_two_messages() {
    check(
        "SELECT n, _key, _offset, _partition FROM t",
        &[
            r#"a=>{"n":1}"#,
            "b=>{\"n\":\n2}",
            "c=>",
            "d=>-",
            r#"{"n":"#,
            "e=>{\"n\":3}\r\n{\"n\":4}\n",
            r#"[{"n":5},{"n":6}]"#,
            r#"é=>{"n":7}"#,
        ],
        &[
            "1,a,0,0",
            "2,b,2,0",
            "3,e,10,0",
            "4,e,10,0",
            "5,,12,0",
            "6,,12,0",
            "7,é,14,0",
            "t, partition 0, offset 8",
        ],
    );
    check(
        "CREATE STREAM t (n BIGINT, s VARCHAR) WITH (format = 'csv');
         SELECT n, LENGTH(s), _offset FROM t",
        &["1,\"a\nb\"", "x,a", "-", "2,\"open", "3,shut\""],
        &[
            "1,3,0",
            "3,5,8",
            "t, partition 0, offset 2",
            "t, partition 0, offset 6",
        ],
    );
    check(
        "SELECT LENGTH(message), _offset FROM t",
        &[
            "2026-03-01 10:00:00 ERROR a\n\tat b",
            "2026-03-01 10:00:01 INFO a",
            "2026-03-01 10:00:02 INFO a",
        ],
        &["7,0", "1,2", "1,4"],
    );
}

#[test]
fn a_tombstone_deletes_from_a_keyed_table() {
    let rows = [r#"{"a":1,"b":"x"}"#, r#"{"a":2,"b":"y"}"#];
    let table =
        |key| format!("CREATE TABLE t (a BIGINT, b VARCHAR, PRIMARY KEY ({key})); SELECT * FROM t");
    check(&table("a"), &[rows[0], rows[1], "1=>-"], &["2,y"]);
    check(&table("a"), &[rows[0], rows[1], r#"{"a":2}=>-"#], &["1,x"]);
    check(
        &table("b"),
        &[rows[0], "x=>-", rows[1], rows[0]],
        &["2,y", "1,x"],
    );
    check(
        &table("a, b"),
        &[rows[0], rows[1], r#"{"a":1,"b":"x"}=>-"#],
        &["2,y"],
    );
    check(
        "CREATE TABLE t (a BIGINT PRIMARY KEY, ts TIMESTAMP); SELECT a FROM t",
        &[r#"{"a":1,"ts":"1970-01-01T00:00:00Z"}"#, "1=>-"],
        &[],
    );
}

#[test]
fn rows_become_keys_and_values() {
    let rows = [r#"k=>{"a":"x","n":1}"#, r#"{"n":2}"#, r#"{"a":"x","n":3}"#];
    let check = |query: &str, expected| check(&format!("INSERT INTO out {query}"), &rows, expected);
    check(
        "SELECT _key, n, _timestamp FROM t LIMIT 2",
        &[r#"k {"n":1} at 0"#, r#"- {"n":2} at 50"#],
    );
    // A window that starts at 100 ms ends its key with that byte, which is a `d`.
    check(
        "SELECT SUM(n) AS s FROM t GROUP BY TUMBLE(100, ms)",
        &[r#"000000000000 {"s":3}"#, r#"00000000000d {"s":3}"#],
    );
    check(
        "SELECT SUM(n) AS s FROM t GROUP BY SESSION(10, ms), a",
        &[
            r#"x00000000 {"s":1}"#,
            r#"000000000002 {"s":2}"#,
            r#"x0000000d {"s":3}"#,
        ],
    );
    check(
        "SELECT n AS m FROM t WHERE n = 3 GROUP BY TUMBLE(1, s), a, n",
        &[r#"{"a":"x","m":3}00000000 {"m":3}"#],
    );
    check(
        "SELECT SUM(n) AS s FROM t GROUP BY a HAVING s < 4 EMIT CHANGES",
        &[r#"x {"s":1}"#, r#"0000 {"s":2}"#, "x -"],
    );
    check(
        "SELECT SUM(n) AS s FROM t GROUP BY a",
        &[r#"x {"s":4}"#, r#"0000 {"s":2}"#],
    );
}

/// Partition 2 stays empty. Only the last message is behind all the others' watermarks.
#[test]
fn each_partition_has_a_watermark() {
    let at = |partition, offset, seconds: i64| message(partition, offset, seconds * 1000, "{}");
    let caught_up = [0, 1, 2].map(|it| Some(Event::CaughtUp(it)));
    let mut events = vec![at(0, 0, 500), None, at(1, 0, 0)];
    events.extend(caught_up.into_iter().chain([None, Some(Event::Behind(1))]));
    events.extend([at(0, 1, 1000), at(0, 2, 1000), None, at(1, 1, 200), None]);
    events.extend([at(1, 2, 1000), None, None, at(1, 3, 300)]);
    let script = Script {
        events: events.into(),
        is_live: true,
        ..Script::default()
    };
    let options = Options {
        lateness: Some("0s".into()),
        ..Options::default()
    };
    let sql =
        "SELECT EXTRACT(EPOCH FROM WINDOW_START)::BIGINT, COUNT(*) FROM t GROUP BY TUMBLE(100, s)";
    let expected = [
        "0,1",
        "200,1",
        "500,1",
        "1000,3",
        "t, partition 1, offset 3",
    ];
    assert_eq!(run(sql, &script, options).unwrap(), expected);
}

#[test]
fn offsets_advance_only_after_the_output_is_acknowledged() {
    let folder = tempfile::tempdir().unwrap();
    let rows = [r#"{"n":1}"#, r#"{"n":2}"#, r#"{"n":4}"#];
    let resume = |count: usize, refuses_writes| {
        let script = Script {
            refuses_writes,
            ..topic(&rows[..count])
        };
        let options = Options {
            state: Some(folder.path().into()),
            checkpoint_interval: Some(std::time::Duration::from_secs(3600)),
            ..Options::default()
        };
        let sql = "INSERT INTO out SELECT SUM(n) AS s FROM t EMIT CHANGES";
        run(sql, &script, options).map(|journal| journal.join(", "))
    };
    let first = r#"done before 0, 0000 {"s":1}, done before 1"#;
    assert_eq!(resume(1, false), Ok(first.into()));
    assert_eq!(resume(2, true), Err("refused".into()));
    let rest = r#"0000 {"s":3}, 0000 {"s":7}, done before 5"#;
    assert_eq!(resume(3, false), Ok(rest.into()));
}

#[test]
fn a_topic_needs_a_broker() {
    let sql = "CREATE STREAM t WITH (topic = 'a', sasl.password = 'hidden'); SELECT * FROM t";
    let error = Query::builder(sql).prepare().err().unwrap().to_string();
    assert!(error.contains("is a Kafka topic"), "{error}");
    let explained = Query::builder(sql).broker(topic(&["{}"])).prepare();
    assert!(!explained.unwrap().explain().unwrap().contains("hidden"));
}
