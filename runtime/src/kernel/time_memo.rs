//! Lets a kernel convert timestamps of any spelling without knowing the spelling.
//!
//! A memo is the last text of its length that the calendar read, with the digits of the seconds
//! left open. Text that fits it is in the same minute, so only those digits need converting.

use weir_ir::Interval;

#[repr(C)]
pub struct TimeMemo {
    /// The text, with `0` for each open digit.
    pub template: [u8; Self::LONGEST],
    /// How far each byte, XORed with the template's, may be above zero.
    pub slack: [u8; Self::LONGEST],
    /// The text's length, plus one so that an unused memo fits nothing.
    pub len_and_one: u32,
    pub seconds_at: u32,
    /// Keeps the values of the first eight digits of the fraction, and of the ninth.
    pub fraction_mask: u64,
    pub ninth_mask: u64,
    /// The start of the minute.
    pub minute: i64,
}

impl TimeMemo {
    pub const LONGEST: usize = 48;

    /// The memo of `text`, which spells `nanos` and has its seconds at `seconds_at`.
    pub(super) fn new(text: &[u8], seconds_at: usize, nanos: i64) -> Option<Self> {
        let (mut template, mut slack) = ([0; Self::LONGEST], [0xff; Self::LONGEST]);
        template.get_mut(..text.len())?.copy_from_slice(text);
        slack[..text.len()].fill(0);
        let fraction = match text.get(seconds_at + 2..)? {
            [b'.' | b',', rest @ ..] => rest
                .iter()
                .take(9)
                .take_while(|b| b.is_ascii_digit())
                .count(),
            _ => 0,
        };
        let places = [(0, 10 * Interval::SECOND), (1, Interval::SECOND)].into_iter();
        let places = places.chain((0..fraction).map(|n| (3 + n, 10i64.pow(8 - n as u32))));
        let mut minute = nanos;
        for (offset, worth) in places {
            let at = seconds_at + offset;
            minute = minute.checked_sub(i64::from(text[at] & 0xf) * worth)?;
            (template[at], slack[at]) = (b'0', if offset == 0 { 5 } else { 9 });
        }
        minute.checked_add(Interval::MINUTE)?;
        Some(Self {
            template,
            slack,
            len_and_one: text.len() as u32 + 1,
            seconds_at: seconds_at as u32,
            fraction_mask: (0..fraction.min(8)).map(|n| 0xf << (8 * n)).sum(),
            ninth_mask: if fraction == 9 { 0xf } else { 0 },
            minute,
        })
    }
}
