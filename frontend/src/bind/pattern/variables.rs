//! The names of a pattern's variables, and of its subsets of them.

use std::collections::BTreeSet;

use crate::ast::{self, ExprKind, Ident};
use crate::bind::names::{self, same_ignoring_case};
use crate::diagnostic::{Diagnostic, Result};

#[derive(Default)]
pub struct Variables {
    pub names: Vec<String>,
    subsets: Vec<(String, Vec<usize>)>,
}

impl Variables {
    fn index(&self, name: &Ident) -> Option<usize> {
        self.names
            .iter()
            .position(|known| same_ignoring_case(known, &name.text))
    }

    /// The variable called `name`, which is added if it is new.
    pub fn mention(&mut self, name: &Ident) -> usize {
        self.index(name).unwrap_or_else(|| {
            self.names.push(name.text.clone());
            self.names.len() - 1
        })
    }

    pub fn variable(&self, name: &Ident) -> Result<usize> {
        let known = self.names.iter().map(String::as_str);
        (self.index(name))
            .ok_or_else(|| names::unknown("pattern variable", &name.text, name.span, known))
    }

    pub fn add_subset(&mut self, name: &Ident, members: &[Ident]) -> Result<()> {
        if self.find(name).is_some() {
            return Err(defined_twice(name));
        }
        let members: BTreeSet<_> = members
            .iter()
            .map(|member| self.variable(member))
            .collect::<Result<_>>()?;
        self.subsets
            .push((name.text.clone(), Vec::from_iter(members)));
        Ok(())
    }

    /// The variables that `name` stands for, if it is that of a variable or a subset.
    pub fn find(&self, name: &Ident) -> Option<Vec<usize>> {
        let subset = self
            .subsets
            .iter()
            .find(|subset| same_ignoring_case(&subset.0, &name.text));
        (self.index(name).map(|index| vec![index])).or(subset.map(|subset| subset.1.clone()))
    }

    pub fn members(&self, name: &Ident) -> Result<Vec<usize>> {
        self.find(name)
            .map_or_else(|| Ok(vec![self.variable(name)?]), Ok)
    }

    pub fn all(&self) -> Vec<usize> {
        (0..self.names.len()).collect()
    }

    /// Splits `a.x.y` into the variables that `a` stands for, and `x.y`.
    pub fn split(&self, path: &ast::Expr) -> Option<(Vec<usize>, ast::Expr)> {
        split_path(path, &|head| match &head.kind {
            ExprKind::Name(name) => self.find(name),
            _ => None,
        })
    }
}

/// Splits `head.x.y` into what `read` makes of its head, and `x.y`.
pub fn split_path<'e, T>(
    path: &'e ast::Expr,
    read: &impl Fn(&'e ast::Expr) -> Option<T>,
) -> Option<(T, ast::Expr)> {
    let ExprKind::Field(base, key) = &path.kind else {
        return None;
    };
    let (head, kind) = match split_path(base, read) {
        Some((head, rest)) => (head, ExprKind::Field(rest.into(), key.clone())),
        None => (read(base)?, ExprKind::Name(key.clone())),
    };
    Some((
        head,
        ast::Expr {
            kind,
            span: path.span,
        },
    ))
}

pub fn defined_twice(name: &Ident) -> Diagnostic {
    Diagnostic::new(format!("`{}` is defined twice", name.text), name.span)
}
