//! The `help` command.

use std::io::{self, Write};

use weir_ir::Function;

use crate::RunError;
use crate::compile::catalog::suggestion;

const OVERVIEW: &str = "\
SQL, which ends with a semicolon:
  select ...;         a result as it stands, as in: select * from 'app.log' limit 5;
  live select ...;    a result that is kept up to date, until Ctrl-C
  describe NAME;      the columns of a table, a view or a 'file'
  create ...;         a stream, a table, a view or a function, for this session
  insert, delete ...; change a server's table

Commands, which need none:
  listtables          what there is to select from
  connect [ADDRESS]   use a server; by default, 127.0.0.1:10080
  disconnect          use files again
  shutdown            stop the server
  format [NAME]       print as table, json, csv, tsv, markdown, logfmt, raw or excel
  help [FUNCTION]     this, or how to call a function
  quit                leave; so does Ctrl-D

Tab completes, Ctrl-R searches the history, and Ctrl-C stops a query.
";

pub fn print(topic: &str) -> Result<(), RunError> {
    let name = topic.trim_end_matches(['(', ')']).to_lowercase();
    let mut text = String::from_iter(Function::named(&name).map(|it| usage(&name, it)));
    if name.is_empty() || super::statement::Command::parse(&name).is_some() {
        text += OVERVIEW;
    } else if text.is_empty() {
        if !weir_frontend::function_names().any(|it| it == name) {
            let hint = suggestion(&name, weir_frontend::function_names().map(String::from));
            let hint = hint.unwrap_or_default();
            return Err(RunError::Usage(format!(
                "there is no function `{name}`{hint}"
            )));
        }
        text = format!("{name} is in the manual's pages on the language and on windows\n");
    }
    // Whoever has closed the output has seen enough.
    _ = io::stdout().write_all(text.as_bytes());
    Ok(())
}

fn usage(name: &str, function: Function) -> String {
    let definition = function.definition();
    let required = definition.parameters.len() - definition.optional;
    let parameters = definition.parameters.iter().enumerate();
    let parameters = parameters.map(|(at, (name, _))| match at < required {
        true => (*name).to_owned(),
        false => format!("[{name}]"),
    });
    let parameters = Vec::from_iter(parameters.chain(definition.variadic.then(|| "...".into())));
    let (summary, (call, result)) = (definition.summary, definition.example);
    format!(
        "{name}({})\n  {summary}\n  {call} is {result}\n",
        parameters.join(", ")
    )
}
