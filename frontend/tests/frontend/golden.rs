//! Files of cases: SQL, a line of dashes, and what is expected. `BLESS=1` rewrites the latter.

use weir_frontend::Diagnostic;

const BETWEEN_CASES: &str = "\n\n\n";
const BEFORE_RESULT: &str = "\n----\n";

fn path(file: &str) -> String {
    format!("{}/tests/frontend/cases/{file}", env!("CARGO_MANIFEST_DIR"))
}

/// The SQL of each case in a file.
pub fn inputs(file: &str) -> Vec<String> {
    let text = std::fs::read_to_string(path(file)).unwrap();
    let input = |case: &str| case.split(BEFORE_RESULT).next().unwrap().to_owned();
    text.trim_end().split(BETWEEN_CASES).map(input).collect()
}

pub fn check(file: &str, run: impl Fn(&str) -> String) {
    let case = |sql: &String| format!("{sql}{BEFORE_RESULT}{}", run(sql).trim_end());
    let actual: Vec<_> = inputs(file).iter().map(case).collect();
    if std::env::var_os("BLESS").is_some() {
        return std::fs::write(path(file), actual.join(BETWEEN_CASES) + "\n").unwrap();
    }
    let expected = std::fs::read_to_string(path(file)).unwrap();
    for (actual, expected) in actual.iter().zip(expected.trim_end().split(BETWEEN_CASES)) {
        assert!(
            actual == expected,
            "in {file}, expected\n{expected}\n\nbut got\n{actual}"
        );
    }
}

pub fn render(error: &Diagnostic, sql: &str) -> String {
    let help = error
        .help
        .as_ref()
        .map_or(String::new(), |help| format!("\nhelp: {help}"));
    format!(
        "error at `{}`: {}{help}",
        &sql[error.span.range()],
        error.message
    )
}

/// Runs `test` on the stack that a spawned thread has by default.
pub fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    let thread = std::thread::Builder::new().stack_size(2 << 20).spawn(test);
    thread.unwrap().join().unwrap();
}
