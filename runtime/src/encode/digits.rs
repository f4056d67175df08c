//! Quick spellings of numbers and timestamps, eight digits at a time and without branching on
//! their lengths. Each function writes at the start of a [`Room`] and returns the length.

use super::stage::{Room, store};
use crate::time::Zone;
use crate::value::Interval;

const EIGHT_DIGITS: u64 = 100_000_000;

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The digits of a number below 10^8, one to a byte, the first in the lowest.
#[inline(always)]
fn spread(number: u64) -> u64 {
    // Each step halves the lanes, dividing all of them at once by multiplying.
    let fours = (number / 10_000) | (number % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | (twos - tens * 10) << 8
}

#[inline(always)]
fn store_digits(room: &mut Room, at: usize, digits: u64) {
    store(room, at, (digits | ZEROS).to_le_bytes());
}

/// Writes a sign if there is one, and a number below 10^8.
#[inline(always)]
fn signed(room: &mut Room, is_negative: bool, size: u64) -> usize {
    room[0] = b'-';
    let digits = spread(size);
    let leading_zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
    store_digits(room, is_negative.into(), digits >> (8 * leading_zeros));
    usize::from(is_negative) + 8 - leading_zeros
}

#[inline(always)]
fn copy(room: &mut Room, text: &str) -> usize {
    match (text.as_bytes().first_chunk(), text.as_bytes().last_chunk()) {
        (Some(&first), Some(&last)) if text.len() <= 32 => {
            store::<16>(room, 0, first);
            store::<16>(room, text.len() - 16, last);
        }
        _ => room[..text.len()].copy_from_slice(text.as_bytes()),
    }
    text.len()
}

#[inline(always)]
pub(super) fn integer(room: &mut Room, number: i64) -> usize {
    match number.unsigned_abs() {
        size @ ..EIGHT_DIGITS => signed(room, number < 0, size),
        _ => copy(room, itoa::Buffer::new().format(number)),
    }
}

/// Declines a decimal with more than eight digits on either side of the point.
#[inline(always)]
pub(super) fn decimal(room: &mut Room, units: i64, scale: u8) -> Option<usize> {
    let one = 10u64.pow(Some(scale).filter(|scale| *scale <= 8)?.into());
    let (whole, fraction) = (units.unsigned_abs() / one, units.unsigned_abs() % one);
    let point = signed(
        room,
        units < 0,
        Some(whole).filter(|it| *it < EIGHT_DIGITS)?,
    );
    room[point] = b'.';
    store_digits(room, point + 1, spread(fraction * (EIGHT_DIGITS / one)));
    Some(point + usize::from(scale.min(1) + scale))
}

/// Writes a finite double.
#[inline(always)]
pub(super) fn double(room: &mut Room, number: f64) -> usize {
    short_double(room, number)
        .unwrap_or_else(|| copy(room, zmij::Buffer::new().format_finite(number)))
}

/// Most logged doubles have few digits. If a decimal of eight digits reads back as the double,
/// no other that short does, so it is the shortest spelling.
#[inline(always)]
fn short_double(room: &mut Room, number: f64) -> Option<usize> {
    let size = number.abs();
    let thousandths = (size * 1e3 + 0.5) as u32;
    if u64::from(thousandths) >= EIGHT_DIGITS || f64::from(thousandths) / 1e3 != size {
        return None;
    }
    let digits = spread(thousandths.into());
    let leading_zeros = (digits | 1 << 32).trailing_zeros() as usize / 8;
    let trailing_zeros = (digits | 1 << 40).leading_zeros() as usize / 8;
    let sign = usize::from(number.is_sign_negative());
    let point = sign + 5 - leading_zeros;
    room[0] = b'-';
    store_digits(room, sign, digits >> (8 * leading_zeros));
    room[point] = b'.';
    store_digits(room, point + 1, digits >> 40);
    Some(point + 4 - trailing_zeros)
}

/// The spelling of the minute that a column's last timestamp was in.
#[derive(Clone, Copy)]
pub(super) struct Minute {
    /// Wide, because the first minute starts before the first instant.
    start: i128,
    /// Up to the colon before the seconds.
    spelling: [u8; Self::LEN],
}

impl Minute {
    const LEN: usize = 17;

    pub const EPOCH: Self = Self {
        start: 0,
        spelling: *b"1970-01-01T00:00:",
    };

    /// Out of line, but not rare: the rows of a sparse or unsorted result all come here.
    #[inline(never)]
    fn of(time: i64) -> Self {
        let civil = Zone::UTC.civil(time);
        let date = civil.year as u32 * 10_000 + civil.month * 100 + civil.day;
        let ascii = |number: u32| (spread(number.into()) | ZEROS).to_le_bytes();
        let [a, b, c, d, m, n, x, y] = ascii(date);
        let [.., h, i, s, t] = ascii(civil.hour * 100 + civil.minute);
        Self {
            start: i128::from(time) - i128::from(time.rem_euclid(Interval::MINUTE)),
            spelling: [
                a, b, c, d, b'-', m, n, b'-', x, y, b'T', h, i, b':', s, t, b':',
            ],
        }
    }

    /// Writes a timestamp at `at`, and returns where it ends.
    #[inline(always)]
    pub fn write(&mut self, room: &mut Room, at: usize, time: i64) -> usize {
        if !(0..Interval::MINUTE.into()).contains(&(i128::from(time) - self.start)) {
            *self = Self::of(time);
        }
        let nanos = (i128::from(time) - self.start) as u64;
        store(room, at, self.spelling);
        let seconds = at + Self::LEN;
        let (micros, odd_nanos) = (nanos / 1_000, nanos % 1_000);
        let digits = spread(micros);
        store_digits(room, seconds, digits);
        room[seconds + 2] = b'.';
        store_digits(room, seconds + 3, digits >> 16);
        let len = if odd_nanos != 0 {
            store_digits(room, seconds + 9, spread(odd_nanos) >> 40);
            12
        } else if digits >> 40 != 0 {
            9
        } else if digits >> 16 != 0 {
            6
        } else {
            2
        };
        room[seconds + len] = b'Z';
        seconds + len + 1
    }
}
