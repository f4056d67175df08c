//! A small buffer in front of the output, with enough slack that writes can be wider than needed.

/// The most bytes that one write to a [`Stage`] may touch.
pub(super) const ROOM: usize = 128;

pub(super) type Room = [u8; ROOM];

/// Small enough to stay in the first-level cache.
const CAPACITY: usize = 4096;

pub(super) struct Stage<'a> {
    bytes: [u8; CAPACITY + ROOM],
    len: usize,
    out: &'a mut Vec<u8>,
}

impl<'a> Stage<'a> {
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self {
            bytes: [0; _],
            len: 0,
            out,
        }
    }

    /// Space to write in. What is written counts only once the stage advances over it.
    #[inline(always)]
    pub fn room(&mut self) -> &mut Room {
        if self.len > CAPACITY {
            self.flush();
            self.len = 0;
        }
        let room = self.bytes[self.len..].first_chunk_mut();
        room.expect("there is slack past the capacity")
    }

    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        self.len += len;
    }

    pub fn put(&mut self, bytes: &[u8]) {
        if let Some(room) = self.room().get_mut(..bytes.len()) {
            room.copy_from_slice(bytes);
            return self.advance(bytes.len());
        }
        self.flush();
        self.out.extend_from_slice(bytes);
    }

    #[cold]
    pub fn flush(&mut self) {
        self.out.extend_from_slice(&self.bytes[..self.len]);
        self.len = 0;
    }
}

/// Bytes that every row has. A short run is copied with one wide store.
#[derive(Clone, Debug)]
pub(super) struct Fixed {
    padded: [u8; 32],
    text: String,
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
