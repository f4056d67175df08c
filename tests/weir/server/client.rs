//! Starts `weir serve` in a folder, and speaks just enough HTTP to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::Duration;

/// Only a broken server takes this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Dropping it is `kill -9`.
pub struct Server {
    pub child: Child,
    pub address: String,
    /// What it said before it was ready, and the rest.
    pub said: String,
    pub stderr: BufReader<ChildStderr>,
}

impl Server {
    /// Serves `app.sql` on a free port of loopback. If it will not, gives what it said.
    pub fn start(folder: &Path, arguments: &[&str]) -> Result<Self, String> {
        let mut child = Command::new(env!("CARGO_BIN_EXE_weir"))
            .args(["serve", "-f", "app.sql", "--listen", "127.0.0.1:0"])
            .args(arguments)
            .current_dir(folder)
            .env_remove("WEIR_TOKEN")
            .env("NO_PROXY", "127.0.0.1")
            .env("no_proxy", "127.0.0.1")
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        let mut server = Self {
            child,
            address: String::new(),
            said: String::new(),
            stderr,
        };
        loop {
            let mut line = String::new();
            if server.stderr.read_line(&mut line).unwrap() == 0 {
                return Err(std::mem::take(&mut server.said));
            }
            match line.trim().strip_prefix("listening on http://") {
                Some(address) => server.address = address.into(),
                None => server.said += &line,
            }
            if !server.address.is_empty() {
                return Ok(server);
            }
        }
    }

    pub fn connect(&self) -> Connection {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Connection(BufReader::with_capacity(64 << 10, stream))
    }

    /// Opens a subscription, or gives the status and the body of its refusal.
    pub fn try_subscribe(&self, sql: &str, parameters: &str) -> Result<Feed, (u16, String)> {
        let sql: String = sql.bytes().map(|byte| format!("%{byte:02x}")).collect();
        let mut connection = self.connect();
        // An answer in HTTP/1.0 is not cut into chunks.
        connection.send(format!("GET /api/live?sql={sql}{parameters} HTTP/1.0\r\n\r\n").as_bytes());
        match connection.head() {
            (200, _) => Ok(Feed(connection.0)),
            (status, head) => Err((status, connection.body(&head))),
        }
    }

    pub fn metric(&self, name: &str) -> f64 {
        let (_, text) = self.connect().ask("GET /metrics", "", "");
        let value = text
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        value.unwrap().parse().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    /// `request` is a method and a path. Each of `headers` ends in a line break.
    pub fn ask(&mut self, request: &str, headers: &str, body: &str) -> (u16, String) {
        self.begin(request, headers, body);
        self.answer()
    }

    pub fn answer(&mut self) -> (u16, String) {
        let (status, head) = self.head();
        (status, self.body(&head))
    }

    pub fn begin(&mut self, request: &str, headers: &str, body: &str) {
        let default = |name: &str, value: String| match headers.contains(name) {
            true => String::new(),
            false => format!("{name} {value}\r\n"),
        };
        let host = default("Host:", self.0.get_ref().peer_addr().unwrap().to_string());
        let length = default("Content-Length:", body.len().to_string());
        self.send(format!("{request} HTTP/1.1\r\n{host}{length}{headers}\r\n{body}").as_bytes());
    }

    fn send(&mut self, bytes: &[u8]) {
        self.0.get_mut().write_all(bytes).unwrap();
    }

    /// An answer's status, and its headers in lower case.
    pub fn head(&mut self) -> (u16, String) {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert!(
                self.0.read_line(&mut head).unwrap() > 0,
                "the server hung up"
            );
        }
        (head[9..12].parse().unwrap(), head.to_lowercase())
    }

    fn body(&mut self, head: &str) -> String {
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.unwrap().parse().unwrap()];
        self.0.read_exact(&mut body).unwrap();
        String::from_utf8(body).unwrap()
    }
}

pub struct Feed(pub BufReader<TcpStream>);

impl Iterator for Feed {
    /// An event's name, and its data.
    type Item = (String, String);

    fn next(&mut self) -> Option<Self::Item> {
        let mut lines = self.0.by_ref().lines().map(Result::unwrap);
        // Comments come every few seconds, so they must not keep a test waiting for ever.
        let name = lines
            .by_ref()
            .take(40)
            .find_map(|line| Some(line.strip_prefix("event: ")?.to_owned()))?;
        Some((name, lines.next()?.strip_prefix("data: ")?.to_owned()))
    }
}
