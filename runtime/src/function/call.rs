//! What a function is given, and how it reads its arguments, keeps its work and builds its result.

use std::any::Any;
use std::fmt::{self, Write};

use weir_ir::CastMode;

use crate::time::Calendar;
use crate::value::{Interval, Value, json};

/// The longest text that a function may return, which is the size of the longest record.
const MAX_TEXT: usize = 64 << 20;

/// One call of a function.
pub struct Call<'a> {
    pub args: &'a [Value<'a>],
    /// Only casts look at it.
    pub mode: CastMode,
    pub calendar: &'a Calendar,
    /// The call site's own, kept from row to row.
    pub cache: &'a mut Option<Box<dyn Any + Send>>,
    /// Empty, for building the result in.
    pub text: &'a mut String,
}

/// Why a function has no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(pub String);

pub(super) type Cache = Option<Box<dyn Any + Send>>;

pub(super) type Outcome<'a> = Result<Value<'a>, Fault>;

impl From<String> for Fault {
    fn from(why: String) -> Self {
        Self(why)
    }
}

/// Writing to an [`Output`] fails only for length.
impl From<fmt::Error> for Fault {
    fn from(_: fmt::Error) -> Self {
        Self(format!("the result is longer than {} MiB", MAX_TEXT >> 20))
    }
}

/// A value as a message quotes it: on one line, and cut short.
pub(crate) fn shown(value: Value<'_>) -> String {
    const LONGEST: usize = 40;
    let (Value::Text(text) | Value::Json(text) | Value::Numeral(text)) = value else {
        return value.to_string();
    };
    let start = &text[..text.floor_char_boundary(LONGEST)];
    let dots = if start.len() < text.len() { "..." } else { "" };
    format!("'{}{dots}'", start.replace(char::is_control, " "))
}

pub(super) fn quoted(text: &str) -> String {
    shown(Value::Text(text))
}

impl<'a> Call<'a> {
    /// The first argument, or a tuple of the first few. One that may be left out is an `Option`.
    #[inline]
    pub(super) fn take<T: Arguments<'a>>(&self) -> Result<T, Fault> {
        T::read(self.args).ok_or_else(|| Fault("an argument is of the wrong type".into()))
    }

    /// The result is `text`, as it displays.
    pub(super) fn display(self, text: impl fmt::Display) -> Outcome<'a> {
        let mut out = Output(self.text);
        write!(out, "{text}")?;
        out.text()
    }
}

pub(super) trait Arguments<'a>: Sized {
    fn read(args: &[Value<'a>]) -> Option<Self>;
}

macro_rules! single_arguments {
    ($($ty:ty: $pattern:pat => $value:expr,)+) => {$(
        impl<'a> Arguments<'a> for $ty {
            #[inline]
            fn read(args: &[Value<'a>]) -> Option<Self> {
                match args.first().copied() {
                    Some($pattern) => Some($value),
                    _ => None,
                }
            }
        }
    )+};
}

single_arguments! {
    Value<'a>: value => value,
    &'a str: Value::Text(text) => text,
    i64: Value::Integer(number) | Value::Timestamp(number) => number,
    f64: Value::Double(number) => number,
    Interval: Value::Interval(interval) => interval,
}

impl<'a, T: Arguments<'a>> Arguments<'a> for Option<T> {
    #[inline]
    fn read(args: &[Value<'a>]) -> Option<Self> {
        match args {
            [] => Some(None),
            _ => T::read(args).map(Some),
        }
    }
}

macro_rules! tuple_arguments {
    ($(($($ty:ident $index:literal),+))+) => {$(
        impl<'a, $($ty: Arguments<'a>),+> Arguments<'a> for ($($ty,)+) {
            #[inline]
            fn read(args: &[Value<'a>]) -> Option<Self> {
                Some(($($ty::read(args.get($index..).unwrap_or_default())?,)+))
            }
        }
    )+};
}

tuple_arguments! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

/// What `prepare` makes of the texts in `key`, such as a compiled pattern, made once per call site.
///
/// A few are kept, since patterns that come from a lookup table alternate.
#[inline]
pub(super) fn prepared<'c, T: Send + 'static, const N: usize>(
    cache: &'c mut Cache,
    key: [&str; N],
    prepare: impl FnOnce() -> Result<T, String>,
) -> Result<&'c mut T, Fault> {
    const KEPT: usize = 64;
    type Entries<T, const N: usize> = Vec<([String; N], T)>;
    cache.take_if(|held| !held.is::<Entries<T, N>>());
    let held = cache.get_or_insert_with(|| Box::new(Entries::<T, N>::new()));
    let entries: &mut Entries<T, N> = held.downcast_mut().expect("checked above");
    // Many keys are a few bytes or none, for which a call to `memcmp` costs more than a loop.
    let is_same = |(a, b): (&String, &str)| match a.len() {
        ..8 => a.bytes().eq(b.bytes()),
        _ => a == b,
    };
    let index = match entries
        .iter()
        .position(|entry| entry.0.iter().zip(key).all(is_same))
    {
        Some(index) => index,
        None => {
            entries.truncate(KEPT - 1);
            entries.push((key.map(String::from), prepare()?));
            entries.len() - 1
        }
    };
    Ok(&mut entries[index].1)
}

