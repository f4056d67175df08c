//! Writes, rotations, reads and restarts in random order. Each line must be given exactly once.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use fastrand::Rng;
use tempfile::TempDir;
use weir_ir::Source;

use super::{Selection, Tracker};
use crate::row::PADDING;
use crate::source::{Blocks, Framer, Input, Next, Ring};

/// A header, and what comes before and after the number of each record.
const SPELLINGS: [(&str, &str, &str); 5] = [
    ("", "{\"n\":\"<", ">\"}\n"),
    ("kind,n\n", "row,<", ">\n"),
    ("", "2026-03-01T10:00:00Z stdout F {\"n\":\"<", ">\"}\n"),
    ("", "2026-03-01 10:00:00 ERROR <", ">\n\tat Main.run\n"),
    ("#Fields: kind n\n", "row <", ">\n"),
];

/// A program that logs, and one that rotates its files.
struct Writer {
    folder: TempDir,
    spelling: (&'static str, &'static str, &'static str),
    file: File,
    /// The rest of a record that is half written.
    unwritten: Vec<u8>,
    records: u64,
    rotated: usize,
}

/// A run, and the last checkpoint of it: what it saved, and how many records it had given.
struct Reading {
    selection: Selection,
    follows: bool,
    tracker: Tracker,
    ring: Ring,
    given: Vec<u64>,
    checkpoint: (Vec<u8>, usize),
}

struct Trial {
    rng: Rng,
    writer: Writer,
    reading: Reading,
}

impl Writer {
    fn path(&self, suffix: &str) -> PathBuf {
        self.folder.path().join(format!("a.log{suffix}"))
    }

    fn create(path: PathBuf) -> File {
        let mut options = OpenOptions::new();
        options.append(true).create(true).open(path).unwrap()
    }

    fn write(&mut self, records: u64, unwritten: usize) {
        let (header, before, after) = self.spelling;
        if self.file.metadata().unwrap().len() == 0 && records > 0 {
            self.file.write_all(header.as_bytes()).unwrap();
        }
        for number in self.records..self.records + records {
            write!(self.unwritten, "{before}{number}{after}").unwrap();
        }
        self.records += records;
        let rest = (self.unwritten).split_off(self.unwritten.len().saturating_sub(unwritten));
        self.file.write_all(&self.unwritten).unwrap();
        self.unwritten = rest;
    }
}

impl Reading {
    fn restart(&mut self) {
        let (saved, given) = &self.checkpoint;
        let selection = self.selection.clone();
        self.tracker = Tracker::new(&Source::default(), selection, self.follows, saved).unwrap();
        self.given.truncate(*given);
    }

    fn save(&mut self) {
        self.checkpoint = (self.tracker.save().unwrap(), self.given.len());
    }

    /// Reads one block, if there is one.
    fn step(&mut self) -> bool {
        let (mut slot, mut spill) = (self.ring.lease(0), Vec::new());
        let Next::Block(block) = self.tracker.next(&mut slot).unwrap() else {
            return false;
        };
        assert_eq!(block.fault, None);
        let padded = Framer::default()
            .frame(&block, &mut slot, &mut spill)
            .padded;
        let text = str::from_utf8(&padded[..padded.len() - PADDING]).unwrap();
        for record in text.split('<').skip(1) {
            let (number, _) = record.split_once('>').expect("no record is cut");
            self.given.push(number.parse().unwrap());
        }
        true
    }
}

impl Trial {
    fn new(seed: u64) -> Self {
        let (mut rng, folder) = (Rng::with_seed(seed), TempDir::new().unwrap());
        let writer = Writer {
            file: Writer::create(folder.path().join("a.log")),
            folder,
            spelling: SPELLINGS[rng.usize(..SPELLINGS.len())],
            unwritten: Vec::new(),
            records: 0,
            rotated: 0,
        };
        let pattern = writer.path(if rng.bool() { "*" } else { "" });
        let inputs = Input::matching(pattern.to_str().unwrap()).unwrap();
        let (selection, follows) = (Selection::of(&inputs).unwrap(), rng.u8(..4) == 0);
        let mut reading = Reading {
            tracker: Tracker::new(&Source::default(), selection.clone(), follows, &[]).unwrap(),
            selection,
            follows,
            ring: Ring::new(1, rng.usize(20..400)).unwrap(),
            given: Vec::new(),
            checkpoint: Default::default(),
        };
        reading.save();
        Self {
            rng,
            writer,
            reading,
        }
    }

    /// Comes between any two things that are done to the files.
    fn meanwhile(&mut self) {
        match self.rng.u8(..16) {
            0..6 => {}
            6..10 => (0..self.rng.u8(1..4)).for_each(|_| _ = self.reading.step()),
            10..13 => while self.reading.step() {},
            13 => self.reading.save(),
            14 => self.reading.restart(),
            _ => {
                self.reading.save();
                self.reading.restart();
            }
        }
    }

    fn make_room(&mut self) {
        for number in (1..=self.writer.rotated).rev() {
            for extension in ["", ".gz"] {
                let path = |number| self.writer.path(&format!(".{number}{extension}"));
                _ = fs::rename(path(number), path(number + 1));
            }
            self.meanwhile();
        }
        self.writer.rotated += 1;
    }

    /// The writer goes on with the renamed file for a while.
    fn rename(&mut self) {
        self.make_room();
        fs::rename(self.writer.path(""), self.writer.path(".1")).unwrap();
        self.meanwhile();
        let next = Writer::create(self.writer.path(""));
        self.meanwhile();
        self.writer.write(self.rng.u64(..3), 0);
        self.writer.file = next;
    }

    fn copy_and_truncate(&mut self) {
        self.make_room();
        self.writer.write(0, 0);
        fs::copy(self.writer.path(""), self.writer.path(".1")).unwrap();
        self.meanwhile();
        self.writer.file.set_len(0).unwrap();
    }

    fn compress(&mut self) {
        let number = self.rng.usize(..=self.writer.rotated);
        let Ok(plain) = fs::read(self.writer.path(&format!(".{number}"))) else {
            return;
        };
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&plain).unwrap();
        let archive = encoder.finish().unwrap();
        let mut file = Writer::create(self.writer.path(&format!(".{number}.gz")));
        for part in <[_; 2]>::from(archive.split_at(self.rng.usize(..archive.len()))) {
            file.write_all(part).unwrap();
            self.meanwhile();
        }
        fs::remove_file(self.writer.path(&format!(".{number}"))).unwrap();
    }

    fn run(mut self) -> (Vec<u64>, u64) {
        for _ in 0..self.rng.u8(5..25) {
            match self.rng.u8(..10) {
                0 => self.rename(),
                1 => self.copy_and_truncate(),
                2 => self.compress(),
                3..6 => self.writer.write(self.rng.u64(..4), self.rng.usize(..30)),
                6 => self.writer.write(self.rng.u64(..80), 0),
                _ => self.writer.write(self.rng.u64(..4), 0),
            }
            self.meanwhile();
        }
        self.writer.write(0, 0);
        self.reading.save();
        self.reading.follows = false;
        self.reading.restart();
        while self.reading.step() {}
        (self.reading.given, self.writer.records)
    }
}

#[test]
fn each_line_is_given_once() {
    for seed in 0..std::env::var("SEEDS").map_or(1000, |count| count.parse().unwrap()) {
        let (mut given, written) = Trial::new(seed).run();
        given.sort_unstable();
        assert_eq!(given, Vec::from_iter(0..written), "seed {seed}");
    }
}
