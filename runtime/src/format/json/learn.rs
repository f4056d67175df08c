//! From the [`Shape`] of sampled JSON records to a layout.
//!
//! An object becomes its members in their usual order and then, if its keys vary, a loop over any
//! others. Where the order is unstable, the loop does all but the start.

use std::cmp::Reverse;

use weir_ir::layout::{Arm, Escapes, Layout, Marks, Piece, Text, Until};
use weir_ir::{Field, Kind, Kinds, Reading};

use super::scan::{Scanner, skip_json};
use super::shape::{Array, Form, Member, Object, Place, Shape};
use super::wanted::Wanted;
use crate::format::line;
use crate::format::pieces::{PIECE_BUDGET, Pieces, choice, fail, literal};
use crate::format::tally::Tally;

/// Each optional member is a branch for every record, so more than this are quicker in a loop.
const MAX_OPTIONAL: usize = 16;

/// Longer records are not learned from: noting their shape would cost more than it saves.
const MAX_RECORD: usize = 256 << 10;

/// A member that fewer than one object in this many have is not worth a branch in the others.
const RARE: usize = 200;

/// How many shapes of unwanted container a loop tries before it calls the runtime.
const MAX_LOOP_CONTAINERS: usize = 3;

const MARKS: Marks = Marks {
    backslash: true,
    separators: None,
};

pub fn learn(fields: &[Field], records: &[&str]) -> Option<Layout> {
    learn_within(fields, records, &Detail::LEVELS)
}

/// A layout in which every object is a loop, so that keys may come in any order.
pub fn learn_any_order(fields: &[Field], records: &[&str]) -> Option<Layout> {
    learn_within(fields, records, &[Detail::new(0, 0)])
}

fn learn_within(fields: &[Field], records: &[&str], levels: &[Detail]) -> Option<Layout> {
    let wanted = Some(Wanted::new(fields)).filter(Wanted::fits_a_layout)?;
    let is_object = |record: &&str| {
        record.starts_with('{')
            && record.len() <= MAX_RECORD
            && skip_json(record, 0) == Some(line::without_ending(record).len())
    };
    let records: Vec<_> = records.iter().copied().filter(is_object).collect();
    let mut shape = Shape::default();
    for record in &records {
        shape
            .observe(&mut Scanner::new(record), 0, Some(&wanted))
            .ok()?;
    }
    let known = known_keys(fields);
    let mut smallest: Option<Pieces> = None;
    for &detail in levels {
        let place = Context {
            wanted: Some(&wanted),
            depth: 0,
            known: known.as_deref(),
            detail,
        };
        let pieces = place.object(shape.object.as_ref()?);
        smallest = smallest
            .into_iter()
            .chain([pieces])
            .min_by_key(Pieces::count);
        if smallest.as_ref()?.count() <= PIECE_BUDGET {
            break;
        }
    }
    smallest?.into_layout(&records, MARKS, b'.')
}

/// The only keys that leave every [`Field::Rest`] NULL, if there is such a field.
fn known_keys(fields: &[Field]) -> Option<Vec<String>> {
    let lists = fields.iter().filter_map(|field| match field {
        Field::Rest { known } => Some(known.clone()),
        _ => None,
    });
    lists.reduce(|left, right| left.into_iter().filter(|key| right.contains(key)).collect())
}

/// How much of a record is spelt out.
#[derive(Clone, Copy)]
struct Detail {
    /// A container that holds nothing wanted is left to the runtime if it takes more pieces.
    max_unwanted: usize,
    /// An object with more members is a loop.
    max_members: usize,
}

impl Detail {
    /// From the quickest code to the smallest.
    const LEVELS: [Self; 4] = [
        Self::new(PIECE_BUDGET, PIECE_BUDGET),
        Self::new(24, PIECE_BUDGET),
        Self::new(0, 24),
        Self::new(0, 0),
    ];

    const fn new(max_unwanted: usize, max_members: usize) -> Self {
        Self {
            max_unwanted,
            max_members,
        }
    }
}

/// Where a value stands in the record.
#[derive(Clone, Copy)]
struct Context<'a> {
    wanted: Option<&'a Wanted>,
    /// The containers open around the value.
    depth: usize,
    /// If the value is an object, the only keys that it may have.
    known: Option<&'a [String]>,
    detail: Detail,
}

