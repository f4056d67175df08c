//! A session that is saved and restored gives what an unbroken one does.

mod queries;
mod script;

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use fastrand::Rng;
use queries::{QUERIES, compile, compile_with};
use script::Log;
use weir::{CompiledQuery, Query, RunError, Sink};

use crate::program::{Folder, WEIR, check_all};

type Verdict = Result<(), Box<dyn std::error::Error>>;

fn for_each_query(test: impl Fn(&str, &CompiledQuery) -> Verdict + Sync) {
    check_all(QUERIES, |&(name, sql)| {
        let verdict = catch_unwind(AssertUnwindSafe(|| test(name, &compile(sql))));
        let fault = verdict
            .unwrap_or_else(|_| Err("it panicked".into()))
            .err()?;
        Some(format!("{name}: {fault}"))
    });
}

fn compare(got: &[String], expected: &[String]) -> Result<(), String> {
    let differs = |&at: &usize| got.get(at) != expected.get(at);
    match (0..=expected.len()).find(differs) {
        Some(at) => Err(format!(
            "row {at} is\n{:?}, and not\n{:?}",
            got.get(at),
            expected.get(at)
        )),
        None => Ok(()),
    }
}

#[test]
fn saving_and_restoring_anywhere_changes_nothing() {
    for_each_query(|_, query| {
        let (log, mut rows) = (Log::default(), 0);
        for seed in crate::seeds(6) {
            let rng = &mut Rng::with_seed(seed);
            let (lines, rarity) = (script::random(rng), rng.u8(3..40));
            let expected = log.finish(log.start(query), &lines)?;
            let mut session = log.start(query);
            for line in lines.chunks(1) {
                match rng.u8(..rarity) {
                    _ if session.is_done() => {}
                    0 => drop(session.save()?),
                    1 => session = log.restore(query, &session.save()?)?,
                    _ => {}
                }
                log.play(&mut session, line)?;
            }
            compare(&log.finish(session, &[])?, &expected)
                .map_err(|why| format!("seed {seed}: {why}"))?;
            rows += expected
                .iter()
                .filter(|entry| entry.starts_with("Add"))
                .count();
        }
        Ok((rows > 0).then_some(()).ok_or("it gave no rows")?)
    });
}

#[test]
fn a_forged_checkpoint_gives_rows_or_an_error() {
    for_each_query(|_, query| {
        let (log, mut refusals) = (Log::default(), 0);
        for seed in crate::seeds(2) {
            let rng = &mut Rng::with_seed(seed);
            let lines = script::random(rng);
            let (before, after) = lines.split_at(rng.usize(40..80));
            let mut session = log.start(query);
            log.play(&mut session, before)?;
            let saved = session.save()?;
            for attempt in 0..40 {
                let forged = forge(&saved, rng);
                match log
                    .restore(query, &forged)
                    .and_then(|it| log.finish(it, after))
                {
                    Err(fault @ (RunError::Panic(_) | RunError::Internal(_))) => {
                        return Err(format!("seed {seed}, attempt {attempt}: {fault}").into());
                    }
                    outcome => refusals += usize::from(outcome.is_err()),
                }
            }
        }
        Ok((refusals > 0).then_some(()).ok_or("nothing was refused")?)
    });
}

/// Changes a few bytes where they lie, most often among the operators', and mends the checksum.
fn forge(saved: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = saved[..saved.len() - 4].to_vec();
    for _ in 0..rng.usize(1..3) {
        let at = rng.usize(..bytes.len()).max(rng.usize(..bytes.len()));
        let len = rng.usize(1..9).min(bytes.len() - at);
        match rng.u8(..6) {
            0 => bytes[at] = rng.u8(..),
            1 => bytes[at] ^= 1 << rng.u8(..8),
            2 => bytes[at] = bytes[at].wrapping_add([1, 255][rng.usize(..2)]),
            3 => bytes[at..at + len].fill([0, 255][rng.usize(..2)]),
            4 => bytes[at..at + len].rotate_left(1),
            _ => {
                let from = rng.usize(..=bytes.len() - len);
                bytes.copy_within(from..from + len, at);
            }
        }
    }
    bytes.extend(crc32(&bytes).to_le_bytes());
    bytes
}

fn crc32(bytes: &[u8]) -> u32 {
    let shift = |sum: u32, _| (sum >> 1) ^ ((sum & 1) * 0xedb8_8320);
    !bytes
        .iter()
        .fold(!0, |sum, &byte| (0..8).fold(sum ^ u32::from(byte), shift))
}

