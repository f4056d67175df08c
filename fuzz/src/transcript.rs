//! All that a run shows its user, for comparison with another run.

use weir::{Consumers, OutputFormat, Report, RunError, Sink};

#[derive(Debug, PartialEq)]
pub struct Transcript {
    rows: String,
    rejects: Vec<String>,
    /// The number of records, or the error.
    ending: Result<u64, String>,
}

impl Transcript {
    pub fn of(run: impl FnOnce(Consumers<'_>) -> Result<Report, RunError>) -> Self {
        let (mut rows, mut rejects) = (Vec::new(), Vec::new());
        let consumers = Consumers::new([Sink::writer(&mut rows, OutputFormat::Json)]);
        let ending = run(consumers.on_reject(|reject| rejects.push(format!("{reject:?}"))));
        if let Err(bug @ (RunError::Internal(_) | RunError::Panic(_))) = &ending {
            panic!("{bug}");
        }
        Self {
            rows: String::from_utf8(rows).expect("output is UTF-8"),
            rejects,
            ending: ending.map(|it| it.records).map_err(|it| it.to_string()),
        }
    }
}
