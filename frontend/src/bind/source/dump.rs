//! Reads the tables of a PostgreSQL, MySQL or SQLite dump as declarations.

use sqlparser::ast::{
    AlterTableOperation, ColumnOption, CreateTable, DataType, Expr, ObjectName, Statement,
    TableConstraint,
};
use sqlparser::dialect::{Dialect, MySqlDialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::parser::Parser;
use weir_ir::Type;

use super::Declaration;
use super::options::quoted;
use crate::ast::{Ident, TypeName};
use crate::bind::value::type_named;
use crate::diagnostic::Span;

/// How many semicolons, in comments and defaults, a statement may have before its own.
const MOST_INNER_SEMICOLONS: usize = 64;

/// Statements that cannot be parsed are skipped, as dumps are full of those.
pub fn tables(dump: &str) -> Vec<Declaration> {
    let mut tables: Vec<Declaration> = Vec::new();
    for statement in table_statements(dump) {
        match statement {
            Statement::CreateTable(table) => tables.push(declaration(&table)),
            Statement::AlterTable(alter) => {
                let table = tables
                    .iter_mut()
                    .rfind(|table| table.source.name == own_name(&alter.name));
                let mut keys = alter
                    .operations
                    .iter()
                    .filter_map(|operation| match operation {
                        AlterTableOperation::AddConstraint { constraint, .. } => {
                            primary_key(constraint)
                        }
                        _ => None,
                    });
                if let Some((table, key)) = table.zip(keys.next()) {
                    table.key = key;
                }
            }
            _ => {}
        }
    }
    tables
}

/// Parses only what starts a line, or follows a `;`, as a statement about a table. The rest is
/// mostly data.
fn table_statements(dump: &str) -> Vec<Statement> {
    let (mut statements, mut at, mut is_in_data) = (Vec::new(), 0, false);
    for piece in dump.split_inclusive(['\n', ';']) {
        let text = piece.trim().trim_start_matches('\u{feff}');
        if is_in_data {
            is_in_data = text != "\\.";
        } else if text.starts_with("COPY ") && text.ends_with("FROM stdin;") {
            is_in_data = true;
        } else if is_about_a_table(text) {
            statements.extend(parse_first(dump[at..].trim_start_matches('\u{feff}')));
        }
        at += piece.len();
    }
    statements
}

fn is_about_a_table(text: &str) -> bool {
    let mut words = text.split_whitespace();
    let is = |word: &str, keyword| word.eq_ignore_ascii_case(keyword);
    words
        .next()
        .is_some_and(|first| is(first, "create") || is(first, "alter"))
        && words.take(2).any(|word| is(word, "table"))
}

fn parse_first(text: &str) -> Option<Statement> {
    let dialects: [&dyn Dialect; 3] = [&PostgreSqlDialect {}, &MySqlDialect {}, &SQLiteDialect {}];
    let ends = text
        .match_indices(';')
        .map(|(at, _)| at)
        .chain([text.len()]);
    ends.take(MOST_INNER_SEMICOLONS).find_map(|end| {
        dialects.iter().find_map(|dialect| {
            Parser::parse_sql(*dialect, &text[..end])
                .ok()?
                .into_iter()
                .next()
        })
    })
}

fn declaration(table: &CreateTable) -> Declaration {
    let mut declaration = Declaration::inferred(own_name(&table.name), None, Span::default());
    declaration.is_table = true;
    declaration.is_timeless = true;
    for column in &table.columns {
        let (name, ty) = (&column.name.value, type_of(&column.data_type));
        for option in &column.options {
            match option.option {
                ColumnOption::PrimaryKey(_) => declaration.key.push(quoted(name, Span::default())),
                ColumnOption::NotNull if ty == Type::Timestamp => declaration.is_timeless = false,
                _ => {}
            }
        }
        declaration.source.declared.push((name.clone(), ty));
    }
    declaration
        .key
        .extend(table.constraints.iter().filter_map(primary_key).flatten());
    declaration
}

/// Without its schema.
fn own_name(name: &ObjectName) -> &str {
    name.0
        .last()
        .and_then(|part| part.as_ident())
        .map_or("", |ident| &ident.value)
}

fn primary_key(constraint: &TableConstraint) -> Option<Vec<Ident>> {
    let TableConstraint::PrimaryKey(key) = constraint else {
        return None;
    };
    let names = key.columns.iter().map(|column| match &column.column.expr {
        Expr::Identifier(name) => Some(quoted(&name.value, Span::default())),
        _ => None,
    });
    names.collect()
}

/// A type that has no exact match is left to be inferred.
fn type_of(written: &DataType) -> Type {
    let written = written.to_string().to_uppercase();
    let mut words = written
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let name = words.next().unwrap_or_default();
    let arguments: Vec<u32> = words.map_while(|word| word.parse().ok()).collect();
    match (name, arguments.as_slice()) {
        _ if written.contains('[')
            || written.starts_with("BIGINT") && written.contains("UNSIGNED") =>
        {
            Type::Any
        }
        ("NUMERIC" | "DECIMAL", []) | ("TINYINT", [1]) => Type::Any,
        ("SERIAL" | "SMALLSERIAL" | "BIGSERIAL" | "MEDIUMINT", _) => Type::BigInt,
        ("TINYTEXT" | "MEDIUMTEXT" | "LONGTEXT" | "CITEXT" | "ENUM" | "INET", _) => Type::Varchar,
        _ => {
            let span = Span::default();
            type_named(&TypeName {
                name: quoted(name, span),
                arguments,
                span,
            })
            .unwrap_or(Type::Any)
        }
    }
}
