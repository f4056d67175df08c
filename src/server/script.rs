//! What the server's script declares: tables, views, and the statements that stand.

use weir_runtime::format::PLAIN_TIME_NAMES;
use weir_runtime::time::interval;

use super::alert::{self, Alert};
use super::query::{Compiled, Compiler};
use crate::hosted::{self, Declared, Item, ItemKind, Purpose, Table};
use crate::{Diagnostic, Error, Options, Span, Type};

pub struct Script {
    pub compiler: Compiler,
    /// As the compiler's tables. `LVAlerts` is the first.
    pub policies: Vec<Policy>,
    pub views: Vec<View>,
    pub rules: Vec<Rule>,
}

/// What the server knows of a table beyond its columns.
#[derive(Clone, Default)]
pub struct Policy {
    /// The places of the columns that are `NOT NULL`, the key's among them.
    pub required: Vec<usize>,
    /// How long a row stays after it last changed, in nanoseconds.
    pub retention: Option<i64>,
    pub max_rows: Option<usize>,
    /// Its declaration, less the options above, if it follows files.
    pub followed: Option<Declared>,
}

pub struct View {
    pub name: String,
    pub columns: Vec<(String, Type)>,
}

/// An alert, or an `INSERT` that goes on for as long as the server does.
pub struct Rule {
    /// What messages call it.
    pub title: String,
    pub query: Compiled,
    pub target: usize,
    pub alert: Option<Alert>,
    span: Span,
}

/// Finds the columns of a table that follows files, and does not declare them.
pub type Inference<'a> = dyn Fn(&str, &Declared) -> Result<Vec<(String, Type)>, String> + 'a;

impl Script {
    pub fn read(sql: &str, options: Options, infer: &Inference<'_>) -> Result<Self, Error> {
        let items = hosted::outline(sql).map_err(Error::Query)?;
        let mut script = Self {
            compiler: Compiler::new(sql, options),
            policies: Vec::new(),
            views: Vec::new(),
            rules: Vec::new(),
        };
        let system = script.add_table(alert::TABLE_NAME, &alert::declaration());
        system.map_err(fault(Span::default()))?;
        for item in &items {
            script.declare(item, infer).map_err(fault(item.span))?;
        }
        for item in items
            .iter()
            .filter(|it| matches!(it.kind, ItemKind::Insert))
        {
            script.shape_target(item, &items)?;
        }
        items.iter().try_for_each(|item| script.compile(item))?;
        script.check_cycles()?;
        Ok(script)
    }

    pub fn tables(&self) -> &[Table] {
        &self.compiler.tables
    }

    pub fn find_table(&self, name: &str) -> Option<usize> {
        place_of(name, self.tables().iter().map(|table| &table.name))
    }

    fn declare(&mut self, item: &Item, infer: &Inference<'_>) -> Result<(), String> {
        let name = &item.name;
        match &item.kind {
            ItemKind::Table(_) | ItemKind::View if self.find_table(name).is_some() => {
                Err(format!("there is a table called `{name}` already"))
            }
            ItemKind::Table(it) if it.columns.is_empty() && it.path.is_some() => {
                let columns = infer(name, &split_options(it)?.1)?;
                self.add_table(
                    name,
                    &Declared {
                        columns,
                        ..(**it).clone()
                    },
                )
            }
            ItemKind::Table(it) if !it.columns.is_empty() => self.add_table(name, it),
            ItemKind::Table(_) | ItemKind::View | ItemKind::Alert(_) => Ok(()),
            ItemKind::Insert | ItemKind::Definition => Ok(()),
            ItemKind::Drop if self.find_table(name).is_none() => Ok(()),
            _ => Err("a server's script only declares: \
                      make this a view or an alert, or send it as a client"
                .into()),
        }
    }

    fn add_table(&mut self, name: &str, declared: &Declared) -> Result<(), String> {
        let names = || declared.columns.iter().map(|column| &column.0);
        let place = |name: &String| {
            place_of(name, names()).ok_or_else(|| format!("`{name}` is not a stored column"))
        };
        if let Some(name) = names().find(|name| *name == "_op" || name.starts_with(' ')) {
            return Err(format!("a server's table cannot have a column `{name}`"));
        }
        let key: Vec<_> = declared.key.iter().map(place).collect::<Result<_, _>>()?;
        let required = declared.required.iter().chain(&declared.key).map(place);
        let (policy, rest) = split_options(declared)?;
        let lateness = rest.options.iter().find(|it| it.0 == "lateness");
        if let Some((name, _)) = rest.options.iter().find(|it| it.0 != "lateness")
            && declared.path.is_none()
        {
            return Err(format!(
                "there is no option `{name}` for a table that reads no file; \
                 the options are retention, max_rows, time and lateness"
            ));
        }
        self.compiler.tables.push(Table {
            name: name.to_owned(),
            columns: declared.columns.clone(),
            key,
            time: event_time(declared)?,
            lateness: lateness.map(|it| it.1.clone()),
            is_stream: declared.is_stream,
        });
        self.policies.push(Policy {
            required: required.collect::<Result<_, _>>()?,
            followed: declared.path.is_some().then_some(rest),
            ..policy
        });
        Ok(())
    }

