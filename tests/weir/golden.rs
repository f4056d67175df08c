//! Runs the scripts in `tests/sql`, whose README gives their form.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::{env, fs};

use crate::program::{Folder, Outcome, check_all, in_parallel, package_files};

/// The ways in which each case runs. None may change what it prints.
const MODES: &[Mode] = &[
    Mode::files("--threads 1"),
    Mode::files("--speculation eager"),
    Mode::files("--speculation eager --block-bytes 64 --threads 3"),
    Mode::files("--speculation off --block-bytes 7 --threads 2"),
    Mode {
        is_pipe: true,
        ..Mode::files("--block-bytes 200")
    },
    Mode {
        is_compiled: true,
        ..Mode::files("--speculation eager --block-bytes 64")
    },
];

/// Starts the one warning that a pipe gets and a file does not.
const PIPE_WARNING: &str = "warning: the first records of";

#[derive(Debug)]
struct Mode {
    options: &'static str,
    is_pipe: bool,
    is_compiled: bool,
}

impl Mode {
    const fn files(options: &'static str) -> Self {
        Self {
            options,
            is_pipe: false,
            is_compiled: false,
        }
    }
}

struct Case {
    title: String,
    /// The script's text from the end of the previous case's result to the start of this one's.
    lead: String,
    files: BTreeMap<String, Arc<[u8]>>,
    arguments: String,
    sql: String,
    expected: String,
}

#[test]
fn scripts_print_what_they_say() {
    let filter = env::var("SCRIPT").unwrap_or_default();
    let mut cases = Vec::new();
    for path in package_files("tests/sql", "txt") {
        let name = path.file_stem().unwrap().to_string_lossy();
        if name.contains(&filter) {
            let mut script = parse(&name, &fs::read_to_string(&path).unwrap());
            if env::var_os("BLESS").is_some() {
                fs::write(&path, bless(&mut script)).unwrap();
            }
            cases.extend(script);
        }
    }
    check_all(&cases, Case::fault);
}

fn parse(script: &str, text: &str) -> Vec<Case> {
    let text = format!("\n{text}");
    let mut sections = text.split("\n=== ");
    let mut lead = sections.next().unwrap_or_default().to_owned();
    let (mut cases, mut files) = (Vec::new(), BTreeMap::new());
    for section in sections {
        let (title, body) = section.split_once('\n').unwrap_or((section, ""));
        if let Some(file) = title.strip_prefix("file ") {
            let name = file.trim_end_matches(" (escaped)");
            files.insert(name.to_owned(), content(body, name != file).into());
            lead += &format!("\n=== {section}");
            continue;
        }
        let (request, result) = body.split_once("\n---").unwrap_or((body.trim_end(), ""));
        let with_arguments = request.strip_prefix("$ ");
        let parts = with_arguments.and_then(|it| it.split_once('\n'));
        let (arguments, sql) = parts.unwrap_or(("", request));
        lead += &format!("\n=== {title}\n{request}\n");
        cases.push(Case {
            title: format!("{script}: {title}"),
            lead: std::mem::take(&mut lead),
            files: files.clone(),
            arguments: arguments.to_owned(),
            sql: with_included_files(sql),
            expected: format!("---{}\n", result.trim_end_matches('\n')),
        });
    }
    assert!(lead.is_empty(), "{script} must end with a case");
    cases
}

fn with_included_files(sql: &str) -> String {
    let expand = |line: &str| match line.strip_prefix('@') {
        Some(path) => {
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path.trim_end());
            fs::read_to_string(path).unwrap()
        }
        None => line.to_owned(),
    };
    sql.split_inclusive('\n').map(expand).collect()
}

fn content(body: &str, is_escaped: bool) -> Vec<u8> {
    let mut text = String::new();
    for line in body.trim_end_matches('\n').split_terminator('\n') {
        let repeated = line.split_once("× ");
        let repeated = repeated.and_then(|(count, line)| Some((count.parse().ok()?, line)));
        let (count, line) = repeated.unwrap_or((1, line));
        text += &format!("{line}\n").repeat(count);
    }
    if !is_escaped {
        return text.into_bytes();
    }
    let text = text.replace("\\\n", "");
    let mut pieces = text.split("\\x");
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend(piece[2..].bytes());
    }
    bytes
}

/// Takes what the cases print for what they should, and returns the script that says so.
fn bless(cases: &mut [Case]) -> String {
    let results = in_parallel(cases, |case| case.run(&MODES[0]));
    let mut text = String::new();
    for (case, result) in cases.iter_mut().zip(results) {
        text.extend([&case.lead, &result].map(String::as_str));
        case.expected = result;
    }
    text.trim_start().to_owned()
}

impl Case {
    fn fault(&self) -> Option<String> {
        let modes = MODES.iter().filter(|mode| !mode.is_pipe || self.can_pipe());
        let mut modes = modes.filter(|mode| !mode.is_compiled || self.can_compile());
        modes.find_map(|mode| {
            let (title, expected, got) = (&self.title, &self.expected, self.run(mode));
            let fault = || format!("{title}\nwith {mode:?}, expected\n{expected}but got\n{got}");
            (got != *expected).then(fault)
        })
    }

    /// A wrong query is refused later on a pipe, and in other words.
    fn can_pipe(&self) -> bool {
        !self.expected.contains("--- exit 2") && !self.title.ends_with("(files only)")
    }

    fn can_compile(&self) -> bool {
        !["DESCRIBE", "EXPLAIN"]
            .iter()
            .any(|it| self.sql.contains(it))
    }

    fn run(&self, mode: &Mode) -> String {
        let is_named = |name: &&String| self.sql.contains(*name) || self.arguments.contains(*name);
        let piped = self.files.keys().find(is_named).filter(|_| mode.is_pipe);
        let folder = Folder::new();
        folder.write("query.sql", &self.sql);
        for (name, content) in &self.files {
            folder.write(name, content);
        }
        // Through a link, the pipe keeps the name that messages and detection go by.
        if let Some(path) = piped.map(|name| folder.path(name)) {
            fs::remove_file(&path).unwrap();
            std::os::unix::fs::symlink("/dev/stdin", path).unwrap();
        }
        let options = format!("-f query.sql --output-format csv {}", mode.options);
        let stdin = piped.map_or(&[][..], |name| &self.files[name]);
        let prelude = if mode.is_compiled {
            include_str!("compiled.sh")
        } else {
            ""
        };
        let script = format!("options='{options}'\n{prelude}weir {}", self.arguments);
        spell(&folder.shell(&options, &script, stdin))
    }
}

fn spell(outcome: &Outcome) -> String {
    let Outcome { status, stdout, .. } = outcome;
    let messages = outcome.stderr.split_inclusive('\n');
    let stderr: String = (messages.filter(|it| !it.starts_with(PIPE_WARNING))).collect();
    let text = format!("---\n{stdout}");
    match status {
        Some(0) if stderr.is_empty() && !text.ends_with("\n\n") => text,
        Some(status) => format!("{text}--- exit {status}\n{stderr}"),
        None => format!("{text}--- killed\n{stderr}"),
    }
}
