//! A small buffer in front of the output, with enough slack that writes can be wider than needed.

/// The most bytes that one write to a [`Stage`] may touch.
const ROOM: usize = 160;

pub(super) type Room = [u8; ROOM];

/// Small enough to stay in the first-level cache.
const CAPACITY: usize = 4096;

pub(super) type Buffer = [u8; CAPACITY + ROOM];

/// Every method is inlined, and no call is given its address, so that `len` stays in a register.
pub(super) struct Stage<'a> {
    buffer: &'a mut Buffer,
    len: usize,
    out: &'a mut Vec<u8>,
}

impl<'a> Stage<'a> {
    #[inline(always)]
    pub fn new(buffer: &'a mut Buffer, out: &'a mut Vec<u8>) -> Self {
        Self {
            buffer,
            len: 0,
            out,
        }
    }

    /// Space to write in. What is written counts only once the stage advances over it.
    #[inline(always)]
    pub fn room(&mut self) -> &mut Room {
        if self.len > CAPACITY {
            self.flush();
        }
        let room = self.buffer[self.len..].first_chunk_mut();
        room.expect("there is slack past the capacity")
    }

    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        self.len += len;
    }

    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8]) {
        if let Some(room) = self.room().get_mut(..bytes.len()) {
            room.copy_from_slice(bytes);
            return self.advance(bytes.len());
        }
        self.flush();
        append(self.out, bytes);
    }

    #[inline(always)]
    pub fn flush(&mut self) {
        append(self.out, &self.buffer[..self.len]);
        self.len = 0;
    }
}

#[cold]
#[inline(never)]
fn append(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend_from_slice(bytes);
}

/// Bytes that every row has. A short run is copied with one wide store.
#[derive(Clone, Debug, Default)]
pub(super) struct Fixed {
    padded: [u8; 16],
    pub text: String,
}

impl Fixed {
    pub fn new(text: String) -> Self {
        let padded = std::array::from_fn(|at| text.as_bytes().get(at).copied().unwrap_or(0));
        Self { padded, text }
    }

    #[inline(always)]
    pub fn write(&self, stage: &mut Stage<'_>) {
        if self.text.len() > self.padded.len() {
            return stage.put(self.text.as_bytes());
        }
        store(stage.room(), 0, self.padded);
        stage.advance(self.text.len());
    }
}

#[inline(always)]
pub(super) fn store<const N: usize>(room: &mut Room, at: usize, bytes: [u8; N]) {
    room[at..at + N].copy_from_slice(&bytes);
}
