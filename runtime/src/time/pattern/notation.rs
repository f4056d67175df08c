//! The two notations for a [`Pattern`].

use super::{Field, Item, OffsetStyle, Pattern};

impl Pattern {
    /// Compiles the likes of `%Y-%m-%d %H:%M:%S`.
    pub fn strftime(text: &str) -> Result<Self, String> {
        let mut items = Vec::new();
        let mut rest = text.chars().peekable();
        while let Some(next) = rest.next() {
            if next != '%' {
                items.push(Item::Literal(next));
                continue;
            }
            let flag = rest.next_if(|flag| "-_:.369".contains(*flag));
            let code = rest.next().ok_or("a time format cannot end with '%'")?;
            if let Some(longhand) = longhand(flag, code) {
                items.extend(Self::strftime(longhand)?.items);
                continue;
            }
            items.push(strftime_item(flag, code).ok_or_else(|| {
                format!(
                    "'%{code}' means nothing in a time format: write one like %Y-%m-%d %H:%M:%S"
                )
            })?);
        }
        Ok(Self { items })
    }

    /// Compiles the likes of `yyyy-MM-dd'T'HH:mm:ss`.
    pub fn java(text: &str) -> Result<Self, String> {
        let mut items = Vec::new();
        let mut rest = text.chars().peekable();
        let mut is_quoted = false;
        while let Some(next) = rest.next() {
            if next == '\'' && rest.next_if_eq(&next).is_none() {
                is_quoted = !is_quoted;
            } else if is_quoted || !next.is_ascii_alphabetic() {
                items.push(Item::Literal(next));
            } else {
                let count = 1 + std::iter::from_fn(|| rest.next_if_eq(&next)).count();
                items.push(java_item(next, count).ok_or_else(|| {
                    format!(
                        "'{next}' means nothing in a time pattern: \
                         quote plain letters, as in yyyy-MM-dd'T'HH:mm:ss"
                    )
                })?);
            }
        }
        if is_quoted {
            return Err("a quote in the time pattern is not closed".into());
        }
        Ok(Self { items })
    }
}

fn longhand(flag: Option<char>, code: char) -> Option<&'static str> {
    Some(match code {
        'c' => "%Y-%m-%d %H:%M:%S",
        'F' | 'x' => "%Y-%m-%d",
        'T' | 'X' => "%H:%M:%S",
        'R' => "%H:%M",
        'D' => "%m/%d/%y",
        'e' if flag.is_none() => "%_d",
        'f' if flag == Some('.') => ".%f",
        _ => return None,
    })
}

fn strftime_item(flag: Option<char>, code: char) -> Option<Item> {
    let number = |field: Field| Item::Number {
        field,
        width: if flag == Some('-') { 1 } else { field.digits() },
        fill: if flag == Some('_') { ' ' } else { '0' },
    };
    let digits = |usual| flag.and_then(|flag| flag.to_digit(10)).unwrap_or(usual) as usize;
    let is_short = code.is_ascii_lowercase();
    Some(match code {
        '%' => Item::Literal('%'),
        'Y' => number(Field::Year),
        'y' => number(Field::ShortYear),
        'G' => number(Field::IsoYear),
        'm' => number(Field::Month),
        'd' | 'e' => number(Field::Day),
        'j' => number(Field::DayOfYear),
        'H' => number(Field::Hour),
        'I' => number(Field::Hour12),
        'M' => number(Field::Minute),
        'S' => number(Field::Second),
        'w' => number(Field::WeekdayFromSunday),
        'u' => number(Field::IsoWeekday),
        'V' => number(Field::IsoWeek),
        'U' => number(Field::SundayWeek),
        'W' => number(Field::MondayWeek),
        'b' | 'h' | 'B' => Item::MonthName { is_short },
        'a' | 'A' => Item::WeekdayName { is_short },
        'p' => Item::Meridiem,
        'g' | 'L' => Item::Fraction(3),
        'f' => Item::Fraction(digits(6)),
        'n' | 'N' => Item::Fraction(digits(9)),
        'z' => Item::Offset(OffsetStyle {
            zulu: false,
            colon: true,
            minutes: flag == Some(':'),
        }),
        'Z' => Item::ZoneName,
        's' => Item::EpochSeconds,
        _ => return None,
    })
}

fn java_item(letter: char, count: usize) -> Option<Item> {
    let number = |field| Item::Number {
        field,
        width: count.min(9),
        fill: '0',
    };
    let is_short = count < 4;
    Some(match letter {
        'y' | 'Y' if count == 2 => number(Field::ShortYear),
        'y' | 'Y' => number(Field::Year),
        'M' | 'L' if count > 2 => Item::MonthName { is_short },
        'M' | 'L' => number(Field::Month),
        'd' => number(Field::Day),
        'D' => number(Field::DayOfYear),
        'H' => number(Field::Hour),
        'h' => number(Field::Hour12),
        'm' => number(Field::Minute),
        's' => number(Field::Second),
        'u' => number(Field::IsoWeekday),
        'w' => number(Field::IsoWeek),
        'E' => Item::WeekdayName { is_short },
        'a' => Item::Meridiem,
        'S' => Item::Fraction(count.min(9)),
        'z' | 'V' => Item::ZoneName,
        'Z' | 'X' | 'x' => Item::Offset(OffsetStyle {
            zulu: letter == 'X',
            colon: letter != 'Z' && count > 2,
            minutes: letter == 'Z' || count > 1,
        }),
        _ => return None,
    })
}
