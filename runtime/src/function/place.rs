//! Places on the Earth, in degrees of latitude and longitude.

use super::call::{Call, Outcome};
use crate::value::Value;

const MEAN_RADIUS_IN_METRES: f64 = 6_371_008.8;

const GEOHASH_DIGITS: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";

/// A geohash halves these in turn, a bit at a time.
const WORLD: [(f64, f64); 2] = [(-180.0, 180.0), (-90.0, 90.0)];

#[derive(Clone, Copy)]
pub enum Axis {
    Longitude,
    Latitude,
}

pub fn distance(call: Call<'_>) -> Outcome<'_> {
    let (lat1, lon1, lat2, lon2): (f64, f64, f64, f64) = call.take()?;
    let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let narrowing = lat1.to_radians().cos() * lat2.to_radians().cos();
    let share = haversine(lat2 - lat1) + narrowing * haversine(lon2 - lon1);
    let angle = 2.0 * share.clamp(0.0, 1.0).sqrt().asin();
    Ok(Value::Double(angle * MEAN_RADIUS_IN_METRES))
}

fn middle((low, high): (f64, f64)) -> f64 {
    low.midpoint(high)
}

fn halve(range: &mut (f64, f64), keep_upper: bool) {
    *range = match keep_upper {
        true => (middle(*range), range.1),
        false => (range.0, middle(*range)),
    };
}

pub fn geohash(call: Call<'_>) -> Outcome<'_> {
    let (latitude, longitude, length): (f64, f64, Option<i64>) = call.take()?;
    if !(latitude.abs() <= 90.0 && longitude.abs() <= 180.0) {
        return Ok(Value::Null);
    }
    let (mut ranges, mut digit) = (WORLD, 0);
    for bit in 0..5 * length.unwrap_or(12).clamp(1, 12) as usize {
        let is_upper = [longitude, latitude][bit % 2] >= middle(ranges[bit % 2]);
        halve(&mut ranges[bit % 2], is_upper);
        digit = (digit * 2 + usize::from(is_upper)) % 32;
        if bit % 5 == 4 {
            call.text.push(GEOHASH_DIGITS[digit].into());
        }
    }
    Ok(Value::Text(call.text))
}

/// The middle of a geohash's cell.
pub fn geohash_centre(call: Call<'_>, axis: Axis) -> Outcome<'_> {
    let hash: &str = call.take()?;
    let mut ranges = WORLD;
    for (index, letter) in hash.bytes().enumerate() {
        let letter = letter.to_ascii_lowercase();
        let Some(digit) = GEOHASH_DIGITS.iter().position(|it| *it == letter) else {
            return Ok(Value::Null);
        };
        for bit in 0..5 {
            halve(&mut ranges[(index + bit) % 2], digit & (16 >> bit) != 0);
        }
    }
    let centre = (!hash.is_empty()).then_some(middle(ranges[axis as usize]));
    Ok(centre.map_or(Value::Null, Value::Double))
}
