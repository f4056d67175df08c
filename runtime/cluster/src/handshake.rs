//! How a connection begins: each side proves that it has the token, and then says who it is.
//!
//! A proof is an HMAC-SHA-256 of the side's role and of a random challenge from each, so the token
//! itself is never sent, and no proof is of use twice. The listener proves itself only to a caller
//! that has. All up to the version stays the same in every release, so that any two can tell that
//! they differ.

use std::io::{self, Read, Write};

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use weir_runtime::engine::node::Credentials;

use crate::Token;

const MAGIC: &[u8; 8] = b"weirnode";
const LONGEST_FRAME: u32 = 64 << 20;

type Challenge = [u8; 32];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Caller,
    Listener,
}

/// What a connection is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    Data,
    Watch,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Introduction {
    pub node: usize,
    pub addresses: Vec<String>,
    /// The caller's counts.
    pub purpose: Purpose,
    pub credentials: Credentials,
}

#[derive(Debug)]
pub enum Failure {
    /// The other side is not a node, or has gone.
    Broken(io::Error),
    /// It is a node, and this is what it has that differs.
    Differs(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Broken(error)
    }
}

/// Returns the other side's introduction, if that agrees with `own`.
pub fn shake(
    socket: &mut (impl Read + Write),
    role: Role,
    token: &Token,
    own: &Introduction,
) -> Result<Introduction, Failure> {
    authenticate(socket, role, token)?;
    let version = &own.credentials.version;
    let theirs = trade(socket, role, version.as_bytes())?;
    if theirs != version.as_bytes() {
        let theirs = String::from_utf8_lossy(&theirs);
        return Err(Failure::Differs(format!(
            "another version of weir: {}, where this is {version}",
            theirs.escape_debug()
        )));
    }
    let own_bytes = postcard::to_stdvec(own).map_err(io::Error::other)?;
    let theirs = trade(socket, role, &own_bytes)?;
    let theirs: Introduction = postcard::from_bytes(&theirs).map_err(io::Error::other)?;
    if theirs.addresses != own.addresses {
        return Err(Failure::Differs("another list of nodes".into()));
    }
    match own.credentials.difference(&theirs.credentials) {
        Some(difference) => Err(Failure::Differs(format!("another {difference}"))),
        None => Ok(theirs),
    }
}

fn authenticate(
    socket: &mut (impl Read + Write),
    role: Role,
    token: &Token,
) -> Result<(), Failure> {
    let mut ours = Challenge::default();
    getrandom::fill(&mut ours).map_err(io::Error::from)?;
    socket.write_all(&[&MAGIC[..], &ours].concat())?;
    if read_array(socket)? != *MAGIC {
        return Err(io::Error::other("what answers there is not weir").into());
    }
    let theirs: Challenge = read_array(socket)?;
    let challenges = match role {
        Role::Caller => [ours, theirs],
        Role::Listener => [theirs, ours],
    };
    let proof = |of: Role| {
        let mac = Hmac::<Sha256>::new_from_slice(&token.0).expect("a key may have any length");
        mac.chain_update([of as u8])
            .chain_update(challenges.as_flattened())
    };
    let own_proof: [u8; 32] = proof(role).finalize().into_bytes().into();
    let is_proved = |of, given: [u8; 32]| proof(of).verify_slice(&given).is_ok();
    let has_token = match role {
        Role::Caller => {
            socket.write_all(&own_proof)?;
            is_proved(Role::Listener, read_array(socket)?)
        }
        Role::Listener => {
            let has_token = is_proved(Role::Caller, read_array(socket)?);
            socket.write_all(&if has_token { own_proof } else { [0; 32] })?;
            has_token
        }
    };
    match has_token {
        true => Ok(()),
        false => Err(Failure::Differs(format!(
            "another token; set {} to the same text on each node",
            Token::VARIABLE
        ))),
    }
}

/// Gives `ours` and takes theirs. The caller goes first, as both might not fit the sockets' buffers.
fn trade(socket: &mut (impl Read + Write), role: Role, ours: &[u8]) -> io::Result<Vec<u8>> {
    if role == Role::Caller {
        write_frame(socket, ours)?;
    }
    let theirs = read_frame(socket)?;
    if role == Role::Listener {
        write_frame(socket, ours)?;
    }
    Ok(theirs)
}

pub fn write_frame(socket: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    socket.write_all(&[&(bytes.len() as u32).to_le_bytes(), bytes].concat())
}

pub fn read_frame(socket: &mut impl Read) -> io::Result<Vec<u8>> {
    let len = u32::from_le_bytes(read_array(socket)?);
    if len > LONGEST_FRAME {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut bytes = vec![0; len as usize];
    socket.read_exact(&mut bytes).map(|()| bytes)
}

fn read_array<const N: usize>(socket: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    socket.read_exact(&mut bytes).map(|()| bytes)
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;

    use super::*;

    /// Keeps a copy of all that is written.
    struct Tapped(UnixStream, Vec<u8>);

    impl Read for Tapped {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(buffer)
        }
    }

    impl Write for Tapped {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.1.extend(bytes);
            self.0.write_all(bytes).map(|()| bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    /// A side's token, version, address and query.
    type Side = [&'static str; 4];

    fn complaint(socket: UnixStream, role: Role, side: Side) -> String {
        let [token, version, address, query] = side;
        let own = Introduction {
            node: role as usize,
            addresses: vec![address.into()],
            purpose: Purpose::Data,
            credentials: Credentials::new(version).with_term("query", query.as_bytes()),
        };
        let mut socket = Tapped(socket, Vec::new());
        let outcome = shake(&mut socket, role, &Token::new(token), &own);
        assert!(!String::from_utf8_lossy(&socket.1).contains("sesame"));
        match outcome {
            Ok(_) => "none".into(),
            Err(failure) => format!("{failure:?}"),
        }
    }

    #[test]
    fn both_sides_see_what_differs() {
        let usual = ["sesame", "1", "a:1", "SELECT 1"];
        for (other, expected) in [
            (usual, "none"),
            (["sesame!", "1", "a:1", "SELECT 1"], "another token"),
            (["", "1", "a:1", "SELECT 1"], "another token"),
            (["sesame", "2", "a:1", "SELECT 1"], "another version"),
            (["sesame", "1", "b:1", "SELECT 1"], "another list"),
            (["sesame", "1", "a:1", "SELECT 2"], "another query"),
        ] {
            let (near, far) = UnixStream::pair().unwrap();
            let listener = std::thread::spawn(move || complaint(far, Role::Listener, usual));
            let caller = complaint(near, Role::Caller, other);
            for found in [caller, listener.join().unwrap()] {
                assert!(found.contains(expected), "{other:?}: {found}");
            }
        }
    }
}