/// `tests/stored/sessions/README.md` says what the files are.
#[test]
fn stored_checkpoints_still_go_on() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/sessions");
    let script = fs::read_to_string(folder.join("script.txt")).unwrap();
    let (before, after) = script.split_once("save\n").unwrap();
    let [before, after] = [before, after].map(|it| Vec::from_iter(it.lines().map(String::from)));
    for_each_query(|name, query| {
        let log = Log::default();
        let mut session = log.start(query);
        log.play(&mut session, &before)?;
        log.take();
        let file = format!("{name}.checkpoint");
        if let Some(set) = std::env::var_os("STORE").map(|set| folder.join(set)) {
            fs::create_dir_all(&set)?;
            if !set.join(&file).exists() {
                fs::write(set.join(&file), session.save()?)?;
            }
        }
        let expected = log.finish(session, &after)?;
        let sets = fs::read_dir(&folder)?.map(|set| set.unwrap().path());
        let stored = Vec::from_iter(sets.filter_map(|set| fs::read(set.join(&file)).ok()));
        for saved in &stored {
            compare(&log.finish(log.restore(query, saved)?, &after)?, &expected)?;
        }
        Ok(stored.first().map(drop).ok_or("none is stored")?)
    });
}

#[test]
fn a_function_that_cannot_be_saved_is_refused_by_name() {
    let check = |query: CompiledQuery, name: &str| {
        let mut session = query.start(Sink::rows(|_| {})).unwrap();
        let refusal = session.save().unwrap_err().to_string();
        assert!(
            refusal.contains(name) && refusal.contains("cannot be saved"),
            "{refusal}"
        );
        session.finish().unwrap();
    };
    let unsavable = |sql| compile_with(sql, [queries::product(), queries::numbered()]);
    check(
        unsavable("SELECT k, product(x) FROM s GROUP BY k"),
        "`product`",
    );
    check(
        unsavable("SELECT STREAM product(x) OVER (ROWS 2 PRECEDING) FROM s"),
        "`product`",
    );
    check(
        unsavable("SELECT * FROM TABLE(numbered(CURSOR(SELECT id FROM s)))"),
        "`numbered`",
    );
    let sql = "CREATE STREAM s (id BIGINT);
               CREATE FUNCTION echo(c CURSOR) RETURNS TABLE (id BIGINT) LANGUAGE PROCESS AS 'cat';
               SELECT * FROM TABLE(echo(CURSOR(SELECT id FROM s)))";
    check(
        Query::builder(sql).allow_code().compile().unwrap(),
        "`echo`",
    );
}

/// A sketch has registers only once it has seen many values, and a set has been swept.
#[test]
fn large_collectors_are_restored() {
    let query = compile("SELECT APPROX_COUNT_DISTINCT(id), COUNT(DISTINCT id % 700) FROM s");
    let (log, lines) = (
        Log::default(),
        (0..6000).map(|id| format!("s {{\"id\":{id}}}")),
    );
    let lines = Vec::from_iter(lines);
    let mut session = log.start(&query);
    log.play(&mut session, &lines[..3000]).unwrap();
    let restored = log.restore(&query, &session.save().unwrap()).unwrap();
    let [got, expected] = [restored, session].map(|it| log.finish(it, &lines[3000..]).unwrap());
    assert_eq!(got, expected);
    assert!(got[0].ends_with("Integer(700)]"), "{got:?}");
}

#[test]
fn groups_go_on_under_another_number_of_threads() {
    let check = |sql: &&str| {
        let (folder, mut text) = (Folder::new(), String::from("k,n\n"));
        let run = |options: &[&str]| {
            let outcome = folder.run(
                WEIR,
                &[&[*sql, "--block-bytes", "300"], options].concat(),
                b"",
            );
            Vec::from_iter((outcome.stdout + &outcome.stderr).lines().map(String::from))
        };
        let mut got = Vec::new();
        for (round, threads) in ["4", "1", "3", "2"].into_iter().enumerate() {
            text.extend((900 * round..900 * (round + 1)).map(|n| format!("k{},{n}\n", n * n % 37)));
            folder.write("a.csv", &text);
            got = run(&["--state", "state", "--threads", threads]);
        }
        assert!(got[0].contains("\"rows\":"), "{got:?}");
        compare(&got, &run(&[])).err()
    };
    let queries = [
        "SELECT COUNT(*) AS \"rows\", SUM(n), MAX(k), COUNT(DISTINCT k) FROM 'a.csv'",
        "SELECT k, COUNT(*) AS \"rows\", MEDIAN(n), LAST_VALUE(n), LIST(n) FROM 'a.csv' GROUP BY k",
    ];
    check_all(&queries, check);
}
