//! Random expressions, each with its SQL and its meaning.

use std::cmp::Ordering;

use fastrand::Rng;

use super::table::{COLUMNS, Datum, WORDS};

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Number,
    Truth,
    Text,
}

use Sort::{Number, Text, Truth};

/// SQL in which each `_` is an operand, the operands' sorts, and the result (`None` for NULL).
type Rule = (&'static str, &'static [Sort], fn(&[Datum]) -> Option<Datum>);

const TWO_NUMBERS: &[Sort] = &[Number, Number];

const NUMBER_RULES: &[Rule] = &[
    ("_ + _", TWO_NUMBERS, |it| arithmetic(it, |a, b| a + b)),
    ("_ - _", TWO_NUMBERS, |it| arithmetic(it, |a, b| a - b)),
    ("_ * _", TWO_NUMBERS, |it| arithmetic(it, |a, b| a * b)),
    ("_ / _", TWO_NUMBERS, |it| arithmetic(it, |a, b| a / b)),
    ("_ % _", TWO_NUMBERS, |it| arithmetic(it, |a, b| a % b)),
    ("- _", &[Number], |it| number(-it[0].number()?)),
    ("ABS(_)", &[Number], |it| number(it[0].number()?.abs())),
    ("FLOOR(_)", &[Number], |it| number(it[0].number()?.floor())),
    ("CAST(_ AS DOUBLE)", &[Number], |it| number(it[0].number()?)),
    ("COALESCE(_, _)", TWO_NUMBERS, coalesce),
    ("NULLIF(_, _)", TWO_NUMBERS, null_if),
    (
        "CASE WHEN _ THEN _ ELSE _ END",
        &[Truth, Number, Number],
        choose,
    ),
    ("CASE WHEN _ THEN _ END", &[Truth, Number], choose),
    ("LENGTH(_)", &[Text], |it| {
        number(it[0].text()?.chars().count() as f64)
    }),
];

const TRUTH_RULES: &[Rule] = &[
    ("_ = _", TWO_NUMBERS, |it| compare(it, Ordering::is_eq)),
    ("_ <> _", TWO_NUMBERS, |it| compare(it, Ordering::is_ne)),
    ("_ < _", TWO_NUMBERS, |it| compare(it, Ordering::is_lt)),
    ("_ >= _", TWO_NUMBERS, |it| compare(it, Ordering::is_ge)),
    ("_ = _", &[Text, Text], |it| compare(it, Ordering::is_eq)),
    ("_ > _", &[Text, Text], |it| compare(it, Ordering::is_gt)),
    ("_ <= _", &[Text, Text], |it| compare(it, Ordering::is_le)),
    ("_ AND _", &[Truth, Truth], |it| connect(it, false)),
    ("_ OR _", &[Truth, Truth], |it| connect(it, true)),
    ("NOT _", &[Truth], |it| truth(!it[0].truth()?)),
    ("_ IS NULL", &[Number], |it| truth(it[0] == Datum::Null)),
    ("_ IS NOT TRUE", &[Truth], |it| {
        truth(it[0].truth() != Some(true))
    }),
    ("_ IS DISTINCT FROM _", TWO_NUMBERS, |it| {
        truth(it[0] != it[1])
    }),
    ("_ BETWEEN -2 AND 9", &[Number], |it| {
        truth((-2.0..=9.0).contains(&it[0].number()?))
    }),
    ("_ IN (0, 1, -3)", &[Number], |it| {
        truth([0.0, 1.0, -3.0].contains(&it[0].number()?))
    }),
    ("_ NOT IN ('a', NULL)", &[Text], |it| {
        truth(false).filter(|_| it[0].text() == Some("a"))
    }),
    ("_ LIKE 'ab%'", &[Text], |it| {
        truth(it[0].text()?.starts_with("ab"))
    }),
    ("_ LIKE '%b%'", &[Text], |it| {
        truth(it[0].text()?.contains('b'))
    }),
];

