//! The host's own functions. `weir_udx.h` says how to write their callbacks.

use std::ffi::{c_char, c_void};

use weir::RunError::Usage;
use weir::udx::{Callbacks, Role};
use weir::{Function, Type};

use crate::error::{Result, guard, weir_error};
use crate::pointer::{present, slice, string};
use crate::query::weir_options;
use crate::value::{
    WEIR_BOOLEAN, WEIR_DATE, WEIR_DOUBLE, WEIR_INTEGER, WEIR_INTERVAL, WEIR_JSON, WEIR_TEXT,
    WEIR_TIMESTAMP,
};

pub const WEIR_SCALAR: i32 = 0;
pub const WEIR_AGGREGATE: i32 = 1;
pub const WEIR_TRANSFORM: i32 = 2;

/// Defined in `weir_udx.h`.
#[repr(transparent)]
pub struct weir_callbacks(Callbacks);

/// A function that SQL can call without a declaration. A type is given as the kind of its values.
#[repr(C)]
pub struct weir_function {
    /// WEIR_SCALAR, WEIR_AGGREGATE or WEIR_TRANSFORM.
    pub role: i32,
    /// A transform's are the columns of its cursor, and then its other arguments.
    pub parameters: *const i32,
    pub parameter_count: usize,
    /// One, or for a transform one for each column.
    pub results: *const i32,
    pub result_count: usize,
    /// The names of a transform's columns, with commas between.
    pub columns: *const c_char,
    pub callbacks: *const weir_callbacks,
    /// Each call gets it. It must last as long as the queries and the sessions that have the function.
    pub data: *mut c_void,
}

/// Registers a function, in place of any other of its name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_options_function(
    options: Option<&mut weir_options>,
    name: *const c_char,
    function: Option<&weir_function>,
) -> Option<Box<weir_error>> {
    guard(|| {
        // SAFETY: the contract of the API.
        let function = unsafe { present(function)?.read(string(name)?) }?;
        present(options)?.functions.push(function);
        Ok(())
    })
}

impl weir_function {
    /// # Safety
    /// The fields are as their comments say.
    unsafe fn read(&self, name: &str) -> Result<Function> {
        // SAFETY: the caller's promise.
        let (parameters, results, callbacks, columns) = unsafe {
            (
                types(slice(self.parameters, self.parameter_count)?)?,
                types(slice(self.results, self.result_count)?)?,
                slice(self.callbacks, 1)?[0].0,
                if self.role == WEIR_TRANSFORM {
                    string(self.columns)?
                } else {
                    ""
                },
            )
        };
        let role = match self.role {
            WEIR_SCALAR => Role::Scalar,
            WEIR_AGGREGATE => Role::Aggregate,
            WEIR_TRANSFORM => Role::Transform,
            other => return Err(Usage(format!("there is no role {other}")).into()),
        };
        let columns: Vec<_> = columns.split(',').map(str::trim).collect();
        if columns.len() != results.len() || !callbacks.can_be(role) {
            return Err(Usage(format!(
                "the results or the callbacks of `{name}` do not fit its role"
            ))
            .into());
        }
        let results: Vec<_> = columns.into_iter().zip(results).collect();
        // SAFETY: the caller's promise.
        let code = unsafe { callbacks.implement(self.data, ()) };
        Ok(Function::new(name, role, &parameters, &results, code))
    }
}

fn types(kinds: &[i32]) -> Result<Vec<Type>> {
    let ty = |kind: &i32| match *kind {
        WEIR_BOOLEAN => Ok(Type::Boolean),
        WEIR_INTEGER => Ok(Type::BigInt),
        WEIR_DOUBLE => Ok(Type::Double),
        WEIR_TIMESTAMP => Ok(Type::Timestamp),
        WEIR_DATE => Ok(Type::Date),
        WEIR_INTERVAL => Ok(Type::Interval),
        WEIR_TEXT => Ok(Type::Varchar),
        WEIR_JSON => Ok(Type::Json),
        other => Err(Usage(format!("a function cannot take or give the kind {other}")).into()),
    };
    kinds.iter().map(ty).collect()
}
