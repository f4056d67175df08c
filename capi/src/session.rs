//! Pushing, and receiving.

use std::ffi::{c_char, c_void};
use std::sync::{Mutex, MutexGuard, TryLockError};

use weir::RunError::Usage;
use weir::{Change, CompiledQuery, Consumers, Reject, Session, Sink};

use crate::error::{Result, c_string, free, guard, weir_error};
use crate::pointer::{hand_over, present, slice, string};
use crate::query::weir_query;
use crate::value::{weir_array, weir_value};

pub const WEIR_ADD: i32 = 0;
/// The row replaces the one with its key, or corrects a window.
pub const WEIR_UPDATE: i32 = 1;
/// The row takes back the one that had these values.
pub const WEIR_REMOVE: i32 = 2;

/// A row of a result. It and all that it points at last until the callback returns.
#[repr(C)]
pub struct weir_row {
    /// Which of the query's results it belongs to, from 0.
    pub output: usize,
    /// WEIR_ADD, WEIR_UPDATE or WEIR_REMOVE.
    pub change: i32,
    pub values: *const weir_value,
    pub count: usize,
}

/// A record that could not be used. It and its strings last until the callback returns.
#[repr(C)]
pub struct weir_reject {
    pub reason: *const c_char,
    /// Empty, as `text` is, for a row that the query made.
    pub source: *const c_char,
    /// The number of the line or of the typed row, from 1.
    pub line: u64,
    pub text: *const c_char,
    /// The row was used all the same, with NULL for one value.
    pub kept: bool,
}

/// Counts what a session has been given.
#[repr(C)]
pub struct weir_report {
    pub bytes: u64,
    pub records: u64,
    pub rejects: u64,
    pub corrections: u64,
}

pub type weir_on_row = Option<unsafe extern "C" fn(context: *mut c_void, row: *const weir_row)>;

pub type weir_on_reject =
    Option<unsafe extern "C" fn(context: *mut c_void, reject: *const weir_reject)>;

/// One run of a query. A call from one of its own callbacks, or during another's, is an error.
pub struct weir_session {
    /// `None` once it is finished.
    session: Mutex<Option<Session<'static>>>,
}

/// Leaves at `session` one that the caller owns, or NULL on an error. Either callback may be NULL.
/// They are called inside this call and the session's, with `context`, which stays the caller's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_start(
    query: Option<&weir_query>,
    on_row: weir_on_row,
    on_reject: weir_on_reject,
    context: *mut c_void,
    session: *mut *mut weir_session,
) -> Option<Box<weir_error>> {
    let start = || {
        let query = &present(query)?.compiled;
        Ok(query
            .start(consumers(query, on_row, on_reject, context))?
            .into())
    };
    // SAFETY: the contract of the API.
    guard(|| unsafe { hand_over(session, start) })
}

/// As `weir_start`, for a session that goes on from the bytes of a `weir_save` of the same query.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_restore(
    query: Option<&weir_query>,
    bytes: *const c_void,
    length: usize,
    on_row: weir_on_row,
    on_reject: weir_on_reject,
    context: *mut c_void,
    session: *mut *mut weir_session,
) -> Option<Box<weir_error>> {
    let restore = || {
        // SAFETY: the contract of the API.
        let (query, saved) = (&present(query)?.compiled, unsafe {
            slice(bytes.cast(), length)
        }?);
        Ok(query
            .restore(saved, consumers(query, on_row, on_reject, context))?
            .into())
    };
    // SAFETY: the contract of the API.
    guard(|| unsafe { hand_over(session, restore) })
}

/// Adds bytes to a source. They may be cut anywhere.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_push_bytes(
    session: Option<&weir_session>,
    source: *const c_char,
    bytes: *const c_void,
    length: usize,
) -> Option<Box<weir_error>> {
    // SAFETY: the contract of the API.
    with(session, |session| unsafe {
        Ok(session.push_bytes(string(source)?, slice::<u8>(bytes.cast(), length)?)?)
    })
}

/// Adds rows, one after another: `count` values in all, with one for each declared column.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_push_rows(
    session: Option<&weir_session>,
    source: *const c_char,
    values: *const weir_value,
    count: usize,
) -> Option<Box<weir_error>> {
    // SAFETY: the contract of the API.
    with(session, |session| unsafe {
        let values = slice(values, count)?.iter().map(|value| value.get());
        Ok(session.push_rows(string(source)?, &values.collect::<Result<Vec<_>>>()?)?)
    })
}

/// Adds `rows` rows that are held as `count` arrays, one for each declared column.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_push_columns(
    session: Option<&weir_session>,
    source: *const c_char,
    arrays: *const weir_array,
    count: usize,
    rows: usize,
) -> Option<Box<weir_error>> {
    // SAFETY: the contract of the API.
    with(session, |session| unsafe {
        let arrays = slice(arrays, count)?.iter().map(|array| array.get(rows));
        Ok(session.push_columns(string(source)?, &arrays.collect::<Result<Vec<_>>>()?)?)
    })
}

/// Promises that no later row of a source, or with NULL of any, is before `time`, in nanoseconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_advance(
    session: Option<&weir_session>,
    source: *const c_char,
    time: i64,
) -> Option<Box<weir_error>> {
    with(session, |session| match source.is_null() {
        true => Ok(session.advance(time)?),
        // SAFETY: the contract of the API.
        false => Ok(session.advance_source(unsafe { string(source) }?, time)?),
    })
}

