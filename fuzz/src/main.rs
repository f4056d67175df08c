//! The fuzz targets, as one program. `WEIR_FUZZ` names the one to run.

#![no_main]

mod checkpoint;
mod file;
mod format;
mod sql;
mod transcript;

use std::sync::LazyLock;

type Target = Box<dyn Fn(&[u8]) + Send + Sync>;

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("WEIR_FUZZ").expect("WEIR_FUZZ names a target");
    match name.as_str() {
        "sql" => Box::new(sql::check),
        "file" => Box::new(file::check),
        "checkpoint" => {
            let subjects = checkpoint::Subjects::new();
            Box::new(move |bytes| subjects.check(bytes))
        }
        name => {
            let rivals = format::Rivals::new(name);
            Box::new(move |records| rivals.check(records))
        }
    }
});

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&TARGET), |bytes: &[u8]| TARGET(bytes));
