//! The examples in the README, the manual and the function table do what they say.

use std::fs;

use weir::{Query, Sink};
use weir_ir::Function;

use crate::program::{Folder, check_all, package_files};

/// In a `console` block, `$ ` starts a command, and the lines after it are what a terminal shows.
#[test]
fn console_blocks_print_what_they_show() {
    let mut examples = Vec::new();
    for page in [package_files(".", "md"), package_files("docs", "md")].concat() {
        let text = fs::read_to_string(&page).unwrap();
        let blocks = text.split("```console").skip(1);
        let blocks = blocks.map(|block| block.split_once("```").unwrap().0);
        let commands = blocks.flat_map(|block| block.split("\n$ ").skip(1));
        examples.extend(commands.map(split_command));
    }
    check_all(&examples, |(command, shown)| {
        let folder = Folder::new();
        let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");
        std::os::unix::fs::symlink(examples, folder.path("examples")).unwrap();
        let script = command.replace("cargo run --release --", "weir");
        let outcome = folder.shell("--output-format table", &script, &[]);
        let got = outcome.stderr + &outcome.stdout;
        (got.trim_end() != shown.trim_end()).then(|| format!("$ {command}{got}"))
    });
}

/// A command runs on past a backslash, and while a double quote is open.
fn split_command(example: &str) -> (String, String) {
    let (mut command, mut lines) = (String::new(), example.split_inclusive('\n'));
    for line in lines.by_ref() {
        command += line;
        let quotes = command.matches('"').count() - command.matches("\\\"").count();
        if quotes.is_multiple_of(2) && !line.ends_with("\\\n") {
            break;
        }
    }
    (command, lines.collect())
}

#[test]
fn each_function_gives_its_example() {
    let examples = Vec::from_iter(Function::public().map(|it| it.definition().example));
    check_all(&examples, |(call, expected)| {
        let got = evaluate(call).unwrap_or_else(|error| format!("an error: {error}"));
        (got != *expected).then(|| format!("{call} should be {expected}, and is {got}"))
    });
}

fn evaluate(call: &str) -> Result<String, weir::Error> {
    let mut spelling = String::new();
    let query = Query::builder(format!("SELECT {call}")).prepare()?;
    query.run(Sink::rows(|row| match row[0] {
        weir::Value::Null => spelling += "NULL",
        value => spelling += &value.to_string(),
    }))?;
    Ok(spelling)
}
