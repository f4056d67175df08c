//! Works out from a sample how a file writes its numbers.

use weir_ir::{Kind, Reading};

use crate::format::untyped::Notation;

/// What the cells that have a `.` or a `,` say for one of them as the decimal point.
#[derive(Default)]
struct Evidence<'a> {
    /// A number that could not be read with the other, such as `1.5` or `1,234.56`.
    is_proved: bool,
    /// One that could, such as `1.234`.
    doubtful: Option<&'a str>,
    has_groups: bool,
}

impl<'a> Evidence<'a> {
    fn gather(cells: &[&'a str], decimal_point: u8) -> Self {
        let grouped = |decimal_point| Notation {
            decimal_point,
            grouped: true,
        };
        let (own, other) = (grouped(decimal_point), grouped(b'.' + b',' - decimal_point));
        let reads = |it: Notation, cell| it.read(cell, Reading::Inferred).kind() != Kind::Text;
        let mut evidence = Self::default();
        for &cell in cells.iter().filter(|cell| reads(own, cell)) {
            evidence.has_groups |= own.grouped_number(cell, false).is_some();
            if !reads(other, cell) {
                evidence.is_proved = true;
            } else if cell.contains(char::from(decimal_point)) {
                evidence.doubtful.get_or_insert(cell);
            }
        }
        evidence
    }
}

/// The notation of a file with these cells. The error says why it cannot be told.
pub fn notation<'a>(
    cells: impl Iterator<Item = &'a str>,
    delimiter: u8,
    stated: Option<u8>,
) -> Result<Notation, String> {
    let is_candidate = |cell: &&str| {
        let digits = cell.trim_start_matches('-');
        digits.starts_with(|it: char| it.is_ascii_digit())
            && digits.contains(|it: char| !it.is_ascii_digit())
    };
    let cells: Vec<_> = cells.filter(is_candidate).collect();
    let (point, comma) = (
        Evidence::gather(&cells, b'.'),
        Evidence::gather(&cells, b','),
    );
    let (decimal_point, grouped) = match (stated, delimiter) {
        (Some(stated), _) => (stated, true),
        (_, b';') if comma.is_proved => (b',', !point.is_proved),
        _ if point.is_proved => (b'.', point.has_groups && !comma.is_proved),
        (_, b';') => match (point.doubtful, comma.doubtful) {
            (Some(cell), None) => {
                return Err(format!(
                    "`{cell}` is ambiguous beside `;`: its `.` may be a decimal point or set thousands \
                     apart. Give the option decimal = '.' or decimal = ','"
                ));
            }
            _ => (b',', true),
        },
        // Between commas, `"1,2"` is as likely a list.
        _ if comma.is_proved && delimiter != b',' => (b',', true),
        _ => (b'.', false),
    };
    Ok(Notation {
        decimal_point,
        grouped,
    })
}
