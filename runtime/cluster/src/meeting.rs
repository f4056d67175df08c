//! Connects each node to every other, in whatever order they start.
//!
//! A node calls those with lower numbers until they answer, and listens for those with higher.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use weir_runtime::engine::Stopper;
use weir_runtime::engine::node::Credentials;
use weir_runtime::{Error, Result};

use crate::Roster;
use crate::handshake::{Failure, Introduction, Purpose, Role, shake};

/// How often the listener is looked at.
const POLL: Duration = Duration::from_millis(2);
const LONGEST_RETRY: Duration = Duration::from_millis(250);
/// How long one attempt to connect, or one step of a handshake, may take.
const ATTEMPT: Duration = Duration::from_secs(5);
/// How long a node that has refused a peer stays, so that the others find out too.
const LINGER: Duration = Duration::from_secs(1);

/// Another node, once both of its connections are made.
pub struct Peer {
    pub data: TcpStream,
    pub watch: TcpStream,
}

/// What the threads that shake hands need. They give up once it is dropped.
struct Host {
    roster: Roster,
    credentials: Credentials,
    news: Sender<News>,
}

enum News {
    Met(TcpStream, Introduction),
    /// Why a call to this node has failed, for now.
    Missed(usize, io::Error),
    Refused(String),
}

/// What is known so far of one node.
#[derive(Default)]
struct Seat {
    data: Option<TcpStream>,
    watch: Option<TcpStream>,
    trouble: Option<io::Error>,
}

/// Returns the peers by node, with `None` for this one.
pub fn meet(
    roster: &Roster,
    credentials: &Credentials,
    stopper: &Stopper,
) -> Result<Vec<Option<Peer>>> {
    let subject = format!("listening as {}", roster.name(roster.own));
    let listener = listen(roster).map_err(Error::io(&subject))?;
    let (news, inbox) = channel();
    let host = Arc::new(Host {
        roster: roster.clone(),
        credentials: credentials.clone(),
        news,
    });
    for node in 0..roster.own {
        let host = Arc::downgrade(&host);
        spawn(move || keep_calling(&host, node)).map_err(Error::io(&subject))?;
    }
    let mut seats = Vec::from_iter(roster.addresses.iter().map(|_| Seat::default()));
    let (mut deadline, mut refusal) = (Instant::now() + roster.timeout, None);
    while let Some(absent) = (0..seats.len()).find(|&it| it != roster.own && !seats[it].is_full()) {
        if stopper.is_stopped() {
            let name = roster.name(absent);
            return Err(Error::Cluster(format!("interrupted waiting for {name}")));
        }
        if Instant::now() > deadline {
            let lateness = || lateness(roster, absent, &seats[absent]);
            return Err(refusal.map_or_else(lateness, Error::Usage));
        }
        while let Ok((socket, _)) = listener.accept() {
            let host = host.clone();
            spawn(move || host.answer(socket)).map_err(Error::io(&subject))?;
        }
        match inbox.recv_timeout(POLL) {
            Ok(News::Met(socket, other)) => seats[other.node].take(socket, other),
            Ok(News::Missed(node, trouble)) => seats[node].trouble = Some(trouble),
            Ok(News::Refused(why)) => {
                deadline = deadline.min(Instant::now() + LINGER);
                refusal.get_or_insert(why);
            }
            Err(_) => {}
        }
    }
    Ok(seats.into_iter().map(Seat::into_peer).collect())
}

fn listen(roster: &Roster) -> io::Result<TcpListener> {
    let listener = TcpListener::bind(&*roster.resolve(roster.own)?)?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new().spawn(work).map(drop)
}

fn lateness(roster: &Roster, node: usize, seat: &Seat) -> Error {
    let (name, seconds) = (roster.name(node), roster.timeout.as_secs());
    let trouble = seat.trouble.as_ref().map(|it| format!(": {it}"));
    Error::Cluster(format!(
        "{name} has not joined within {seconds} s{}",
        trouble.unwrap_or_default()
    ))
}

fn keep_calling(host: &Weak<Host>, node: usize) {
    let (mut purposes, mut pause) = (vec![Purpose::Data, Purpose::Watch], POLL);
    while let (Some(&purpose), Some(host)) = (purposes.last(), host.upgrade()) {
        match host.call(node, purpose) {
            Ok(met) => {
                host.tell(met);
                purposes.pop();
            }
            Err(Failure::Differs(what)) => {
                let name = host.roster.name(node);
                return host.tell(News::Refused(format!("{name} has {what}")));
            }
            Err(Failure::Broken(error)) => {
                host.tell(News::Missed(node, error));
                drop(host);
                thread::sleep(pause);
                pause = LONGEST_RETRY.min(pause + pause / 4);
            }
        }
    }
}

impl Host {
    fn call(&self, node: usize, purpose: Purpose) -> Result<News, Failure> {
        let mut connected = Err(io::ErrorKind::AddrNotAvailable.into());
        for address in self.roster.resolve(node)? {
            connected = connected.or_else(|_| TcpStream::connect_timeout(&address, ATTEMPT));
        }
        let mut socket = connected?;
        // A call to a port of this machine's that is free can be given that very port.
        if socket.local_addr()? == socket.peer_addr()? {
            return Err(io::Error::from(io::ErrorKind::ConnectionRefused).into());
        }
        let other = self.shake(&mut socket, Role::Caller, purpose)?;
        match other.node == node {
            true => Ok(News::Met(socket, Introduction { purpose, ..other })),
            false => Err(Failure::Differs(format!("the number {}", other.node))),
        }
    }

    /// A caller that is no node at all, such as a health check, is ignored.
    fn answer(&self, mut socket: TcpStream) {
        let callers = self.roster.own + 1..self.roster.addresses.len();
        let what = match self.shake(&mut socket, Role::Listener, Purpose::Data) {
            Ok(other) if callers.contains(&other.node) => {
                return self.tell(News::Met(socket, other));
            }
            Ok(other) => format!("the number {}", other.node),
            Err(Failure::Differs(what)) => what,
            Err(Failure::Broken(_)) => return,
        };
        let place = socket.peer_addr().map(|it| format!(" at {}", it.ip()));
        let place = place.unwrap_or_default();
        self.tell(News::Refused(format!("a node{place} has {what}")));
    }

    fn shake(
        &self,
        socket: &mut TcpStream,
        role: Role,
        purpose: Purpose,
    ) -> Result<Introduction, Failure> {
        socket.set_nonblocking(false)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(ATTEMPT))?;
        let own = Introduction {
            node: self.roster.own,
            addresses: self.roster.addresses.clone(),
            purpose,
            credentials: self.credentials.clone(),
        };
        let other = shake(socket, role, &self.roster.token, &own)?;
        socket.set_read_timeout(None)?;
        Ok(other)
    }

    fn tell(&self, news: News) {
        // The meeting may be over.
        let _ = self.news.send(news);
    }
}

impl Seat {
    fn take(&mut self, socket: TcpStream, other: Introduction) {
        match other.purpose {
            Purpose::Data => self.data = Some(socket),
            Purpose::Watch => self.watch = Some(socket),
        }
    }

    fn is_full(&self) -> bool {
        self.data.is_some() && self.watch.is_some()
    }

    fn into_peer(self) -> Option<Peer> {
        Some(Peer {
            data: self.data?,
            watch: self.watch?,
        })
    }
}
