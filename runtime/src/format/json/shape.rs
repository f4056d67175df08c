//! What the sampled values at each place in a JSON record had in common.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use weir_ir::Reading;

use super::scan::{Key, Scanned, Scanner, Token};
use super::wanted::Wanted;
use crate::format::pieces::{Lengths, Numbers};
use crate::format::tally::Tally;

/// An object with more keys than this is a map. Only the wanted ones of the others are noted.
const MAX_KEYS: usize = 128;

/// Containers deeper than this are not looked into unless they hold something wanted.
const MAX_DEPTH: usize = 8;

/// The forms of value that different pieces match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Null,
    Boolean(bool),
    Number,
    String,
    Object,
    Array,
    /// `{}` or `[]`.
    Empty(&'static str),
    /// A container that was not looked into.
    Opaque,
}

/// The values at one place.
#[derive(Debug, Default)]
pub struct Shape<'a> {
    pub forms: Tally<Form>,
    pub numbers: Numbers,
    pub lengths: Lengths,
    pub object: Option<Box<Object<'a>>>,
    pub array: Option<Box<Array<'a>>>,
}

/// The text around the values of a container, spaces included.
#[derive(Debug, Default)]
pub struct Punctuation<'a> {
    open: Tally<&'a str>,
    colon: Tally<&'a str>,
    comma: Tally<&'a str>,
    close: Tally<&'a str>,
}

#[derive(Debug, Default)]
pub struct Array<'a> {
    pub items: Shape<'a>,
    pub punctuation: Punctuation<'a>,
}

#[derive(Debug, Default)]
pub struct Object<'a> {
    pub members: Vec<Member<'a>>,
    /// How often each list of indexes into `members` was the keys of an object.
    orders: BTreeMap<Vec<usize>, usize>,
    /// Some keys were not noted.
    pub is_map: bool,
    pub punctuation: Punctuation<'a>,
}

#[derive(Debug)]
pub struct Member<'a> {
    pub key: String,
    /// The key as it was first written, without its quotes.
    pub spelling: &'a str,
    pub shape: Shape<'a>,
}

/// A member's place in a fixed order.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub member: usize,
    pub required: bool,
}

impl<'a> Shape<'a> {
    /// Passes a value inside `depth` containers, which must be valid, and takes note of it.
    pub fn observe(
        &mut self,
        scanner: &mut Scanner<'a>,
        depth: usize,
        wanted: Option<&Wanted>,
    ) -> Scanned {
        let start = scanner.at;
        let look_inside = depth < MAX_DEPTH || wanted.is_some();
        let empty = ["{}", "[]"]
            .into_iter()
            .find(|it| scanner.text[start..].starts_with(it));
        let form = match (empty, scanner.peek()) {
            (Some(empty), _) => scanner.skip(depth).and(Ok(Form::Empty(empty)))?,
            (_, b'{') if look_inside => {
                let object = self.object.get_or_insert_default();
                object.observe(scanner, depth, wanted)?;
                Form::Object
            }
            (_, b'[') if look_inside => {
                let array = self.array.get_or_insert_default();
                array.observe(scanner, depth)?;
                Form::Array
            }
            _ => self.observe_scalar(scanner, depth, wanted)?,
        };
        self.forms.add(form);
        Ok(())
    }

    fn observe_scalar(
        &mut self,
        scanner: &mut Scanner<'a>,
        depth: usize,
        wanted: Option<&Wanted>,
    ) -> Scanned<Form> {
        let start = scanner.at;
        Ok(match scanner.skip(depth)? {
            Token::Null => Form::Null,
            Token::Boolean(value) => Form::Boolean(value),
            Token::Object | Token::Array => Form::Opaque,
            Token::String(text) => {
                self.lengths.add(text.raw);
                Form::String
            }
            Token::Number => {
                let target = wanted.and_then(|wanted| wanted.targets.first());
                let reading = target.map_or(Reading::Inferred, |target| target.reading);
                self.numbers.add(scanner.since(start), b'.', reading);
                Form::Number
            }
        })
    }
}

impl<'a> Punctuation<'a> {
    /// Notes the text between an item and the one before, or the start of their container.
    fn add_before_item(&mut self, text: &'a str) {
        match text.starts_with(['{', '[']) {
            true => self.open.add(text),
            false => self.comma.add(text),
        }
    }

    /// Notes the text after the last item. With no items it is the whole container.
    fn add_after_items(&mut self, text: &'a str) {
        if !text.starts_with(['{', '[']) {
            self.close.add(text);
        }
    }

    /// The usual opening and closing. `open` and `close` stand in if there were no items.
    pub fn ends(&self, open: &'a str, close: &'a str) -> (&'a str, &'a str) {
        let ends = self.open.commonest().zip(self.close.commonest());
        ends.unwrap_or((open, close))
    }

    pub fn colon(&self) -> &'a str {
        self.colon.commonest().unwrap_or(":")
    }

    /// The usual comma. If none was seen, writers who space their colons space their commas.
    pub fn comma(&self) -> &'a str {
        let guess = if self.colon() == ":" { "," } else { ", " };
        self.comma.commonest().unwrap_or(guess)
    }
}