    /// A target with no declared columns takes those of the first query that writes to it.
    fn shape_target(&mut self, insert: &Item, items: &[Item]) -> Result<(), Error> {
        if self.find_table(&insert.name).is_some() {
            return Ok(());
        }
        let mut declared = Declared {
            is_stream: true,
            ..Declared::default()
        };
        for item in items
            .iter()
            .filter(|it| it.name.eq_ignore_ascii_case(&insert.name))
        {
            match &item.kind {
                ItemKind::Table(written) => declared = (**written).clone(),
                ItemKind::View => return Err(fault(insert.span)("a view takes no rows".into())),
                _ => {}
            }
        }
        self.compiler.tables.push(Table {
            name: insert.name.clone(),
            ..Table::default()
        });
        declared.columns = self.compiler.statement(insert.span)?.columns();
        self.compiler.tables.pop();
        for (_, ty) in &mut declared.columns {
            if matches!(ty, Type::Number | Type::Null) {
                *ty = Type::Any;
            }
        }
        self.add_table(&insert.name, &declared)
            .map_err(fault(insert.span))
    }

    fn compile(&mut self, item: &Item) -> Result<(), Error> {
        let (name, span) = (item.name.clone(), item.span);
        match &item.kind {
            ItemKind::Table(_) if self.find_table(&name).is_none() => {
                return Err(fault(span)(format!(
                    "`{name}` needs columns, or a path to read"
                )));
            }
            ItemKind::View => {
                let all = format!("SELECT * FROM {}", quoted(&name));
                let columns = self.compiler.request(&all, Purpose::Snapshot)?.columns();
                self.views.retain(|view| view.name != name);
                self.views.push(View { name, columns });
            }
            ItemKind::Insert => {
                let query = self.compiler.statement(span)?;
                let target = query.shape.target.filter(|&target| target != alert::TABLE);
                let refusal = || fault(span)(alert::ONLY_ALERTS_WRITE.into());
                self.rules.push(Rule {
                    title: format!("INSERT INTO {name}"),
                    target: target.ok_or_else(refusal)?,
                    query,
                    alert: None,
                    span,
                });
            }
            ItemKind::Alert(options) => {
                let title = format!("alert `{name}`");
                if self.rules.iter().any(|rule| rule.title == title) {
                    return Err(fault(span)(format!("there is an {title} already")));
                }
                let query = self.compiler.statement(span)?;
                let alert = Alert::new(name, options, &query.columns()).map_err(fault(span))?;
                self.rules.push(Rule {
                    title,
                    target: alert::TABLE,
                    query,
                    alert: Some(alert),
                    span,
                });
            }
            _ => {}
        }
        Ok(())
    }

    fn check_cycles(&self) -> Result<(), Error> {
        for rule in &self.rules {
            let mut reached = vec![rule.target];
            while let Some(next) = (self.rules.iter()).find(|next| {
                !reached.contains(&next.target) && reached.iter().any(|&it| next.query.reads(it))
            }) {
                reached.push(next.target);
            }
            if let Some(&table) = reached.iter().find(|&&table| rule.query.reads(table)) {
                let name = &self.tables()[table].name;
                return Err(fault(rule.span)(format!(
                    "this would make `{name}` feed itself"
                )));
            }
        }
        Ok(())
    }
}

fn fault(span: Span) -> impl Fn(String) -> Error {
    move |message| Error::Query(Diagnostic::new(message, span))
}

/// Finds a name exactly, or else ignoring case.
pub fn place_of<'a>(
    name: &str,
    mut known: impl Iterator<Item = &'a String> + Clone,
) -> Option<usize> {
    (known.clone().position(|it| it == name))
        .or_else(|| known.position(|it| it.to_lowercase() == name.to_lowercase()))
}

/// `name` as SQL writes it.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The nanoseconds in a text such as `90s` or `1 hour`.
pub fn duration(option: &str, text: &str) -> Result<i64, String> {
    let length = interval::parse(text).filter(|it| it.months == 0 && it.nanos >= 0);
    (length.map(|it| it.nanos)).ok_or_else(|| {
        format!("`{option}` is a length of time, such as '1 hour', and not `{text}`")
    })
}

/// Takes the server's own options out of a declaration.
fn split_options(declared: &Declared) -> Result<(Policy, Declared), String> {
    let (mut policy, mut rest) = (Policy::default(), declared.clone());
    rest.options.clear();
    for (name, value) in &declared.options {
        match name.as_str() {
            "retention" => policy.retention = Some(duration(name, value)?),
            "max_rows" => {
                let complaint = |_| format!("`max_rows` is a whole number, and not `{value}`");
                policy.max_rows = Some(value.parse().map_err(complaint)?);
            }
            _ => rest.options.push((name.clone(), value.clone())),
        }
    }
    Ok((policy, rest))
}

/// The column that the declaration names, or else a timestamp, preferring the usual names.
fn event_time(declared: &Declared) -> Result<Option<usize>, String> {
    let is_time = |&at: &usize| declared.columns[at].1 == Type::Timestamp;
    let Some(name) = &declared.time else {
        let is_usual =
            |at: usize| PLAIN_TIME_NAMES.contains(&&*declared.columns[at].0.to_lowercase());
        let times = (0..declared.columns.len()).filter(is_time);
        return Ok(times.min_by_key(|&at| !is_usual(at)));
    };
    match place_of(name, declared.columns.iter().map(|it| &it.0)).filter(is_time) {
        None => Err(format!(
            "a server's event time is a stored TIMESTAMP column, and `{name}` is not"
        )),
        place => Ok(place),
    }
}
