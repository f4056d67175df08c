//! The memory that a kernel and the runtime share.

use std::any::Any;
use std::sync::Arc;

use weir_ir::{CastMode, Function};

use super::{Arena, Effects, Environment, Helper, LookupTable, Rejection};
use crate::Error;
use crate::group::TableView;
use crate::row::Position;
use crate::value::Cell;

/// Generated code reads and writes the public fields, by offset.
#[repr(C)]
pub struct Context {
    /// The offset at which the loop stops. It is read for each row, so a helper can lower it.
    pub end: u64,
    /// The instance's own copy of the kernel's data: literals, memos and room for arguments.
    pub data: *mut u8,
    /// The bitmaps of the text being scanned, for `Until::Quote` and `Until::Separator`.
    pub marks: [*const u8; 2],
    /// The position of the text's first byte.
    pub base: Position,
    /// Counts the records that the layout matched.
    pub matched: u64,
    /// The least value of a scout's clock, and the two greatest of any other.
    pub earliest: i64,
    pub latest: [i64; 2],
    /// Where the next row goes, and the address that it must end before.
    pub out: *mut u8,
    pub out_limit: *const u8,
    pub table: TableView,
    pub seeds: [u64; 2],
    /// Not zero if a number's size says which unit of time it counts, as when no format is set.
    pub epochs_by_size: u64,
    /// The row that holds the program's constants.
    pub constants: *const u8,
    /// By operator.
    pub lookups: *const *const LookupTable,
    /// The address of each function that has the plain C signature, by its id.
    pub functions: *const usize,
    /// For an operator's kernels: a row of its second port or, with only one, of what it defines.
    pub second_row: *const u8,
    /// A row whose time, or whose window's end, is not after this is too late to be used.
    pub horizon: i64,
    pub file: Cell,
    /// In a topic: the scan's message fields, for each record in turn from the first that it tries.
    pub labels: *const Cell,
    /// Where a helper leaves a value.
    pub result: Cell,
    /// 16 bytes of ones and 16 of zeros: a load at `16 - n` masks all but `n` bytes.
    pub masks: [u8; 32],
    /// The [`ByteClass`]es of each byte.
    pub byte_classes: [u8; 256],
    pub powers_of_ten: [u64; 16],
    pub double_powers_of_ten: [f64; 16],
    /// Calls a helper for code that seldom runs, and leaves what it returns in `returned`.
    pub bridge: usize,
    pub returned: u64,
    pub helpers: [usize; Helper::COUNT],
    pub(super) host: Host,
}

/// The bits of [`Context::byte_classes`].
pub struct ByteClass;

impl ByteClass {
    /// Makes a JSON escape with a backslash alone.
    pub const SHORT_ESCAPE: u8 = 1;
    pub const HEXADECIMAL: u8 = 2;

    fn of(byte: u8) -> u8 {
        let short_escape = u8::from(b"\"\\/bfnrt".contains(&byte)) * Self::SHORT_ESCAPE;
        short_escape | (u8::from(byte.is_ascii_hexdigit()) * Self::HEXADECIMAL)
    }
}

/// What only helpers touch.
pub(super) struct Host {
    pub environment: Arc<Environment>,
    /// Set while a pipeline runs.
    pub effects: *mut Effects,
    /// The address just past the text being scanned.
    pub text_end: u64,
    /// Holds computed text until the kernel returns.
    pub arena: Arena,
    pub scratch: String,
    /// Lists of cells that a kernel is going through. They last as long as the arena's text.
    pub listed: Vec<Vec<Cell>>,
    pub lookups: Vec<*const LookupTable>,
    pub rejections: Vec<Rejection>,
    /// By call site.
    pub caches: Vec<Option<Box<dyn Any + Send>>>,
    /// How much the heap behind aggregate states has grown.
    pub grown: isize,
    pub failure: Option<Error>,
}

impl Host {
    /// Drops what was computed for the rows so far.
    #[inline]
    pub fn forget(&mut self) {
        self.arena.clear();
        self.listed.clear();
    }
}

impl Context {
    pub(super) fn new(environment: Arc<Environment>) -> Self {
        let powers_of_ten = std::array::from_fn(|n| 10u64.pow(n as u32));
        Self {
            end: 0,
            data: std::ptr::null_mut(),
            marks: [std::ptr::null(); 2],
            base: 0,
            matched: 0,
            earliest: 0,
            latest: [0; 2],
            out: std::ptr::null_mut(),
            out_limit: std::ptr::null(),
            table: TableView::default(),
            seeds: environment.seeds,
            epochs_by_size: (!environment.calendar.has_format()).into(),
            constants: environment.constants.address(),
            lookups: std::ptr::null(),
            functions: environment.functions.addresses(),
            second_row: std::ptr::null(),
            horizon: i64::MIN,
            file: Cell::default(),
            labels: std::ptr::null(),
            result: Cell::default(),
            masks: std::array::from_fn(|n| if n < 16 { 0xff } else { 0 }),
            byte_classes: std::array::from_fn(|byte| ByteClass::of(byte as u8)),
            powers_of_ten,
            double_powers_of_ten: powers_of_ten.map(|power| power as f64),
            bridge: 0,
            returned: 0,
            helpers: Helper::addresses(),
            host: Host {
                environment,
                effects: std::ptr::null_mut(),
                text_end: 0,
                arena: Arena::default(),
                scratch: String::new(),
                listed: Vec::new(),
                lookups: Vec::new(),
                rejections: Vec::new(),
                caches: Vec::new(),
                grown: 0,
                failure: None,
            },
        }
    }

    /// Makes the kernel return before its next row, and the run end.
    pub(super) fn fail(&mut self, error: Error) {
        self.host.failure.get_or_insert(error);
        self.end = 0;
    }
}

/// What a call to a scalar function needs besides its arguments. It travels as one word.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CallSite {
    /// Numbers the calls of one kernel.
    pub index: u16,
    pub function: Function,
    pub arguments: u16,
    /// A failed call is treated as a failed cast of this mode.
    pub on_fault: CastMode,
}

impl CallSite {
    pub fn to_word(self) -> u64 {
        let head = u64::from(self.index) | (self.function as u64) << 16;
        head | u64::from(self.arguments) << 32 | (self.on_fault as u64) << 48
    }
}