impl Context<'_> {
    /// The context of the member with `key`, or of an array's item.
    fn inside(self, key: Option<&str>) -> Self {
        Self {
            wanted: self.wanted.zip(key).and_then(|(it, key)| it.member(key)),
            depth: self.depth + 1,
            known: None,
            ..self
        }
    }

    fn allows(self, key: &str) -> bool {
        self.known
            .is_none_or(|known| known.iter().any(|it| it == key))
    }

    fn any_json(self) -> Pieces {
        Piece::Json { depth: self.depth }.into()
    }

    /// A choice among the forms that `shape` had, the commonest first.
    fn value(self, shape: &Shape) -> Pieces {
        let mut forms = shape.forms.ranked();
        if let Some(&Form::Boolean(seen)) = forms.iter().find(|it| matches!(it, Form::Boolean(_))) {
            forms.extend(Some(Form::Boolean(!seen)).filter(|&it| !shape.forms.has(it)));
        }
        // A bracket is all that guards a container, so an empty one must be tried before it.
        let is_full = |form: &Form| matches!(form, Form::Object | Form::Array | Form::Opaque);
        if forms.iter().any(|form| matches!(form, Form::Empty(_))) {
            forms.sort_by_key(is_full);
        }
        let branches = forms.len() > 1;
        let arms: Vec<_> = forms
            .iter()
            .map(|&it| self.form(it, shape, branches))
            .collect();
        let left_out = arms.iter().any(Option::is_none).then(|| self.any_other());
        choice(arms.into_iter().flatten().map(Pieces::arm).chain(left_out))
    }

    /// Pieces for one form of `shape`, or `None` to leave it to the runtime.
    fn form(self, form: Form, shape: &Shape, branches: bool) -> Option<Pieces> {
        let target = self.wanted.and_then(|wanted| wanted.targets.first());
        let slot = target.map(|target| target.slot);
        let verbatim = target.is_some_and(|target| target.reading == Reading::Verbatim);
        let set = |word: &str, value| match slot {
            Some(slot) => literal(word).then(Piece::Set { slot, value }),
            None => literal(word),
        };
        Some(match form {
            Form::Null => set("null", None),
            Form::Boolean(value) if verbatim => literal(&value.to_string()).span(slot, Kind::Text),
            Form::Boolean(value) => set(&value.to_string(), Some(value)),
            Form::Number if verbatim => shape.numbers.piece(None).span(slot, Kind::Text),
            Form::Number => shape.numbers.piece(slot),
            Form::String => string(shape.lengths.text(slot, Until::Quote)),
            Form::Empty(brackets) => self.whole(literal(brackets)),
            Form::Object => self.container("{", self.object(shape.object.as_ref()?), branches)?,
            Form::Array => self.container("[", self.array(shape.array.as_ref()?), branches)?,
            Form::Opaque => return None,
        })
    }

    /// Gives all that `container` matches to the field that wants it, if one does.
    fn whole(self, container: Pieces) -> Pieces {
        match self.wanted.and_then(|wanted| wanted.targets.first()) {
            Some(it) if it.reading == Reading::Verbatim => {
                container.span(Some(it.slot), Kind::Text)
            }
            target => container.span(target.map(|it| it.slot), Kind::Json),
        }
    }

    fn container(self, bracket: &str, pieces: Pieces, branches: bool) -> Option<Pieces> {
        let holds_wanted = self.wanted.is_some_and(|it| !it.members.is_empty());
        if pieces.count() > self.detail.max_unwanted && !(holds_wanted && bracket == "{") {
            return None;
        }
        let is_spanned = self.wanted.is_some_and(|it| !it.targets.is_empty());
        Some(match branches && is_spanned {
            true => Pieces::default().ahead(bracket).then(self.whole(pieces)),
            false => self.whole(pieces),
        })
    }

    /// An arm for the values that are not spelt out. Of wanted values, it takes only containers.
    fn any_other(self) -> Arm {
        let Some(wanted) = self.wanted else {
            return self.any_json().otherwise();
        };
        let brackets = if wanted.members.is_empty() { "{[" } else { "[" };
        Pieces::default()
            .ahead(brackets)
            .guarding(self.whole(self.any_json()))
    }

    fn array(self, array: &Array) -> Pieces {
        let (open, close) = array.punctuation.ends("[", "]");
        let items = self.inside(None).value(&array.items);
        literal(open)
            .then(items.repeat(array.punctuation.comma()))
            .literal(close)
    }

    fn object(self, object: &Object) -> Pieces {
        let (open, close) = object.punctuation.ends("{", "}");
        let comma = object.punctuation.comma();
        let is_small = object.members.len() <= self.detail.max_members;
        let order = object.fixed_order().filter(|order| {
            let optional = order.iter().filter(|place| !place.required).count();
            is_small && optional <= MAX_OPTIONAL && optional < order.len()
        });
        let members = match order {
            Some(order) if order.iter().all(|it| it.required) || self.known.is_some() => {
                self.in_order(object, &order)
            }
            // Keys that come and go are a sign of more that the sample lacked.
            Some(order) => {
                let order = self.without_rare_end(object, order);
                let others = self.member_loop(object, &[]);
                self.in_order(object, &order)
                    .then(literal(comma).then(others).optional())
            }
            None if is_small => self.start_and_loop(object, object.common_start()),
            None => self.start_and_loop(object, &[]),
        };
        literal(open).then(members).literal(close)
    }

    /// Leaves rare, unwanted members after the last required one to the loop that follows.
    fn without_rare_end(self, object: &Object, mut order: Vec<Place>) -> Vec<Place> {
        let last_required = order.iter().rposition(|place| place.required);
        let end = order.split_off(last_required.map_or(0, |last| last + 1));
        let objects = object.count();
        order.extend(end.into_iter().filter(|place| {
            let Member { key, shape, .. } = &object.members[place.member];
            shape.forms.total() * RARE >= objects || self.inside(Some(key)).wanted.is_some()
        }));
        order
    }

    /// The members at `order`, at least one of which is required.
    fn in_order(self, object: &Object, order: &[Place]) -> Pieces {
        let comma = object.punctuation.comma();
        let first_required = order.iter().position(|place| place.required);
        let mut pieces = Pieces::default();
        for (index, place) in order.iter().enumerate() {
            let member = &object.members[place.member];
            let before = if Some(index) > first_required {
                comma
            } else {
                ""
            };
            let after = if Some(index) < first_required {
                comma
            } else {
                ""
            };
            let value = self.inside(Some(&member.key)).value(&member.shape);
            let key = literal(before).then(key(member.spelling, object));
            let whole = key.then(value).literal(after);
            pieces = match (self.allows(&member.key), place.required) {
                (true, true) => pieces.then(whole),
                (true, false) => pieces.then(whole.optional()),
                (false, true) => return fail(),
                (false, false) => pieces,
            };
        }
        pieces
    }

    /// The members at `start`, and then any others in any order.
    fn start_and_loop(self, object: &Object, start: &[usize]) -> Pieces {
        let indexes = (0..object.members.len()).filter(|&it| object.comes_after(start.len(), it));
        let mut later: Vec<_> = indexes.map(|index| &object.members[index]).collect();
        later.sort_by_key(|member| Reverse(member.shape.forms.total()));
        let others = self.member_loop(object, &later);
        if start.is_empty() {
            return others;
        }
        let required = true;
        let start: Vec<_> = start
            .iter()
            .map(|&member| Place { member, required })
            .collect();
        let others = literal(object.punctuation.comma()).then(others);
        self.in_order(object, &start).then(others.optional())
    }

    /// One or more members in any order. It fails at a wanted key that is not among `expected`.
    fn member_loop(self, object: &Object, expected: &[&Member]) -> Pieces {
        let mut arms = Vec::new();
        let mut unwanted = Vec::new();
        for member in expected.iter().filter(|member| self.allows(&member.key)) {
            let inside = self.inside(Some(&member.key));
            if inside.wanted.is_none() && self.known.is_none() {
                unwanted.push(&member.shape);
                continue;
            }
            // The key may have come before, and the last one wins.
            let stale = inside.wanted.iter().flat_map(|wanted| &wanted.inner_slots);
            let clear = |pieces: Pieces, &slot| pieces.then(Piece::Set { slot, value: None });
            let value = stale
                .fold(Pieces::default(), clear)
                .then(inside.value(&member.shape));
            arms.push(key(member.spelling, object).guarding(value));
        }
        if self.known.is_none() {
            arms.extend(self.refusals(object, expected));
            let any_key = literal("\"")
                .then(Text::plain(None, Until::Quote))
                .literal("\"");
            let any_value = self.inside(None).any_value(&unwanted);
            arms.push(
                any_key
                    .literal(object.punctuation.colon())
                    .then(any_value)
                    .otherwise(),
            );
        }
        choice(arms).repeat(object.punctuation.comma())
    }

    /// Arms that keep wanted keys with no arm of their own from passing as just any key.
    fn refusals(self, object: &Object, expected: &[&Member]) -> impl Iterator<Item = Arm> {
        let needs_escape = |each: char| matches!(each, '"' | '\\' | ..' ');
        let wanted = self.wanted.into_iter().flat_map(|wanted| &wanted.members);
        wanted
            .filter(move |(name, _)| !name.contains(needs_escape))
            .filter(|(name, _)| expected.iter().all(|member| member.spelling != name))
            .map(|(name, _)| key(name, object).guarding(fail()))
    }

    /// Any unwanted value. The scalars and small containers that `shapes` had need no call.
    fn any_value(self, shapes: &[&Shape]) -> Pieces {
        let mut forms = Tally::default();
        shapes.iter().for_each(|shape| forms.merge(&shape.forms));
        let arms = forms.ranked().into_iter().filter_map(|form| match form {
            Form::String => Some(string(Text::plain(None, Until::Quote))),
            Form::Number => Some(Pieces::from(Piece::Number {
                slot: None,
                kinds: Kinds::NUMBERS,
            })),
            Form::Null => Some(literal("null")),
            Form::Boolean(value) => Some(literal(&value.to_string())),
            _ => None,
        });
        let containers = shapes.iter().filter_map(|shape| {
            let is_container = |form: &Form| matches!(form, Form::Object | Form::Array);
            self.form(shape.forms.commonest().filter(is_container)?, shape, false)
        });
        let containers = containers
            .filter(Pieces::is_simple)
            .take(MAX_LOOP_CONTAINERS)
            .map(Pieces::attempt);
        let others = self.any_json().otherwise();
        choice(arms.map(Pieces::arm).chain(containers).chain([others]))
    }
}

fn key(spelling: &str, object: &Object) -> Pieces {
    literal(&format!("\"{spelling}\"{}", object.punctuation.colon()))
}

fn string(text: Text) -> Pieces {
    let escapes = Escapes::Json;
    literal("\"").then(Text { escapes, ..text }).literal("\"")
}
