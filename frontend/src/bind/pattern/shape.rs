//! The pattern itself: from its syntax to the few forms that the operator knows.

use weir_ir::{Action, Pattern};

use crate::ast::{self, Ident};
use crate::diagnostic::{Diagnostic, Result, Span};

/// The most parts that can come in any order: there is an alternative for each order.
const MAX_UNORDERED: usize = 6;

/// `meaning` says what each name stands for.
pub fn lower(
    written: &ast::Spanned<ast::Pattern>,
    meaning: &mut dyn FnMut(&Ident) -> Result<Pattern>,
) -> Result<Pattern> {
    lower_part(&written.node, written.span, meaning)
}

fn lower_part(
    written: &ast::Pattern,
    span: Span,
    meaning: &mut dyn FnMut(&Ident) -> Result<Pattern>,
) -> Result<Pattern> {
    let mut all = |parts: &[ast::Pattern]| {
        let (mut lowered, mut size) = (Vec::new(), 0);
        for part in parts {
            size += lowered.push_mut(lower_part(part, span, meaning)?).size();
            check_size(size, span)?;
        }
        Ok(lowered)
    };
    let pattern = match written {
        ast::Pattern::Sequence(parts) => Pattern::Sequence(all(parts)?),
        ast::Pattern::Either(parts) => Pattern::Either(all(parts)?),
        ast::Pattern::AnyOrder(parts) => any_order(&all(parts)?, span)?,
        &ast::Pattern::Repeat {
            ref pattern,
            min,
            max,
            greedy,
        } => {
            if let Some(max) = max.filter(|&max| max < min) {
                let message = format!("nothing repeats at least {min} times and at most {max}");
                return Err(Diagnostic::new(message, span));
            }
            Pattern::Repeat {
                pattern: lower_part(pattern, span, meaning)?.into(),
                min,
                max,
                greedy,
            }
        }
        ast::Pattern::Excluded(pattern) => {
            Pattern::Excluded(lower_part(pattern, span, meaning)?.into())
        }
        ast::Pattern::Variable(name) => meaning(name)?,
        ast::Pattern::Start => Pattern::Start,
        ast::Pattern::End => Pattern::End,
        ast::Pattern::Restart => Pattern::Act(Action::Restart),
    };
    check_size(pattern.size(), span)?;
    Ok(pattern)
}

fn check_size(size: u64, span: Span) -> Result<()> {
    if size <= Pattern::MAX_SIZE {
        return Ok(());
    }
    let message = format!(
        "written out, the pattern has over {} parts",
        Pattern::MAX_SIZE
    );
    Err(Diagnostic::new(message, span)
        .with_help("repeat with + or *, and test the COUNT afterwards"))
}

/// Each order of `parts`, those that are nearest to the written one first.
fn any_order(parts: &[Pattern], span: Span) -> Result<Pattern> {
    if parts.len() > MAX_UNORDERED {
        let message = format!("at most {MAX_UNORDERED} parts of a pattern can come in any order");
        return Err(Diagnostic::new(message, span));
    }
    let mut orders = vec![Vec::new()];
    for _ in parts {
        let longer = |order: Vec<usize>| {
            let unused = Vec::from_iter((0..parts.len()).filter(|part| !order.contains(part)));
            unused
                .into_iter()
                .map(move |part| [&order[..], &[part]].concat())
        };
        orders = orders.into_iter().flat_map(longer).collect();
    }
    check_size(
        orders.len() as u64 * parts.iter().map(Pattern::size).sum::<u64>(),
        span,
    )?;
    let sequence = |order: Vec<usize>| {
        Pattern::Sequence(order.into_iter().map(|part| parts[part].clone()).collect())
    };
    Ok(Pattern::Either(orders.into_iter().map(sequence).collect()))
}

/// What a pattern can wait for before anything else.
#[derive(Clone, Copy, Default)]
pub struct Opening {
    pub row: bool,
    pub signal: bool,
    /// It can be over without having waited.
    nothing: bool,
}

impl Opening {
    pub fn of(pattern: &Pattern) -> Self {
        let (none, empty) = (
            Self::default(),
            Self {
                nothing: true,
                ..Self::default()
            },
        );
        match pattern {
            Pattern::Variable(_) => Self { row: true, ..none },
            Pattern::Signal(_) => Self {
                signal: true,
                ..none
            },
            Pattern::Start | Pattern::End | Pattern::Act(_) => empty,
            Pattern::Either(choices) => choices.iter().map(Self::of).fold(none, Self::or),
            Pattern::Sequence(parts) => {
                parts
                    .iter()
                    .fold(empty, |before, part| match before.nothing {
                        true => Self {
                            nothing: false,
                            ..before
                        }
                        .or(Self::of(part)),
                        false => before,
                    })
            }
            Pattern::Repeat {
                pattern, min: 0, ..
            } => Self::of(pattern).or(empty),
            Pattern::Repeat { pattern, .. } | Pattern::Excluded(pattern) => Self::of(pattern),
        }
    }

    fn or(self, other: Self) -> Self {
        Self {
            row: self.row || other.row,
            signal: self.signal || other.signal,
            nothing: self.nothing || other.nothing,
        }
    }
}