/// From now on, gives the result for one row at once, and corrects a window for a late row.
#[unsafe(no_mangle)]
pub extern "C" fn weir_hurry(session: Option<&weir_session>) -> Option<Box<weir_error>> {
    with(session, |session| Ok(session.hurry()?))
}

/// Ends one source. A lookup must be ended before any row that meets it is pushed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_end(
    session: Option<&weir_session>,
    source: *const c_char,
) -> Option<Box<weir_error>> {
    with(session, |session| {
        // SAFETY: the contract of the API.
        Ok(session.end(unsafe { string(source) }?)?)
    })
}

/// All that a session held at one moment.
pub struct weir_saved(Vec<u8>);

/// Leaves at `saved` one that the caller owns, or NULL on an error. The session goes on as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_save(
    session: Option<&weir_session>,
    saved: *mut *mut weir_saved,
) -> Option<Box<weir_error>> {
    let save = || {
        let mut held = present(session)?.hold()?;
        Ok(weir_saved(held.as_mut().ok_or_else(finished)?.save()?))
    };
    // SAFETY: the contract of the API.
    guard(|| unsafe { hand_over(saved, save) })
}

/// The bytes to keep for `weir_restore`. They last until `saved` is freed.
#[unsafe(no_mangle)]
pub extern "C" fn weir_saved_bytes(saved: Option<&weir_saved>) -> *const c_void {
    saved.map_or(std::ptr::null(), |saved| saved.0.as_ptr().cast())
}

/// How many they are.
#[unsafe(no_mangle)]
pub extern "C" fn weir_saved_length(saved: Option<&weir_saved>) -> usize {
    saved.map_or(0, |saved| saved.0.len())
}

/// Takes what was saved, and frees it.
#[unsafe(no_mangle)]
pub extern "C" fn weir_saved_free(saved: Option<Box<weir_saved>>) {
    free(saved);
}

/// Ends every source and gives the last rows. `report` may be NULL. The session is still to be freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_finish(
    session: Option<&weir_session>,
    report: *mut weir_report,
) -> Option<Box<weir_error>> {
    guard(|| {
        let mut held = present(session)?.hold()?;
        let weir::Report {
            bytes,
            records,
            rejects,
            corrections,
            ..
        } = held.take().ok_or_else(finished)?.finish()?;
        if !report.is_null() {
            // SAFETY: the contract of the API.
            unsafe {
                report.write(weir_report {
                    bytes,
                    records,
                    rejects,
                    corrections,
                })
            };
        }
        Ok(())
    })
}

/// Takes the session, and frees it with no more callbacks. No call of its own may be under way.
#[unsafe(no_mangle)]
pub extern "C" fn weir_session_free(session: Option<Box<weir_session>>) {
    free(session);
}

impl From<Session<'static>> for weir_session {
    fn from(session: Session<'static>) -> Self {
        Self {
            session: Mutex::new(Some(session)),
        }
    }
}

impl weir_session {
    fn hold(&self) -> Result<MutexGuard<'_, Option<Session<'static>>>> {
        self.session.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                Usage("the session is in the middle of another call".into()).into()
            }
            TryLockError::Poisoned(_) => Usage("the session has failed".into()).into(),
        })
    }
}

fn finished() -> weir::RunError {
    Usage("the session is finished".into())
}

fn with(
    session: Option<&weir_session>,
    call: impl FnOnce(&mut Session<'static>) -> Result<()>,
) -> Option<Box<weir_error>> {
    guard(|| call(present(session)?.hold()?.as_mut().ok_or_else(finished)?))
}

fn consumers(
    query: &CompiledQuery,
    on_row: weir_on_row,
    on_reject: weir_on_reject,
    context: *mut c_void,
) -> Consumers<'static> {
    let context = context.expose_provenance();
    let sinks = (0..query.outputs().len()).map(|output| sink(on_row, context, output));
    Consumers::new(sinks).on_reject(move |reject| tell(on_reject, context, reject))
}

/// The context travels as an address, since it goes to whichever thread has the session.
fn sink(on_row: weir_on_row, context: usize, output: usize) -> Sink<'static> {
    Sink::rows(move |row| {
        let Some(on_row) = on_row else { return };
        let values = Vec::from_iter(row.values().map(weir_value::new));
        let change = match row.change() {
            Change::Add => WEIR_ADD,
            Change::Update => WEIR_UPDATE,
            Change::Remove => WEIR_REMOVE,
        };
        let row = weir_row {
            output,
            change,
            values: values.as_ptr(),
            count: values.len(),
        };
        // SAFETY: the callback is the caller's, and the row outlives the call.
        unsafe { on_row(std::ptr::with_exposed_provenance_mut(context), &row) }
    })
}

fn tell(on_reject: weir_on_reject, context: usize, reject: &Reject) {
    let Some(on_reject) = on_reject else { return };
    let (source, line, text) = reject.record.as_ref().map_or(("", 0, ""), |it| {
        (it.source.as_str(), it.line, it.text.as_str())
    });
    let [reason, source, text] = [reject.reason.as_str(), source, text].map(c_string);
    let reject = weir_reject {
        reason: reason.as_ptr(),
        source: source.as_ptr(),
        line,
        text: text.as_ptr(),
        kept: reject.kept,
    };
    // SAFETY: the callback is the caller's, and the reject outlives the call.
    unsafe { on_reject(std::ptr::with_exposed_provenance_mut(context), &reject) }
}
