//! Any file is peeled, detected and read alike, however it is cut into blocks and by either path.

use std::io::Cursor;
use std::num::NonZeroUsize;

use weir::{Error, Input, Options, Query, RunError, Speculation};

use crate::transcript::Transcript;

pub fn check(bytes: &[u8]) {
    let general = read(bytes, Speculation::Off, 1 << 16);
    assert_eq!(general, read(bytes, Speculation::Eager, 200));
}

fn read(bytes: &[u8], speculation: Speculation, block_bytes: usize) -> Transcript {
    let options = Options {
        speculation,
        block_bytes: NonZeroUsize::new(block_bytes),
        ..Options::default()
    };
    let input = Input::from_reader("log", Cursor::new(bytes.to_vec()));
    let builder = Query::builder("SELECT * FROM log").options(options);
    Transcript::of(|consumers| match builder.input(input).prepare() {
        Ok(query) => query.run(consumers),
        Err(Error::Run(error)) => Err(error),
        Err(Error::Query(fault)) => Err(RunError::Usage(fault.to_string())),
    })
}
