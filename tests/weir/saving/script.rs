//! What a host does to a session, a line for each call, and all that comes of it.

use std::sync::Mutex;

use fastrand::Rng;
use weir::{CompiledQuery, Consumers, RunError, Session, Sink};

/// Rows with ties, gaps, disorder and NULLs. Their doubles round, so a sum shows its order.
pub fn random(rng: &mut Rng) -> Vec<String> {
    let (mut clock, mut lines) = (600, Vec::new());
    let (disorder, hurries_at) = ([0, 4, 40][rng.usize(..3)], rng.usize(..90));
    lines.extend((0..rng.usize(..8)).map(|id| format!("d {}", record(id, clock, rng))));
    lines.push("end d".into());
    for id in 0..rng.usize(30..50) {
        clock += [0, 0, 1, 1, 2, 3, 5, 17][rng.usize(..8)];
        for source in ["s", "inferred", "u", "t"] {
            let lag = if rng.u8(..4) == 0 {
                rng.i64(0..=disorder)
            } else {
                0
            };
            let line = format!("{source} {}", record(id, clock - lag, rng));
            lines.extend((rng.u8(..5) > 0).then_some(line));
        }
        lines.extend((rng.u8(..3) == 0).then(|| format!("advance {}", clock - rng.i64(0..6))));
        lines.extend((id == hurries_at).then(|| "hurry".into()));
    }
    let last = lines.len() - rng.usize(..10);
    lines.insert(last, ["end s", "end u", "end t"][rng.usize(..3)].into());
    lines
}

fn record(id: usize, time: i64, rng: &mut Rng) -> String {
    let mut pick = |choices: &[&str]| choices[rng.usize(..choices.len())].to_owned();
    let k = pick(&[
        "\"a\"",
        "\"b\"",
        "\"\"",
        "\"é\"",
        "\"a key of over 16 bytes\"",
        "\"f\"",
        "null",
    ]);
    let v = pick(&["-1", "0", "1", "2", "3", "4", "5", "null"]);
    let x = pick(&["0.1", "-0.7", "1.3", "2.9", "3", "1e-9", "null"]);
    let m = pick(&["1.25", "-7", "0.1", "12345678901234567890123", "null"]);
    let j = pick(&["[1,2]", "{\"a\":{}}", "true", "\"text\"", "null"]);
    let op = pick(&["", "", "", "", "", "\"_op\":\"remove\","]);
    let ts = format!("1970-01-01T00:{:02}:{:02}Z", time / 60, time % 60);
    format!(r#"{{{op}"ts":"{ts}","id":{id},"k":{k},"v":{v},"x":{x},"m":{m},"j":{j}}}"#)
}

/// The rows, the rejects and the refusals of some sessions, in order.
#[derive(Default)]
pub struct Log(Mutex<Vec<String>>);

impl Log {
    pub fn start(&self, query: &CompiledQuery) -> Session<'_> {
        query.start(self.consumers()).unwrap()
    }

    pub fn restore(&self, query: &CompiledQuery, saved: &[u8]) -> Result<Session<'_>, RunError> {
        query.restore(saved, self.consumers())
    }

    fn consumers(&self) -> Consumers<'_> {
        let sink = Sink::rows(|row| {
            self.note(format!(
                "{:?} {:?}",
                row.change(),
                Vec::from_iter(row.values())
            ));
        });
        Consumers::new([sink]).on_reject(|reject| self.note(reject.to_string()))
    }

    /// A call for a source that the query does not read is refused, and does nothing.
    pub fn play(&self, session: &mut Session<'_>, lines: &[String]) -> Result<(), RunError> {
        for line in lines {
            let outcome = match line.split_once(' ') {
                None => session.hurry(),
                Some(("advance", time)) => {
                    session.advance(time.parse::<i64>().unwrap() * 1_000_000_000)
                }
                Some(("end", source)) => session.end(source),
                Some((source, record)) => session.push_bytes(source, format!("{record}\n")),
            };
            match outcome {
                Err(RunError::Usage(why)) if why.contains("reads no source") => {}
                Err(RunError::Usage(why)) => self.note(why),
                outcome => outcome?,
            }
        }
        Ok(())
    }

    pub fn finish(
        &self,
        mut session: Session<'_>,
        lines: &[String],
    ) -> Result<Vec<String>, RunError> {
        self.play(&mut session, lines)?;
        session.finish()?;
        Ok(self.take())
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    fn note(&self, entry: String) {
        self.0.lock().unwrap().push(entry);
    }
}