const TEXT_RULES: &[Rule] = &[
    ("_ || _", &[Text, Text], |it| {
        text([it[0].text()?, it[1].text()?].concat())
    }),
    ("UPPER(_)", &[Text], |it| text(it[0].text()?.to_uppercase())),
    ("LEFT(_, 2)", &[Text], |it| {
        text(it[0].text()?.chars().take(2).collect())
    }),
    ("COALESCE(_, _)", &[Text, Text], coalesce),
    ("NULLIF(_, _)", &[Text, Text], null_if),
    ("IF(_, _, _)", &[Truth, Text, Text], choose),
];

type Meaning = Box<dyn Fn(&[Datum]) -> Datum>;

pub struct Expression {
    pub sql: String,
    meaning: Meaning,
}

impl Expression {
    pub fn on(&self, row: &[Datum]) -> Datum {
        (self.meaning)(row)
    }

    pub fn random(rng: &mut Rng, sort: Sort, depth: usize) -> Self {
        if depth == 0 || rng.u8(..8) == 0 {
            return match rng.u8(..4) {
                0 => Self::literal(sort, rng),
                _ => Self::column(sort, rng),
            };
        }
        let rules = match sort {
            Number => NUMBER_RULES,
            Truth => TRUTH_RULES,
            Text => TEXT_RULES,
        };
        let (form, sorts, apply) = rules[rng.usize(..rules.len())];
        let operand = |&sort| Self::random(rng, sort, depth - 1);
        let operands: Vec<_> = sorts.iter().map(operand).collect();
        let fill = |sql: String, operand: &Self| sql.replacen('_', &operand.sql, 1);
        Self {
            sql: operands.iter().fold(format!("({form})"), fill),
            meaning: Box::new(move |row| {
                let values: Vec<_> = operands.iter().map(|operand| operand.on(row)).collect();
                apply(&values).unwrap_or(Datum::Null)
            }),
        }
    }

    pub fn column(sort: Sort, rng: &mut Rng) -> Self {
        let index = match sort {
            Number => rng.usize(0..3),
            Text => rng.usize(3..5),
            Truth => 5,
        };
        Self {
            sql: COLUMNS[index].into(),
            meaning: Box::new(move |row| row[index].clone()),
        }
    }

    fn literal(sort: Sort, rng: &mut Rng) -> Self {
        let (integer, word, flag) = (rng.i8(-3..10), WORDS[rng.usize(..WORDS.len())], rng.bool());
        let (sql, value) = match sort {
            Number => (integer.to_string(), Datum::Number(integer.into())),
            Text => (format!("'{word}'"), Datum::Text(word.into())),
            Truth => (flag.to_string(), Datum::Truth(flag)),
        };
        let meaning = Box::new(move |_: &[Datum]| value.clone());
        Self { sql, meaning }
    }
}

/// Only a division by zero has no finite result, and that is NULL.
pub fn number(value: f64) -> Option<Datum> {
    value.is_finite().then_some(Datum::Number(value))
}

fn truth(value: bool) -> Option<Datum> {
    Some(Datum::Truth(value))
}

fn text(value: String) -> Option<Datum> {
    Some(Datum::Text(value))
}

fn arithmetic(operands: &[Datum], apply: fn(f64, f64) -> f64) -> Option<Datum> {
    number(apply(operands[0].number()?, operands[1].number()?))
}

fn compare(operands: &[Datum], holds: fn(Ordering) -> bool) -> Option<Datum> {
    let order = operands[0].partial_cmp(&operands[1])?;
    truth(holds(order)).filter(|_| !operands.contains(&Datum::Null))
}

/// `OR` if true decides it, and `AND` if false does.
fn connect(operands: &[Datum], decisive: bool) -> Option<Datum> {
    if operands.contains(&Datum::Truth(decisive)) {
        return truth(decisive);
    }
    truth(!decisive).filter(|_| !operands.contains(&Datum::Null))
}

fn coalesce(operands: &[Datum]) -> Option<Datum> {
    operands.iter().find(|it| **it != Datum::Null).cloned()
}

fn null_if(operands: &[Datum]) -> Option<Datum> {
    (operands[0] != operands[1]).then(|| operands[0].clone())
}

fn choose(operands: &[Datum]) -> Option<Datum> {
    let branch = if operands[0].truth() == Some(true) {
        1
    } else {
        2
    };
    operands.get(branch).cloned()
}
