//! Horizontal bars, to an eighth of a character.

const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// The `share` of a bar that is `width` long. Anything above nothing shows.
pub fn bar(share: f64, width: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * (8 * width) as f64).round() as usize;
    let eighths = eighths.max((share > 0.0).into());
    "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
}

/// The least of 1, 2, 5, 10, 20 and so on, or of their tenths, that holds `value`.
pub fn round_scale(value: f64) -> f64 {
    let exponent = value.log10().floor() as i32;
    // Parsing gives the double that prints as it is written here.
    let scales = [1, 2, 5, 10].map(|digit| format!("{digit}e{exponent}").parse().unwrap_or(value));
    scales.into_iter().find(|&it| it >= value).unwrap_or(value)
}

#[cfg(test)]
mod tests {
    #[test]
    fn draws_shares() {
        for (share, expected) in [(0.0, ""), (1e-9, "▏"), (0.375, "█▌"), (7.0, "████")]
        {
            assert_eq!(super::bar(share, 4), expected, "{share}");
        }
    }

    #[test]
    fn rounds_scales_up() {
        for (value, expected) in [(1.0, 1.0), (3.0, 5.0), (501.0, 1000.0), (0.011, 0.02)] {
            assert_eq!(super::round_scale(value), expected, "{value}");
        }
    }
}
