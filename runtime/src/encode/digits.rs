//! Quick spellings of numbers and timestamps, eight digits at a time and without branching on
//! their lengths. Each function writes at the start of a [`Room`] and returns the length.

use std::hint::select_unpredictable;

use super::stage::{Room, store};
use crate::time::Zone;
use crate::value::Interval;
use crate::value::exact;

const EIGHT_DIGITS: u64 = 100_000_000;

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The digits of each number below 1000, one to a byte, the first in the lowest.
static TRIPLES: [u32; 1024] = {
    let mut triples = [0; _];
    let mut n = 0;
    while n < 1_000 {
        triples[n as usize] =
            u32::from_le_bytes([(n / 100) as u8, (n / 10 % 10) as u8, (n % 10) as u8, 0]);
        n += 1u32;
    }
    triples
};

#[inline(always)]
fn triple(number: u32) -> u64 {
    TRIPLES[number as usize % TRIPLES.len()].into()
}

/// The same for a number below 10^8. Look-ups have half the latency of dividing within a word.
#[inline(always)]
fn spread(number: u64) -> u64 {
    let number = number as u32;
    let (millions, thousands) = (number / 1_000_000, number / 1_000);
    triple(millions) >> 8
        | triple(thousands - millions * 1_000) << 16
        | triple(number - thousands * 1_000) << 40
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

/// Declines NaN and the infinities.
#[inline(always)]
pub(super) fn double(room: &mut Room, number: f64) -> Option<usize> {
    let quick = short_double(room, number).or_else(|| moderate_double(room, number));
    quick.or_else(|| number.is_finite().then(|| any_double(room, number)))
}

#[inline(never)]
fn any_double(room: &mut Room, number: f64) -> usize {
    copy(room, zmij::Buffer::new().format_finite(number))
}

/// From 0.5 to 2^26, a double's fraction times a power of ten is exact in 128 bits.
///
/// The power is the least at which neighbouring doubles are more than one unit apart. They are then
/// under ten apart, so at most one multiple of ten reads back as this double: that is its shortest
/// spelling, or failing it the nearest unit is.
#[inline(always)]
fn moderate_double(room: &mut Room, number: f64) -> Option<usize> {
    let bits = number.abs().to_bits();
    let shift = Some(1_075u64.wrapping_sub(bits >> 52)).filter(|it| (27..=53).contains(it))?;
    let mantissa = bits & ((1 << 52) - 1) | 1 << 52;
    let places = ((shift as usize * 1_233) >> 12) + 1;
    let power = exact::POWERS_OF_TEN[places] as u64;
    let scaled = u128::from(mantissa << (64 - shift)) * u128::from(power);
    let (units, rest) = ((scaled >> 64) as u64, scaled as u64);
    // In units of 2^-shift, in which the next double is `power` away.
    let past_ten = (units % 10) << shift | rest >> (64 - shift);
    let nearest = units + u64::from(rest > (1 << 63) - (units & 1));
    let fraction = select_unpredictable(2 * past_ten < power, units - units % 10, nearest);
    let is_ten_above = 2 * ((10 << shift) - past_ten) < power;
    let fraction = select_unpredictable(is_ten_above, units - units % 10 + 10, fraction);
    let fraction = fraction * exact::POWERS_OF_TEN[16 - places] as u64;
    let (high, low) = (
        spread(fraction / EIGHT_DIGITS),
        spread(fraction % EIGHT_DIGITS),
    );
    let point = signed(room, number < 0.0, mantissa >> shift);
    room[point] = b'.';
    store_digits(room, point + 1, high);
    store_digits(room, point + 9, low);
    let trailing_zeros = (u128::from(low) << 64 | u128::from(high | 1)).leading_zeros() / 8;
    Some(point + 17 - trailing_zeros as usize)
}

/// Most logged doubles have few digits. If a decimal of eight digits reads back as the double,
/// no other that short does, so it is the shortest spelling.
#[inline(always)]
fn short_double(room: &mut Room, number: f64) -> Option<usize> {
    let size = number.abs();
    // Adding 2^52 rounds to an integer, and leaves it in the low bits.
    const ROUNDER: f64 = (1u64 << 52) as f64;
    let rounded = size * 1e3 + ROUNDER;
    let thousandths = rounded.to_bits().wrapping_sub(ROUNDER.to_bits());
    if thousandths >= EIGHT_DIGITS || (rounded - ROUNDER) / 1e3 != size {
        return None;
    }
    let digits = spread(thousandths);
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
            store_digits(room, seconds + 9, triple(odd_nanos as u32));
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
