//! Functions in C that do not have the plain signature. `include/weir_udx.h` is the other side.

use std::any::Any;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use smallvec::SmallVec;
use weir_ir::{Kind, Kinds, Role};

use super::{Give, Implementation, Outcome, State, contain};
use crate::checkpoint::codec::{Reader, Writer};
use crate::value::{Cell, Value};

/// Returns null, or why it failed.
pub type Callback = unsafe extern "C" fn(*mut Call<'_>) -> *const c_char;

/// `weir_call`. C sees the fields up to `give`.
#[repr(C)]
pub struct Call<'a> {
    args: *const Cell,
    count: usize,
    state: *mut c_void,
    other: *const c_void,
    data: *mut c_void,
    give: unsafe extern "C" fn(*mut Call<'_>, *const Cell, usize),
    taker: Give<'a>,
    taken: Outcome,
}

/// `weir_callbacks`: a scalar has only `call`, and an aggregate or a transform the others.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Callbacks {
    pub call: Option<Callback>,
    pub init: Option<Callback>,
    pub update: Option<Callback>,
    pub merge: Option<Callback>,
    pub finish: Option<Callback>,
    pub free: Option<Callback>,
    pub save: Option<Callback>,
    pub load: Option<Callback>,
}

impl Callbacks {
    /// Whether it has all that a function of this role needs.
    pub fn can_be(&self, role: Role) -> bool {
        let needed = match role {
            Role::Scalar => return self.call.is_some(),
            Role::Aggregate => &[self.init, self.update, self.merge, self.finish][..],
            Role::Transform => &[self.update],
        };
        self.call.is_none() && needed.iter().all(Option::is_some)
    }

    /// # Safety
    /// The callbacks keep the header's contract, given `data`, until `owner` is dropped.
    pub unsafe fn implement(
        self,
        data: *mut c_void,
        owner: impl Any + Send + Sync,
    ) -> Implementation {
        let code = Arc::new(Foreign {
            callbacks: self,
            data: Pointer(data),
            _owner: Box::new(owner),
        });
        if self.call.is_some() {
            return Implementation::Scalar(Arc::new(move |args, give| {
                code.invoke(self.call, args, &mut null_mut(), null_mut(), give)
            }));
        }
        Implementation::Stateful(Arc::new(move || {
            let mut state = null_mut();
            code.invoke(self.init, &[], &mut state, null_mut(), &mut |_| {})?;
            Ok(Box::new(ForeignState {
                code: code.clone(),
                state: Pointer(state),
            }))
        }))
    }
}

struct Pointer(*mut c_void);

// SAFETY: the header says that any thread may call, and that only `data` is used by two at once.
unsafe impl Send for Pointer {}
// SAFETY: the same.
unsafe impl Sync for Pointer {}

struct Foreign {
    callbacks: Callbacks,
    data: Pointer,
    _owner: Box<dyn Any + Send + Sync>,
}

impl Foreign {
    fn saving(&self) -> Outcome<(Callback, Callback)> {
        let both = self.callbacks.save.zip(self.callbacks.load);
        both.ok_or_else(|| "its state cannot be saved, as it lacks `save` or `load`".into())
    }

    /// A callback that is missing has nothing to do.
    fn invoke(
        &self,
        callback: Option<Callback>,
        args: &[Value<'_>],
        state: &mut *mut c_void,
        other: *const c_void,
        taker: Give<'_>,
    ) -> Outcome {
        let Some(callback) = callback else {
            return Ok(());
        };
        let cell = |&value| Cell::encode(value, |text| text.as_ptr() as u64);
        let cells: SmallVec<[Cell; USUAL_WIDTH]> = args.iter().map(cell).collect();
        let mut call = Call {
            args: cells.as_ptr(),
            count: cells.len(),
            state: *state,
            other,
            data: self.data.0,
            give,
            taker,
            taken: Ok(()),
        };
        // SAFETY: the promise of `Callbacks::implement`.
        let message = unsafe { callback(&raw mut call) };
        *state = call.state;
        if message.is_null() {
            return call.taken;
        }
        // SAFETY: the same.
        Err(unsafe { CStr::from_ptr(message) }.to_string_lossy().into())
    }
}

/// So many values need no allocation.
const USUAL_WIDTH: usize = 8;

/// # Safety
/// `call` is in progress, and `cells` has `count` values whose text can be read.
unsafe extern "C" fn give(call: *mut Call<'_>, cells: *const Cell, count: usize) {
    // SAFETY: the caller's promise.
    let call = unsafe { &mut *call };
    // SAFETY: the same.
    let read = |index| unsafe { read(*cells.add(index)) };
    if call.taken.is_ok() {
        call.taken = contain(|| {
            let row: SmallVec<[_; USUAL_WIDTH]> = (0..count).map(read).collect::<Outcome<_>>()?;
            (call.taker)(&row);
            Ok(())
        });
    }
}

/// # Safety
/// If the cell is a span, its bytes can be read for `'a`.
unsafe fn read<'a>(cell: Cell) -> Outcome<Value<'a>> {
    let mut fault = (cell.tag as usize >= Kind::ALL.len()).then_some("a value of no known kind");
    let value = cell.decode(|address, len| {
        let bytes = match address {
            0 => &[],
            // SAFETY: the caller's promise.
            _ => unsafe { std::slice::from_raw_parts(address as *const u8, len) },
        };
        str::from_utf8(bytes).unwrap_or_else(|_| {
            fault = Some("text that is not UTF-8");
            ""
        })
    });
    fault.map_or(Ok(value), |what| Err(format!("it gave {what}")))
}

struct ForeignState {
    code: Arc<Foreign>,
    state: Pointer,
}

impl State for ForeignState {
    fn update(&mut self, args: &[Value<'_>], give: Give<'_>) -> Outcome {
        let update = self.code.callbacks.update;
        self.code
            .invoke(update, args, &mut self.state.0, null_mut(), give)
    }

    fn merge(&mut self, other: &dyn State) -> Outcome {
        let other: &Self = (other as &dyn Any)
            .downcast_ref()
            .ok_or("its states differ in type")?;
        let merge = self.code.callbacks.merge;
        self.code
            .invoke(merge, &[], &mut self.state.0, other.state.0, &mut |_| {})
    }

    fn finish(&mut self, give: Give<'_>) -> Outcome {
        let finish = self.code.callbacks.finish;
        self.code
            .invoke(finish, &[], &mut self.state.0, null_mut(), give)
    }

    fn save(&self) -> Outcome<Vec<u8>> {
        let (save, _) = self.code.saving()?;
        let (mut bytes, mut state) = (Vec::new(), self.state.0);
        let to = &mut Writer::new(&mut bytes);
        let write = &mut |values: &[Value<'_>]| values.iter().for_each(|&value| to.value(value));
        self.code
            .invoke(Some(save), &[], &mut state, null_mut(), write)?;
        Ok(bytes)
    }

    fn load(&mut self, saved: &[u8]) -> Outcome {
        let (_, load) = self.code.saving()?;
        let (mut from, mut values) = (Reader::new(saved), Vec::new());
        while !from.is_empty() {
            values.push(from.value(Kinds::ALL).map_err(|error| error.to_string())?);
        }
        self.code.invoke(
            Some(load),
            &values,
            &mut self.state.0,
            null_mut(),
            &mut |_| {},
        )
    }
}

impl Drop for ForeignState {
    fn drop(&mut self) {
        let free = self.code.callbacks.free;
        _ = self
            .code
            .invoke(free, &[], &mut self.state.0, null_mut(), &mut |_| {});
    }
}
