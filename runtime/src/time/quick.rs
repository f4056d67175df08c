//! The two commonest spellings of a time, read at fixed offsets.

use super::scanner::Scanner;
use super::written::Written;
use super::{Civil, MONTHS};

/// `2026-03-01T10:00:00.123+01:00` or `01/Mar/2026:10:00:00 +0000`.
#[inline(always)]
pub(super) fn read(text: &str) -> Option<Written<'static>> {
    let bytes = text.as_bytes();
    let (year, month, day, clock_at) = match *bytes {
        [a, b, c, d, b'-', m, n, b'-', x, y, b'T' | b' ', ..] => {
            (two(a, b)? * 100 + two(c, d)?, two(m, n)?, two(x, y)?, 11)
        }
        [x, y, b'/', m, n, o, b'/', a, b, c, d, b':', ..] => {
            let is_named = |name: &&str| name.as_bytes()[..3] == [m, n, o];
            let month = MONTHS.iter().position(is_named)? as u32 + 1;
            (two(a, b)? * 100 + two(c, d)?, month, two(x, y)?, 12)
        }
        _ => return None,
    };
    let [h, i, b':', m, n, b':', s, t, ..] = bytes[clock_at..] else {
        return None;
    };
    let mut civil = Civil {
        hour: two(h, i)?,
        minute: two(m, n)?,
        second: two(s, t)?,
        ..Civil::date(year as i32, month, day)
    };
    let mut rest = Scanner::new(text);
    rest.at = clock_at + 8;
    if rest.one_of(b".,").is_some() {
        civil.nanos = rest.fraction().filter(|_| rest.at <= clock_at + 18)?;
    }
    let offset = match *rest.rest() {
        [] => None,
        [b'Z'] => Some(0),
        [sign, h, i, b':', m, n] | [b' ', sign, h, i, m, n] | [sign, h, i, m, n] => {
            let hours = two(h, i).filter(|hours| *hours < 24)?;
            let minutes = two(m, n).filter(|minutes| *minutes < 60)?;
            let seconds = (hours * 3_600 + minutes * 60) as i32;
            match sign {
                b'+' => Some(seconds),
                b'-' => Some(-seconds),
                _ => return None,
            }
        }
        _ => return None,
    };
    Some(Written {
        civil,
        has_year: true,
        has_time: true,
        offset,
        seconds_at: Some(clock_at + 6),
        ..Written::default()
    })
}

#[inline(always)]
fn two(tens: u8, ones: u8) -> Option<u32> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| u32::from(tens * 10 + ones))
}
