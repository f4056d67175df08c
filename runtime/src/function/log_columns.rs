//! SQLstream's log parsers that cut a line into columns, by place or at delimiters.

use weir_ir::{CastMode, Type};

use super::call::{Call, Fault, Outcome, Output, prepared, quoted};
use super::{cast, text};
use crate::time::Calendar;
use crate::value::Value;

const MOST_COLUMNS: usize = 10_000;

/// `name TYPE type [NOT NULL] [START i [FOR n]]`.
struct Column {
    name: String,
    ty: Type,
    start: Option<i64>,
    length: Option<i64>,
}

impl Column {
    /// Reads a list of descriptions, or a count of text columns.
    fn list(text: &str) -> Result<Vec<Self>, String> {
        if let Ok(count @ ..=MOST_COLUMNS) = text.parse::<usize>() {
            let numbered = |n| Self::parse(&format!("COLUMN{n} TYPE VARCHAR"));
            return Ok((1..=count).filter_map(numbered).collect());
        }
        let mut is_enclosed = false;
        let descriptions = text.split(|it| {
            is_enclosed = it == '(' || (is_enclosed && it != ')');
            it == ',' && !is_enclosed
        });
        let read = |it: &str| {
            let example = "such as 'id TYPE INTEGER START 0 FOR 4'";
            Self::parse(it).ok_or_else(|| format!("{} is not a column, {example}", quoted(it)))
        };
        descriptions.map(read).collect()
    }

    fn parse(description: &str) -> Option<Self> {
        let words: Vec<_> = description.split_whitespace().collect();
        let after = |keyword: &str| {
            let is_keyword = |pair: &&[&str]| pair[0].eq_ignore_ascii_case(keyword);
            Some(words.get(1..)?.windows(2).find(is_keyword)?[1])
        };
        let number = |keyword| after(keyword).map(str::parse::<u32>).transpose().ok();
        Some(Self {
            name: words.first()?.trim_matches('"').into(),
            ty: type_named(after("TYPE")?)?,
            start: number("START")?.map(i64::from),
            length: number("FOR")?.map(i64::from),
        })
    }

    fn write(
        &self,
        field: Option<&str>,
        calendar: &Calendar,
        out: &mut Output,
    ) -> Result<(), Fault> {
        let field = field.map_or(Value::Null, Value::Text);
        let scratch = &mut String::new();
        let value = cast::convert(field, self.ty, CastMode::Strict, calendar, scratch)?;
        Ok(out.member(&self.name, value)?)
    }
}

fn type_named(name: &str) -> Option<Type> {
    Some(match name.split('(').next()?.to_uppercase().as_str() {
        "CHAR" | "CHARACTER" | "VARCHAR" | "TEXT" | "TIME" => Type::Varchar,
        "TINYINT" | "SMALLINT" | "INT" | "INTEGER" | "BIGINT" => Type::BigInt,
        "REAL" | "FLOAT" | "DOUBLE" => Type::Double,
        "DECIMAL" | "NUMERIC" => Type::Number,
        "BOOLEAN" => Type::Boolean,
        "DATE" => Type::Date,
        "TIMESTAMP" => Type::Timestamp,
        _ => return None,
    })
}

pub fn fixed(call: Call<'_>) -> Outcome<'_> {
    let (line, description) = call.take()?;
    let columns = prepared(call.cache, [description], || Column::list(description))?;
    let mut out = Output(call.text);
    for column in columns {
        let start = column.start;
        let start = start.ok_or_else(|| format!("{} needs a START", quoted(&column.name)))?;
        let end = column.length.map_or(i64::MAX, |length| start + length);
        let field = Some(text::slice(line, start, end)).filter(|field| !field.is_empty());
        column.write(field, call.calendar, &mut out)?;
    }
    out.object()
}

pub fn variable(call: Call<'_>) -> Outcome<'_> {
    let (line, description, delimiter, escape, quote): (_, _, &str, Option<&str>, Option<&str>) =
        call.take()?;
    let columns = prepared(call.cache, [description], || Column::list(description))?;
    let first = |text: Option<&str>| text?.chars().next();
    let mut fields = Fields {
        rest: Some(line),
        delimiter,
        escape: first(escape),
        quote: first(quote),
    };
    let mut out = Output(call.text);
    let mut field = String::new();
    for column in columns {
        column.write(fields.next(&mut field), call.calendar, &mut out)?;
    }
    out.object()
}

struct Fields<'a> {
    rest: Option<&'a str>,
    delimiter: &'a str,
    escape: Option<char>,
    quote: Option<char>,
}

impl Fields<'_> {
    fn next<'f>(&mut self, field: &'f mut String) -> Option<&'f str> {
        let mut rest = self.rest.take()?.chars();
        let mut is_quoted = false;
        field.clear();
        loop {
            if !is_quoted && !self.delimiter.is_empty() {
                self.rest = rest.as_str().strip_prefix(self.delimiter);
            }
            let Some(next) = rest.next().filter(|_| self.rest.is_none()) else {
                return Some(field);
            };
            let is_quote = Some(next) == self.quote;
            let is_doubled = is_quoted && rest.as_str().starts_with(next);
            if Some(next) == self.escape && (!is_quote || is_doubled) {
                field.push(rest.next().unwrap_or(next));
            } else if is_quote {
                is_quoted = !is_quoted;
            } else {
                field.push(next);
            }
        }
    }
}
