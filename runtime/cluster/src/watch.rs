//! Tells whether the other nodes are still there, and how the run has ended.
//!
//! A thread for each peer sends heartbeats and listens for them, so a node that is busy, or that
//! waits to write its output, is not taken for lost. A node's last word is a verdict.

use std::io::{self, ErrorKind};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::handshake::{read_frame, write_frame};

const HEARTBEAT: Duration = Duration::from_millis(250);
/// How long a node that leaves waits for the others to hear why.
const PARTING: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Verdict {
    Done,
    Failed(String),
}

/// Where the first verdict is left, from whichever thread learns of it.
#[derive(Clone)]
pub struct Board {
    verdict: Arc<OnceLock<Verdict>>,
    reader: Thread,
}

impl Board {
    /// The calling thread is unparked when there is a verdict.
    pub fn new() -> Self {
        Self {
            verdict: Arc::default(),
            reader: thread::current(),
        }
    }

    pub fn verdict(&self) -> Option<&Verdict> {
        self.verdict.get()
    }

    pub fn post(&self, verdict: Verdict) -> &Verdict {
        let first = self.verdict.get_or_init(|| verdict);
        self.reader.unpark();
        first
    }

    pub fn post_loss(&self, peer: &str, cause: &io::Error) {
        let cause = match cause.kind() {
            ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => {
                "its connection was closed".into()
            }
            _ => cause.to_string(),
        };
        self.post(Verdict::Failed(format!("{peer} was lost: {cause}")));
    }
}

pub struct Watch {
    line: Arc<Line>,
    thread: JoinHandle<()>,
}

struct Line {
    socket: TcpStream,
    /// Held to write a whole frame.
    turn: Mutex<()>,
}

impl Watch {
    /// The peer is lost once it has been silent for `timeout`.
    pub fn start(
        socket: TcpStream,
        peer: String,
        timeout: Duration,
        board: Board,
    ) -> io::Result<Self> {
        socket.set_read_timeout(Some(HEARTBEAT))?;
        socket.set_write_timeout(Some(PARTING))?;
        let turn = Mutex::new(());
        let line = Arc::new(Line { socket, turn });
        let own = line.clone();
        let thread = thread::Builder::new().spawn(move || {
            match own.listen(timeout) {
                Ok(verdict) => _ = board.post(verdict),
                Err(cause) => board.post_loss(&peer, &cause),
            }
            let _ = own.socket.shutdown(Shutdown::Both);
        })?;
        Ok(Self { line, thread })
    }

    /// Gives every peer the verdict. Each hangs up once it has heard.
    pub fn part(watches: &[Self], verdict: &Verdict) {
        let bytes = postcard::to_stdvec(verdict).expect("a verdict is plain data");
        watches.iter().for_each(|watch| watch.line.say(&bytes));
        let began = Instant::now();
        while began.elapsed() < PARTING && !watches.iter().all(|it| it.thread.is_finished()) {
            thread::park_timeout(Duration::from_millis(1));
        }
    }
}

impl Line {
    /// If this fails, so will listening, once all that the peer said has been heard.
    fn say(&self, bytes: &[u8]) {
        let _turn = self.turn.lock();
        let _ = write_frame(&mut &self.socket, bytes);
    }

    fn listen(&self, timeout: Duration) -> io::Result<Verdict> {
        // Silence is counted in waits, so that time for which this process was stopped is not.
        let (mut silence, mut last_beat) = (Duration::ZERO, Instant::now());
        while silence < timeout {
            if last_beat.elapsed() >= HEARTBEAT / 2 {
                self.say(&[]);
                last_beat = Instant::now();
            }
            match self.socket.peek(&mut [0]).map_err(|it| (it.kind(), it)) {
                Err((ErrorKind::WouldBlock | ErrorKind::TimedOut, _)) => silence += HEARTBEAT,
                Err((ErrorKind::Interrupted, _)) => {}
                Err((_, error)) => return Err(error),
                Ok(_) => match &read_frame(&mut &self.socket)?[..] {
                    [] => silence = Duration::ZERO,
                    bytes => return postcard::from_bytes(bytes).map_err(io::Error::other),
                },
            }
        }
        let seconds = timeout.as_secs();
        Err(io::Error::other(format!("it was silent for {seconds} s")))
    }
}
