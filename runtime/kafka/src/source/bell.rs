//! Wakes whoever waits on a descriptor.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

/// Its descriptor is readable from when it is rung until it is hushed.
pub struct Bell {
    ringer: UnixStream,
    listener: UnixStream,
    pub descriptor: Arc<OwnedFd>,
}

impl Bell {
    pub fn new() -> io::Result<Self> {
        let (ringer, listener) = UnixStream::pair()?;
        ringer.set_nonblocking(true)?;
        listener.set_nonblocking(true)?;
        Ok(Self {
            ringer,
            descriptor: Arc::new(listener.try_clone()?.into()),
            listener,
        })
    }

    pub fn ring(&self) {
        // If it is full, it is ringing already.
        let _ = (&self.ringer).write(&[0]);
    }

    pub fn hush(&self) {
        while (&self.listener)
            .read(&mut [0; 64])
            .is_ok_and(|len| len == 64)
        {}
    }
}