impl<'a> Array<'a> {
    fn observe(&mut self, scanner: &mut Scanner<'a>, depth: usize) -> Scanned {
        let mut end = scanner.at;
        scanner.array(depth, |scanner| {
            self.punctuation.add_before_item(scanner.since(end));
            self.items.observe(scanner, depth + 1, None)?;
            end = scanner.at;
            Ok(())
        })?;
        self.punctuation.add_after_items(scanner.since(end));
        Ok(())
    }
}

impl<'a> Object<'a> {
    fn observe(
        &mut self,
        scanner: &mut Scanner<'a>,
        depth: usize,
        wanted: Option<&Wanted>,
    ) -> Scanned {
        let mut end = scanner.at;
        let mut order = Vec::with_capacity(self.members.len());
        scanner.object(depth, |scanner, key| {
            let key_end = key.start + key.spelling.raw.len() + 2;
            self.punctuation
                .add_before_item(&scanner.text[end..key.start]);
            self.punctuation.colon.add(scanner.since(key_end));
            let likely = order.last().map_or(0, |last| last + 1);
            if let Some(index) = self.member(key, likely, wanted) {
                let Member { key, shape, .. } = &mut self.members[index];
                shape.observe(scanner, depth + 1, wanted.and_then(|it| it.member(key)))?;
                order.push(index);
            } else {
                self.is_map = true;
                scanner.skip(depth + 1)?;
            }
            end = scanner.at;
            Ok(())
        })?;
        self.punctuation.add_after_items(scanner.since(end));
        *self.orders.entry(order).or_default() += 1;
        Ok(())
    }

    /// The index of the member with `key`, which is added if there is room. `likely` is a hint.
    fn member(&mut self, key: Key<'a>, likely: usize, wanted: Option<&Wanted>) -> Option<usize> {
        let (spelling, mut scratch) = (key.spelling.raw, String::new());
        let key = key.spelling.text(&mut scratch);
        let count = self.members.len();
        let mut indexes = (likely..count).chain(0..likely.min(count));
        if let Some(index) = indexes.find(|&index| self.members[index].key == key) {
            return Some(index);
        }
        (count < MAX_KEYS || wanted.is_some_and(|it| it.member(key).is_some())).then(|| {
            self.members.push(Member {
                key: key.into(),
                spelling,
                shape: Shape::default(),
            });
            count
        })
    }

    /// How many objects were seen.
    pub fn count(&self) -> usize {
        self.orders.values().sum()
    }

    /// The orders of keys, the commonest first, that account for `percent` of the objects.
    fn usual_orders(&self, percent: usize) -> Vec<&[usize]> {
        let mut orders: Vec<_> = self.orders.iter().collect();
        orders.sort_by_key(|&(_, count)| Reverse(count));
        let mut missing = (self.count() * percent).div_ceil(100);
        let needed = orders.into_iter().take_while(|&(_, &count)| {
            let is_needed = missing > 0;
            missing = missing.saturating_sub(count);
            is_needed
        });
        needed.map(|(order, _)| order.as_slice()).collect()
    }

    /// One order of members that all the objects follow, or else nearly all.
    pub fn fixed_order(&self) -> Option<Vec<Place>> {
        let merged = |percent| merge(&self.usual_orders(percent), self.members.len());
        merged(100).or_else(|| merged(99)).filter(|_| !self.is_map)
    }

    /// The members with which every object starts.
    pub fn common_start(&self) -> &[usize] {
        let mut orders = self.orders.keys().filter(|_| !self.is_map);
        let (Some(least), greatest) = (orders.next(), orders.next_back()) else {
            return &[];
        };
        let pairs = least.iter().zip(greatest.unwrap_or(least));
        let start = &least[..pairs.take_while(|(left, right)| left == right).count()];
        let repeated = (0..start.len()).find(|&at| start[..at].contains(&start[at]));
        &start[..repeated.unwrap_or(start.len())]
    }

    /// Whether `member` ever came after the first `len`.
    pub fn comes_after(&self, len: usize, member: usize) -> bool {
        self.orders
            .keys()
            .any(|order| order[len..].contains(&member))
    }
}

/// A topological sort of the members that `orders` have. There is none if two orders conflict.
fn merge(orders: &[&[usize]], members: usize) -> Option<Vec<Place>> {
    let mut counts = vec![0; members];
    let mut waiting_on = vec![0; members];
    let mut followers = vec![Vec::new(); members];
    for order in orders {
        order.iter().for_each(|&member| counts[member] += 1);
        for pair in order.windows(2) {
            waiting_on[pair[1]] += 1;
            followers[pair[0]].push(pair[1]);
        }
    }
    let mut left: Vec<_> = (0..members).filter(|&member| counts[member] > 0).collect();
    let mut places = Vec::new();
    while !left.is_empty() {
        let member = left.remove(left.iter().position(|&it| waiting_on[it] == 0)?);
        followers[member].iter().for_each(|&it| waiting_on[it] -= 1);
        let required = counts[member] == orders.len();
        places.push(Place { member, required });
    }
    Some(places)
}
