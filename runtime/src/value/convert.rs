//! Values from Rust's own types, for hosts.

use super::Value;

macro_rules! conversions {
    ($($from:ty => $variant:ident),+) => {$(
        impl<'a> From<$from> for Value<'a> {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}
conversions!(bool => Boolean, i32 => Integer, u32 => Integer, i64 => Integer, f64 => Double, &'a str => Text);

impl<T: Into<Self>> From<Option<T>> for Value<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, T::into)
    }
}
