//! Reads a time in any of the spellings that logs use, without being told which.

use super::scanner::Scanner;
use super::written::Written;
use super::{MONTHS, WEEKDAYS};

/// Reads all of `text` as a date, perhaps with a time and a zone.
pub(super) fn read(text: &str) -> Option<Written<'_>> {
    let it = &mut Scanner::new(text);
    it.spaces();
    let is_bracketed = it.one_of(b"[").is_some();
    if it.name(&WEEKDAYS).is_some() {
        gap(it)?;
    }
    let mut written = date(it)?;
    if let Some(with_time) = it.attempt(|it| time(it, written)) {
        written = with_time;
        zone(it, &mut written);
        if !written.has_year
            && let Some(year) = it.attempt(spaced_year)
        {
            written.set_year(year);
            zone(it, &mut written);
        }
    }
    if is_bracketed {
        it.one_of(b"]")?;
    }
    it.spaces();
    (it.is_done() && (written.has_year || written.has_time)).then_some(written)
}

fn gap(it: &mut Scanner) -> Option<()> {
    let comma = it.one_of(b",").is_some();
    (it.spaces() || comma).then_some(())
}

fn spaced_year(it: &mut Scanner) -> Option<u32> {
    gap(it)?;
    it.number(4..=4)
}

/// A year, if there is one, a month and a day.
type Date = (Option<u32>, u32, u32);

fn date<'a>(it: &mut Scanner) -> Option<Written<'a>> {
    let spellings = [year_first, month_name_first, day_and_month_name, year_last];
    let (year, month, day) = spellings.into_iter().find_map(|read| it.attempt(read))?;
    let mut written = Written::default();
    (written.civil.month, written.civil.day) = (month, day);
    if let Some(year) = year {
        written.set_year(year);
    }
    Some(written)
}

/// `2026-03-01`, `2026/3/1`, `2026-Mar-01`, or `20260301` before a time.
fn year_first(it: &mut Scanner) -> Option<Date> {
    let year = Some(it.number(4..=4)?);
    let Some(separator) = it.one_of(b"-/.") else {
        let date = (year, it.number(2..=2)?, it.number(2..=2)?);
        return matches!(it.rest(), [b'T' | b' ' | b'-', b'0'..=b'9', ..]).then_some(date);
    };
    let month = it.number(1..=2).or_else(|| it.name(&MONTHS))?;
    it.one_of(&[separator])?;
    Some((year, month, it.number(1..=2)?))
}

/// `Mar  1` or `March 1, 2026`.
fn month_name_first(it: &mut Scanner) -> Option<Date> {
    let month = it.name(&MONTHS)?;
    gap(it)?;
    let day = it.number(1..=2)?;
    Some((it.attempt(spaced_year), month, day))
}

/// `01/Mar/2026`, `1-Mar-2026` or `1 Mar 2026`.
fn day_and_month_name(it: &mut Scanner) -> Option<Date> {
    let day = it.number(1..=2)?;
    let separator = it.one_of(b"/- ")?;
    let month = it.name(&MONTHS)?;
    let year = it.attempt(|it| it.one_of(&[separator]).and_then(|_| it.number(4..=4)));
    Some((year, month, day))
}

/// `01.03.2026`, or `25/03/2026` and `03/25/2026`, which can each be read only one way.
fn year_last(it: &mut Scanner) -> Option<Date> {
    let first = it.number(1..=2)?;
    let separator = it.one_of(b"./-")?;
    let second = it.number(1..=2)?;
    it.one_of(&[separator])?;
    let year = Some(it.number(4..=4)?);
    if separator == b'.' || first > 12 || first == second {
        Some((year, second, first))
    } else {
        (second > 12).then_some((year, first, second))
    }
}

fn time<'a>(it: &mut Scanner, mut written: Written<'a>) -> Option<Written<'a>> {
    let separator = it.one_of(b"Tt:_-");
    if separator.is_none() {
        gap(it)?;
        ["at ", "- ", "@ "].iter().find_map(|word| it.word(word));
    }
    written.has_time = true;
    let civil = &mut written.civil;
    civil.hour = it.number(1..=2)?;
    let has_colons = it.one_of(b":").is_some();
    if !has_colons && separator != Some(b'T') {
        return None;
    }
    civil.minute = it.number(2..=2)?;
    if !has_colons || it.one_of(b":").is_some() {
        let seconds_at = it.at;
        civil.second = it.number(2..=2)?;
        let point = it.attempt(|it| {
            let point = it.one_of(b".,:")?;
            // After a colon, only milliseconds are beyond doubt.
            civil.nanos = match point {
                b':' => it.number(3..=3)? * 1_000_000,
                _ => it.fraction()?,
            };
            Some(point)
        });
        let is_plain = point != Some(b':') && it.at <= seconds_at + 12;
        written.seconds_at = is_plain.then_some(seconds_at);
    }
    written.is_afternoon = it.attempt(|it| {
        it.spaces();
        it.is_afternoon()
    });
    Some(written)
}

/// An offset, a name, or both as Go, Java and mail write them.
fn zone<'a>(it: &mut Scanner<'a>, written: &mut Written<'a>) {
    if written.offset.is_some() || written.zone_name.is_some() {
        return;
    }
    written.offset = it.attempt(|it| {
        it.spaces();
        it.offset()
            .or_else(|| it.attempt(|it| it.word("Z[").map(|()| it.at -= 1).and(Some(0))))
    });
    written.zone_name = it.attempt(|it| {
        it.spaces();
        let is_enclosed = it.one_of(b"[(").is_some();
        let name = it.zone_name()?;
        (!is_enclosed || it.one_of(b"])").is_some()).then_some(name)
    });
}