/// A result being built. It refuses to grow past [`MAX_TEXT`].
pub(super) struct Output<'a>(pub &'a mut String);

impl<'a> Output<'a> {
    /// Checks that so many more bytes would fit.
    #[inline]
    pub fn room_for(&self, more: usize) -> fmt::Result {
        let fits = self.0.len().saturating_add(more) <= MAX_TEXT;
        fits.then_some(()).ok_or(fmt::Error)
    }

    pub fn write_chars(&mut self, mut chars: impl Iterator<Item = char>) -> fmt::Result {
        chars.try_for_each(|each| self.write_char(each))
    }

    pub fn write_json(&mut self, value: Value<'_>) -> fmt::Result {
        if let Value::Text(text) | Value::Json(text) | Value::Numeral(text) = value {
            let growth = |byte: u8| match byte {
                b'"' | b'\\' | b'\n' | b'\t' => 2,
                ..0x20 => 6,
                _ => 1,
            };
            self.room_for(text.bytes().map(growth).sum())?;
        }
        json::write(value, self.0);
        Ok(())
    }

    /// Adds to the JSON array that is being built.
    pub fn element(&mut self, value: Value<'_>) -> fmt::Result {
        self.write_char(if self.0.is_empty() { '[' } else { ',' })?;
        self.write_json(value)
    }

    /// Adds to the JSON object that is being built.
    pub fn member(&mut self, key: &str, value: Value<'_>) -> fmt::Result {
        self.write_char(if self.0.is_empty() { '{' } else { ',' })?;
        self.write_json(Value::Text(key))?;
        self.write_char(':')?;
        self.write_json(value)
    }

    pub fn text(self) -> Outcome<'a> {
        Ok(Value::Text(self.0))
    }

    pub fn json(self) -> Outcome<'a> {
        Ok(Value::Json(self.0))
    }

    pub fn array(mut self) -> Outcome<'a> {
        self.write_str(if self.0.is_empty() { "[]" } else { "]" })?;
        self.json()
    }

    pub fn object(mut self) -> Outcome<'a> {
        self.write_str(if self.0.is_empty() { "{}" } else { "}" })?;
        self.json()
    }

    /// A JSON array of strings.
    pub fn array_of<'t>(mut self, texts: impl IntoIterator<Item = &'t str>) -> Outcome<'a> {
        for text in texts {
            self.element(Value::Text(text))?;
        }
        self.array()
    }
}

impl Write for Output<'_> {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.room_for(text.len())?;
        self.0.push_str(text);
        Ok(())
    }
}
