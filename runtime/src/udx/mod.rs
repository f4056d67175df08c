//! The user's functions: closures of the host, C libraries and processes.
//!
//! A program only names them. They are found when a run starts, and a failure of one ends the run.

pub mod foreign;
mod json_lines;
mod link;
mod process;

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub(crate) use json_lines::Conversation;
pub use link::Functions;
pub(crate) use link::Linked;
use weir_ir::{CastMode, Kind, Type, Udx};

use crate::checkpoint::codec::Writer;
use crate::function::convert;
use crate::time::Calendar;
use crate::value::{Value, json};
use crate::{Error, Result};

/// An error says why the function failed.
pub type Outcome<T = ()> = Result<T, String>;

/// Takes a row that a transform gives, or the one value of a scalar or an aggregate.
pub type Give<'a> = &'a mut dyn FnMut(&[Value<'_>]);

/// What an aggregate keeps of one group, or a transform of its input.
pub trait State: Any + Send {
    fn update(&mut self, args: &[Value<'_>], give: Give<'_>) -> Outcome;

    /// Adds what another state of the same aggregate holds.
    fn merge(&mut self, other: &dyn State) -> Outcome;

    /// Called once for a transform, and any number of times for an aggregate.
    fn finish(&mut self, give: Give<'_>) -> Outcome;

    /// All that it holds, for [`Self::load`].
    fn save(&self) -> Outcome<Vec<u8>>;

    /// Takes that up, in a state that has seen no row.
    fn load(&mut self, saved: &[u8]) -> Outcome;
}

pub type Scalar = dyn Fn(&[Value<'_>], Give<'_>) -> Outcome + Send + Sync;

/// Makes a state that has seen no row.
pub type Start = dyn Fn() -> Outcome<Box<dyn State>> + Send + Sync;

#[derive(Clone)]
pub enum Implementation {
    Scalar(Arc<Scalar>),
    Stateful(Arc<Start>),
}

impl fmt::Debug for Implementation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Implementation")
    }
}

/// The host's functions, by name.
pub type Registry = HashMap<String, Implementation>;

/// Owns a [`State`], whose destructor is the user's code too, and may panic.
pub struct Accumulation(Option<Box<dyn State>>);

impl Accumulation {
    /// What one counts for against the memory limit. Its real size is the user's secret.
    pub(crate) const BYTES: usize = 64;

    pub(crate) fn state(&self) -> &dyn State {
        self.0.as_deref().expect("it is taken only to be dropped")
    }

    pub(crate) fn state_mut(&mut self) -> &mut dyn State {
        self.0
            .as_deref_mut()
            .expect("it is taken only to be dropped")
    }

    pub(crate) fn save(&self, function: &Udx, to: &mut Writer<'_>) {
        match contain(|| self.state().save()) {
            Ok(bytes) => to.bytes(&bytes),
            Err(why) => to.fail(failure(function, &why)),
        }
    }

    pub(crate) fn load(&mut self, function: &Udx, saved: &[u8]) -> Result<()> {
        contain(|| self.state_mut().load(saved)).map_err(|why| failure(function, &why))
    }
}

impl Drop for Accumulation {
    fn drop(&mut self) {
        _ = catch_unwind(AssertUnwindSafe(|| drop(self.0.take())));
    }
}

/// Runs code of the user's, and turns its panic into a failure.
#[inline]
pub(crate) fn contain<T>(run: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
        let literal = panic.downcast_ref::<&str>().copied();
        let message = literal.or(panic.downcast_ref::<String>().map(String::as_str));
        Err(format!("it panicked: {}", message.unwrap_or("no message")))
    })
}

pub(crate) fn failure(function: &Udx, why: &str) -> Error {
    Error::Function {
        name: function.name.clone(),
        why: why.into(),
    }
}

/// Hands each value of `row` to `take`, with its place, as a value of its declared type.
#[inline]
pub(crate) fn conform(
    row: &[Value<'_>],
    types: &[Type],
    calendar: &Calendar,
    scratch: &mut String,
    mut take: impl FnMut(usize, Value<'_>),
) -> Outcome {
    if row.len() != types.len() {
        let (given, declared) = (row.len(), types.len());
        return Err(format!(
            "it gave a row of {given} values, and declares {declared}"
        ));
    }
    for (index, (&value, &ty)) in row.iter().zip(types).enumerate() {
        let needs_no_check = !matches!(value.kind(), Kind::Decimal | Kind::Numeral | Kind::Json);
        if needs_no_check && ty.kinds().contains(value.kind()) {
            take(index, value);
        } else {
            scratch.clear();
            convert_answer(value, ty, calendar, scratch, &mut |value| {
                take(index, value)
            })?;
        }
    }
    Ok(())
}

/// Nothing here is taken on trust: a host can put any text in a `Json` or a `Numeral`.
fn convert_answer(
    value: Value<'_>,
    ty: Type,
    calendar: &Calendar,
    scratch: &mut String,
    take: &mut dyn FnMut(Value<'_>),
) -> Outcome {
    let valid;
    let value = match value {
        Value::Json(text) => {
            valid = json::validate(text).ok_or("it gave JSON that is not valid")?;
            Value::Json(&valid)
        }
        Value::Numeral(digits) => Value::Text(digits),
        Value::Decimal { scale, .. } if scale > Type::MAX_PRECISION => {
            return Err(format!("it gave a decimal whose scale is {scale}"));
        }
        other => other,
    };
    let converted = convert(value, ty, CastMode::Declared, calendar, scratch);
    take(converted.map_err(|fault| format!("its result {}", fault.0))?);
    Ok(())
}
