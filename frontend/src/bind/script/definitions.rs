//! The names that a script defines, and which of them can be seen from where.

use std::rc::Rc;

use super::function::Inlined;
use crate::ast::{self, Ident};
use crate::bind::names::{self, choose};
use crate::bind::source::Declaration;
use crate::bind::udx::Declared;
use crate::bind::value::Typed;
use crate::diagnostic::Result;

/// What a name can stand for. It is bound at each use, among the names before it.
pub enum Definition {
    /// A view or an item of `WITH`.
    View {
        columns: Vec<Ident>,
        query: Box<ast::Query>,
    },
    Source(Box<Declaration>),
    Window(Box<ast::WindowDefinition>),
    /// Striim's `CREATE TYPE`.
    Type(Vec<ast::Element>),
    Function(Inlined),
    Udx(Rc<Declared>),
    /// A parameter of a transform in SQL: the rows that it was given, among the caller's names.
    Cursor(ast::Expr, Visible),
    /// Any other parameter of one.
    Argument(Typed),
    /// `DROP`, which hides what came before.
    Nothing,
}

impl Definition {
    pub fn is_for_from(&self) -> bool {
        !matches!(
            self,
            Self::Type(_) | Self::Function(_) | Self::Udx(_) | Self::Argument(_)
        )
    }
}

#[derive(Clone)]
pub struct Entry {
    pub name: Ident,
    pub definition: Rc<Definition>,
    /// What was visible where the name was defined.
    pub outer: Visible,
}

/// A set of names: the index of its newest entry, which links to the rest.
#[derive(Clone, Copy, Default)]
pub struct Visible(Option<usize>);

#[derive(Default)]
pub struct Definitions {
    entries: Vec<Entry>,
    pub visible: Visible,
}

impl Definitions {
    pub fn define(&mut self, name: &Ident, definition: Definition) {
        self.entries.push(Entry {
            name: name.clone(),
            definition: definition.into(),
            outer: self.visible,
        });
        self.visible = Visible(Some(self.entries.len() - 1));
    }

    pub fn define_views(&mut self, views: &[ast::View]) {
        for ast::View {
            name,
            columns,
            query,
        } in views.iter().cloned()
        {
            self.define(&name, Definition::View { columns, query });
        }
    }

    /// How many there have been, which is a number for the next.
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// The value of the parameter called `name`, inside a transform in SQL.
    pub fn argument(&self, name: &Ident) -> Option<Typed> {
        self.visible().find_map(|entry| match &*entry.definition {
            Definition::Argument(value) if name.is(&entry.name.text) => Some(Typed {
                span: name.span,
                ..value.clone()
            }),
            _ => None,
        })
    }

    /// Newest first.
    pub fn visible(&self) -> impl Iterator<Item = &Entry> {
        let entry = |visible: Visible| Some(&self.entries[visible.0?]);
        std::iter::successors(entry(self.visible), move |newer| entry(newer.outer))
    }

    /// What `name` stands for in `FROM`.
    pub fn get(&self, name: &Ident) -> Result<Option<Entry>> {
        let relations = self
            .visible()
            .filter(|entry| entry.definition.is_for_from());
        let found = choose(
            &name.text,
            name.span,
            relations.map(|entry| (entry.name.text.as_str(), entry)),
        )?;
        Ok(found
            .filter(|entry| !matches!(*entry.definition, Definition::Nothing))
            .cloned())
    }

    /// The columns of the type called `name`.
    pub fn type_named(&self, name: &Ident) -> Result<&[ast::Element]> {
        let types = || {
            self.visible().filter_map(|entry| match &*entry.definition {
                Definition::Type(elements) => Some((entry.name.text.as_str(), elements.as_slice())),
                _ => None,
            })
        };
        choose(&name.text, name.span, types())?.ok_or_else(|| {
            names::unknown("type", &name.text, name.span, types().map(|known| known.0))
        })
    }
}
