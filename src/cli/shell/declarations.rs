//! What a session has declared. It is kept as SQL, which goes before each later statement.

use std::collections::HashSet;

use weir_frontend::ast::{Definition, SourceKind, Spanned, Statement};

use super::statement;

#[derive(Clone, Default)]
pub struct Declarations(Vec<Declaration>);

#[derive(Clone)]
pub struct Declaration {
    text: String,
    name: String,
    kind: Kind,
}

#[derive(Clone, PartialEq)]
enum Kind {
    /// What can follow `FROM`, and what it is called in a list.
    Relation(&'static str),
    Function,
    Pump {
        target: String,
    },
    Drop,
    Other,
}

impl Declaration {
    /// `None` if the statement, which is a part of `sql`, is one to run.
    pub fn of(statement: &Spanned<Statement>, sql: &str) -> Option<Self> {
        let (name, kind) = match &statement.node {
            Statement::Create(create) => (&*create.name.text, Kind::of(&create.definition)),
            Statement::Drop { name, .. } => (&*name.text, Kind::Drop),
            Statement::With(_) | Statement::Set(_) => ("", Kind::Other),
            _ => return None,
        };
        Some(Self {
            text: sql[statement.span.range()].into(),
            name: name.into(),
            kind,
        })
    }

    /// A statement that cannot be prepared after this one if it is wrong.
    pub fn probe(&self) -> String {
        match self.kind {
            Kind::Relation(_) => format!("DESCRIBE \"{}\"", self.name.replace('"', "\"\"")),
            _ => "SELECT 1".into(),
        }
    }

    fn is_pump(&self) -> bool {
        matches!(self.kind, Kind::Pump { .. })
    }

    /// The name by which a query would come to depend on it.
    fn handle(&self) -> String {
        match &self.kind {
            Kind::Pump { target } => target.to_lowercase(),
            _ => self.name.to_lowercase(),
        }
    }
}

impl Kind {
    fn of(definition: &Definition) -> Self {
        match definition {
            Definition::Source(source) if source.query.is_some() => Self::Relation("view"),
            Definition::Source(source) if source.kind == SourceKind::Stream => {
                Self::Relation("stream")
            }
            Definition::Source(_) => Self::Relation("table"),
            Definition::View { .. } => Self::Relation("view"),
            Definition::Window(_) => Self::Relation("window"),
            Definition::Function(_) => Self::Function,
            Definition::Pump(insert) => Self::Pump {
                target: insert.target.text.clone(),
            },
            _ => Self::Other,
        }
    }
}

impl Declarations {
    pub fn parse(sql: &str) -> Self {
        let statements = weir_frontend::parse(sql).unwrap_or_default();
        let declarations = statements.iter().filter_map(|it| Declaration::of(it, sql));
        Self(declarations.collect())
    }

    pub fn add(&mut self, declaration: Declaration) {
        if declaration.is_pump() {
            self.remove_pump(&declaration.name);
        }
        self.0.push(declaration);
    }

    /// Carries out `declaration` if it drops a pump, whose name only a session knows.
    pub fn drop_pump(&mut self, declaration: &Declaration) -> bool {
        declaration.kind == Kind::Drop && self.remove_pump(&declaration.name)
    }

    fn remove_pump(&mut self, name: &str) -> bool {
        let is_it = |it: &mut Declaration| it.is_pump() && it.name.eq_ignore_ascii_case(name);
        self.0.extract_if(.., is_it).count() > 0
    }

    /// The SQL to put before `sql`. A pump would run, so only those that feed it are there.
    pub fn before(&self, sql: &str) -> String {
        let mut reached: HashSet<_> = statement::names(sql).collect();
        let mut unreached: Vec<_> = self.0.iter().collect();
        loop {
            // Views of `WITH` have no one name, so they are always taken to be read.
            let is_reached =
                |it: &&Declaration| it.name.is_empty() || reached.contains(&it.handle());
            let Some(at) = unreached.iter().position(is_reached) else {
                break;
            };
            reached.extend(statement::names(&unreached.swap_remove(at).text));
        }
        let needed = (self.0.iter()).filter(|it| !it.is_pump() || reached.contains(&it.handle()));
        needed.flat_map(|it| [&it.text, ";\n"]).collect()
    }

    /// The name and the kind of all that can follow `FROM`.
    pub fn relations(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.standing().filter_map(|it| match it.kind {
            Kind::Relation(kind) => Some((&*it.name, kind)),
            _ => None,
        })
    }

    pub fn functions(&self) -> impl Iterator<Item = &str> {
        let functions = self.standing().filter(|it| it.kind == Kind::Function);
        functions.map(|it| &*it.name)
    }

    /// Those that have not been dropped or replaced.
    fn standing(&self) -> impl Iterator<Item = &Declaration> {
        self.0.iter().enumerate().filter_map(|(at, declaration)| {
            let mut later = self.0[at + 1..].iter().filter(|it| !it.is_pump());
            let stands = !later.any(|it| it.name.eq_ignore_ascii_case(&declaration.name));
            stands.then_some(declaration)
        })
    }
}
