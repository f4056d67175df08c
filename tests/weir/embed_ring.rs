//! A ring between a host and `weir`, and what becomes of it when either dies or it is damaged.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;

use weir::{Input, RingWriter};

use crate::program::{Folder, Outcome, WEIR};

const NUMBERS: [&str; 4] = ["--output-format", "raw", "SELECT n FROM s", "ring"];

fn open(folder: &Folder) -> RingWriter {
    RingWriter::open(folder.path("ring"), 4096, "n,text").unwrap()
}

fn record(n: usize) -> Vec<u8> {
    format!("{n},\"two\nlines{}\"", "!".repeat(n % 50)).into()
}

fn read(folder: &Folder) -> Outcome {
    folder.run(WEIR, &NUMBERS, b"")
}

fn lines(numbers: std::ops::Range<usize>) -> String {
    numbers.map(|n| format!("{n}\n")).collect()
}

#[test]
fn a_full_ring_holds_its_writer_back_and_loses_nothing() {
    let folder = Folder::new();
    let mut writer = open(&folder);
    let fitted = (0..)
        .take_while(|&n| writer.try_publish(&record(n)).unwrap())
        .count();
    assert!((50..200).contains(&fitted));
    let outcome = std::thread::scope(|scope| {
        scope.spawn(move || {
            (fitted..5000).for_each(|n| writer.publish(&record(n)).unwrap());
            writer.close();
        });
        read(&folder)
    });
    assert_eq!((outcome.status, outcome.stderr.as_str()), (Some(0), ""));
    assert!(outcome.stdout == lines(0..5000));
    assert_eq!(read(&folder).stdout, "");
}

#[test]
fn a_writer_that_dies_in_a_record_leaves_none_of_it() {
    let folder = Folder::new();
    open(&folder).publish(&record(0)).unwrap();
    let file = File::options()
        .write(true)
        .open(folder.path("ring"))
        .unwrap();
    file.write_all_at(b"99,\"half of a rec", 4097 + record(0).len() as u64)
        .unwrap();
    // A child that another test is starting may hold the lock for a moment.
    let reopen = || RingWriter::open(folder.path("ring"), 0, "n,text").ok();
    let mut writer = std::iter::repeat_with(reopen)
        .take(1_000_000)
        .flatten()
        .next()
        .unwrap();
    writer.publish(&record(1)).unwrap();
    writer.close();
    assert_eq!(read(&folder).stdout, lines(0..2));
}

#[test]
fn a_reader_that_is_killed_is_followed_by_the_next() {
    let folder = Folder::new();
    let mut writer = open(&folder);
    let publisher = std::thread::spawn(move || {
        (0..3000).for_each(|n| writer.publish(&record(n)).unwrap());
        writer.close();
    });
    let mut unseen = 0;
    for kill_at in [400, 1500, usize::MAX] {
        let mut child = folder.start(WEIR, &NUMBERS);
        let mut expected = None;
        for line in BufReader::new(child.stdout.take().unwrap()).lines() {
            let n: usize = line.unwrap().parse().unwrap();
            // The last rows of a killed reader may be given again, and none may be skipped.
            assert!(
                expected.map_or(n <= unseen && unseen - n < 400, |it| n == it),
                "{n} after {unseen}"
            );
            (expected, unseen) = (Some(n + 1), unseen.max(n + 1));
            if n == kill_at {
                child.kill().unwrap();
            }
        }
        assert_eq!(Outcome::from(child.wait_with_output().unwrap()).stderr, "");
    }
    publisher.join().unwrap();
    assert_eq!(unseen, 3000);
}

#[test]
fn misuse_of_a_ring_is_an_error() {
    let folder = Folder::new();
    let (path, mut writer) = (folder.path("ring"), open(&folder));
    folder.write("notes", "keep me");
    let _reader = Input::path(&path).unwrap();
    for (error, part) in [
        (
            RingWriter::open(&path, 0, "n,text").err(),
            "has a writer already",
        ),
        (Input::path(&path).err(), "has a reader already"),
        (
            RingWriter::open(folder.path("notes"), 0, "").err(),
            "not a ring",
        ),
        (writer.try_publish(&[b'x'; 2048]).err(), "too long"),
    ] {
        let message = error.expect(part).to_string();
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_corrupt_ring_is_an_error() {
    let damage = |harm: &dyn Fn(File) -> std::io::Result<()>| {
        let folder = Folder::new();
        let mut writer = open(&folder);
        writer.publish(&record(0)).unwrap();
        writer.close();
        harm(
            File::options()
                .write(true)
                .open(folder.path("ring"))
                .unwrap(),
        )
        .unwrap();
        let outcome = read(&folder);
        assert_eq!(
            (outcome.status, outcome.stdout.as_str()),
            (Some(1), ""),
            "{outcome:?}"
        );
        assert!(
            outcome.stderr.contains("the ring is corrupt"),
            "{outcome:?}"
        );
    };
    // The capacity, the header's length, the checksum, the two counts, and the header.
    for offset in [8, 16, 24, 128, 256, 384] {
        for word in [5000, 1 << 40, u64::MAX] {
            damage(&|file| file.write_all_at(&word.to_ne_bytes(), offset));
        }
    }
    damage(&|file| file.write_all_at(&3u64.to_ne_bytes(), 128));
    for size in [100, 4096 + 1024, 8000] {
        damage(&|file| file.set_len(size));
    }
}
