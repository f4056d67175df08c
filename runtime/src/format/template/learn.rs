//! The layout of a template: each value runs to a mark, which must be the start of its suffix.

use weir_ir::layout::{Escapes, Layout, Marks, Text, Until};
use weir_ir::{Kind, Reading};

use super::{Extent, Template, Variable};
use crate::format::grammar::Examples;
use crate::format::pieces::{Numbers, Pieces, choice, literal, unless};
use crate::format::tally::Tally;
use crate::format::untyped::value_or_dash;

pub fn learn(template: &Template, examples: &Examples) -> Option<Layout> {
    let mut learner = Learner {
        examples,
        separators: Vec::new(),
    };
    let mut line = unless([Pieces::default().ahead(" \t\r\n")]).literal(&template.prefix);
    for (column, variable) in template.variables.iter().enumerate() {
        line = line
            .then(learner.value(column, variable)?)
            .literal(&variable.suffix);
    }
    let separators = match learner.separators[..] {
        [] => None,
        [only] => Some([only; 2]),
        [first, second] => Some([first, second]),
        _ => return None,
    };
    line.into_layout(
        &examples.records,
        Marks {
            backslash: true,
            separators,
        },
        b'.',
    )
}

struct Learner<'a> {
    examples: &'a Examples<'a>,
    /// The bytes at which text has had to end.
    separators: Vec<u8>,
}

impl Learner<'_> {
    fn mark(&mut self, byte: u8) {
        if !self.separators.contains(&byte) {
            self.separators.push(byte);
        }
    }

    fn value(&mut self, column: usize, variable: &Variable) -> Option<Pieces> {
        let first = variable.suffix.bytes().next();
        if variable.extent == Extent::TwoWords {
            return self.zoned_time(column, first?);
        }
        let (target, examples) = (self.examples.targets[column], self.examples.column(column));
        let to_quote = Text::plain(None, Until::Quote);
        let text = match first {
            None | Some(b'\t') => to_quote,
            Some(b'"') => Text {
                escapes: Escapes::Backslash,
                ..to_quote
            },
            // These could be part of a number, a boolean or an escape.
            Some(byte) if !byte.is_ascii_punctuation() && byte != b' ' => return None,
            Some(b'.' | b'-' | b'+' | b'\\') => return None,
            Some(b' ') if variable.extent == Extent::List => return self.lone_item(column),
            Some(byte) => {
                self.mark(byte);
                Text::plain(None, Until::Separator)
            }
        };
        let next = variable.suffix.get(..1).unwrap_or("\r\n");
        Some(value_or_dash(target, examples, text, next))
    }

    /// A list of one item, before a space. Unless it is a number, a comma must stop it.
    fn lone_item(&mut self, column: usize) -> Option<Pieces> {
        let (target, examples) = (self.examples.targets[column], self.examples.column(column));
        let mut numbers = Numbers::default();
        let are_numbers = examples
            .clone()
            .flatten()
            .all(|it| numbers.add(it, b'.', Reading::Inferred));
        let reading = target.map(|it| it.reading);
        if are_numbers && matches!(reading, None | Some(Reading::Inferred)) {
            let dash = literal("-").ahead(" ").attempt();
            let has_numbers = examples.flatten().next().is_some();
            let number = has_numbers.then(|| numbers.piece(target.map(|it| it.slot)).otherwise());
            return Some(choice([dash].into_iter().chain(number)));
        }
        self.mark(b' ');
        self.mark(b',');
        Some(value_or_dash(
            target,
            examples,
            Text::plain(None, Until::Separator),
            " ",
        ))
    }

    /// A word and one of the sample's zones, which spares a mark for the `]` after it.
    fn zoned_time(&mut self, column: usize, next: u8) -> Option<Pieces> {
        let target = self.examples.targets[column];
        if target.is_some_and(|it| matches!(it.reading, Reading::Inferred | Reading::Exact)) {
            return None;
        }
        self.mark(b' ');
        let zones = self
            .examples
            .column(column)
            .filter_map(|it| Some(it?.split_once(' ')?.1));
        let is_offset = |zone: &&str| {
            zone.bytes()
                .all(|it| b"+-0123456789".contains(&it) && it != next)
        };
        let zones: Tally<_> = zones.filter(|it| it.len() == 5).filter(is_offset).collect();
        let zone = choice(zones.ranked().into_iter().map(|it| literal(it).attempt()));
        let time = Pieces::from(Text::plain(None, Until::Separator))
            .literal(" ")
            .then(zone);
        Some(time.span(target.map(|it| it.slot), Kind::Text))
    }
}
