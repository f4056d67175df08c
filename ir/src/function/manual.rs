//! Keeps the tables of the manual's function page in step with the table of functions.

use std::fmt::Write;
use std::{env, fs};

use super::{Definition, Function, Parameter, Returns};
use crate::Type;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/functions.md");

/// The table that follows this and a section's name is generated. All else is edited in place.
const MARKER: &str = "<!-- functions: ";

fn signature(definition: &Definition) -> String {
    let required = definition.parameters.len() - definition.optional;
    let mut list = String::new();
    for (index, (name, parameter)) in definition.parameters.iter().enumerate() {
        let open = if index < required { "" } else { "[" };
        let comma = if index == 0 { "" } else { ", " };
        let ty = match parameter.ty() {
            _ if *parameter == Parameter::Json => " JSON".into(),
            Type::Any | Type::Varchar => String::new(),
            ty => format!(" {ty}"),
        };
        write!(list, "{open}{comma}{name}{ty}").unwrap();
    }
    let more = if definition.variadic { ", ..." } else { "" };
    let close = "]".repeat(definition.optional);
    format!("{}({list}{more}{close})", definition.names[0])
}

fn row(definition: &Definition) -> String {
    let returns = match definition.returns {
        Returns::Type(ty) => ty.to_string(),
        Returns::First | Returns::Common => "as given".into(),
    };
    let aliases = match &definition.names[1..] {
        [] => String::new(),
        names => format!(" Also named `{}`.", names.join("`, `")),
    };
    let (call, result) = definition.example;
    assert!(!call.is_empty(), "{} has no example", definition.names[0]);
    let cells = [
        format!("`{}`", signature(definition)),
        returns,
        format!("{}{aliases}", definition.summary),
        format!("`{call}` → `{result}`"),
    ];
    let cells = cells.map(|cell| cell.replace('|', "\\|"));
    format!("| {} |\n", cells.join(" | "))
}

fn refreshed(page: &str) -> String {
    let mut unlisted: Vec<_> = Function::public().map(Function::definition).collect();
    let mut lines = page.lines().peekable();
    let mut fresh = String::new();
    while let Some(line) = lines.next() {
        writeln!(fresh, "{line}").unwrap();
        if line.starts_with(MARKER) {
            while lines.next_if(|line| line.starts_with('|')).is_some() {}
            fresh += "| Function | Returns | Meaning | Example |\n|---|---|---|---|\n";
            let is_here = |it: &mut &Definition| line == format!("{MARKER}{:?} -->", it.section);
            fresh.extend(unlisted.extract_if(.., is_here).map(row));
        }
    }
    assert!(
        unlisted.is_empty(),
        "no marker for {:?}",
        unlisted[0].section
    );
    fresh
}

#[test]
fn the_page_is_up_to_date() {
    let page = fs::read_to_string(PAGE).unwrap();
    let fresh = refreshed(&page);
    if env::var_os("BLESS").is_some() {
        return fs::write(PAGE, fresh).unwrap();
    }
    assert!(
        fresh.lines().eq(page.lines()),
        "docs/functions.md is stale: run `BLESS=1 cargo test -p weir-ir manual`"
    );
}
