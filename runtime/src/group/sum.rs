//! The state of `SUM` and `AVG`, and the cases that kernels do not handle inline.

use weir_ir::Kind;

use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};
use crate::value::Value;
use crate::value::exact::Exact;

/// Exact numbers and doubles are summed apart, so no layout depends on which a column holds.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Sum {
    pub count: u64,
    /// The units of the exact part, as an `i128`.
    pub low: u64,
    pub high: i64,
    pub double: f64,
    /// The scale of the exact part.
    pub scale: u32,
    /// Not zero if there is a double part.
    pub inexact: u32,
}

impl Sum {
    fn exact(&self) -> Exact {
        Exact {
            units: i128::from(self.high) << 64 | i128::from(self.low),
            scale: self.scale as u8,
        }
    }

    /// What 38 digits cannot hold moves to the double part, so a sum never overflows.
    fn add_exact(&mut self, number: Exact) {
        match self.exact().checked_add(number) {
            Some(Exact { units, scale }) => {
                (self.low, self.high, self.scale) =
                    (units as u64, (units >> 64) as i64, scale.into());
            }
            None => self.add_double(number.to_f64()),
        }
    }

    fn add_double(&mut self, number: f64) {
        self.double += number;
        self.inexact = 1;
    }

    pub(crate) fn add(&mut self, number: Value<'_>) {
        self.count = self.count.wrapping_add(1);
        match (Exact::from_value(number), number) {
            (Some(exact), _) => self.add_exact(exact),
            (_, Value::Numeral(digits)) => self.add_double(digits.parse().unwrap_or(f64::NAN)),
            (_, Value::Double(number)) => self.add_double(number),
            _ => {}
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.count = self.count.wrapping_add(other.count);
        self.add_exact(other.exact());
        if other.inexact != 0 {
            self.add_double(other.double);
        }
    }

    /// The total, as one of the kinds in the set `kinds`.
    pub(crate) fn total<'a>(&self, kinds: u16, text: &'a mut String) -> Value<'a> {
        let may_be = |kind: Kind| kinds >> kind as u16 & 1 == 1;
        let double = self.exact().to_f64() + self.double;
        match self.inexact {
            _ if !may_be(Kind::Numeral) => Value::Double(double),
            0 if may_be(Kind::Integer) => self.exact().to_value(text),
            0 => self.exact().to_decimal(text),
            _ if may_be(Kind::Double) => Value::Double(double),
            _ => {
                *text = format!("{double:.0}");
                Value::Numeral(text)
            }
        }
    }

    #[inline]
    pub(crate) fn save(&self, to: &mut Writer<'_>) {
        to.number(self.count);
        to.signed(self.low as i64);
        to.signed(self.high);
        to.number(self.scale.into());
        to.option((self.inexact != 0).then_some(self.double), Writer::double);
    }

    pub(crate) fn load(from: &mut Reader<'_>) -> Result<Self> {
        let (count, low, high) = (from.counter()?, from.signed()? as u64, from.signed()?);
        let (scale, double) = (from.scale()?.into(), from.option(Reader::double)?);
        let (inexact, double) = (double.is_some().into(), double.unwrap_or(0.0));
        Ok(Self {
            count,
            low,
            high,
            double,
            scale,
            inexact,
        })
    }
}
