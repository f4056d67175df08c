//! One seeded series of requests, written in each format.

use std::fmt::Write;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

pub const ARCHIVE: &str = "log.jsonl.gz";

const USERS: u32 = 100_000;

/// A file's name, its header, and how it spells a request.
type Format = (&'static str, &'static str, fn(&Request) -> String);

const FORMATS: &[Format] = &[
    ("log.csv", "ts,service,path,usr,status,bytes\n", |it| {
        it.cells(",")
    }),
    ("log.tsv", "ts\tservice\tpath\tusr\tstatus\tbytes\n", |it| {
        it.cells("\t")
    }),
    ("log.jsonl", "", Request::json),
    ("array.json", "[", |it| it.json() + ","),
    ("indented.json", "[\n", |it| {
        format!("  {{\n    {}\n  }},", it.members().join(",\n    "))
    }),
    ("docker.log", "", |it| {
        let (log, time) = (it.json().replace('"', "\\\""), it.time());
        format!(r#"{{"log":"{log}\n","stream":"stdout","time":"{time}"}}"#)
    }),
    ("cri.log", "", |it| {
        format!("{} stdout F {}", it.time(), it.json())
    }),
    ("compose.log", "", |it| format!("web-1  | {}", it.json())),
    (
        "w3c.log",
        "#Fields: ts service path usr status bytes\n",
        |it| it.cells(" "),
    ),
    ("shuffled.jsonl", "", |it| {
        let mut members = it.members();
        fastrand::Rng::with_seed(it.millis).shuffle(&mut members);
        format!("{{{}}}", members.join(","))
    }),
    ("log.logfmt", "", |it| {
        let Request {
            service,
            path,
            user,
            status,
            bytes,
            ..
        } = it;
        format!(
            "ts={} service={service} path={path} usr={user} status={status} bytes={bytes}",
            it.time()
        )
    }),
    ("access.log", "", |it| {
        let Request {
            path,
            user,
            status,
            bytes,
            ..
        } = it;
        let (host, time) = (user % 250, it.clock());
        format!(
            "10.0.0.{host} - - [01/Mar/2026:{time} +0000] \"GET {path} HTTP/1.1\" {status} {bytes} \"-\" \"curl/8.5\""
        )
    }),
    ("syslog", "", |it| {
        let Request {
            service,
            path,
            user,
            status,
            ..
        } = it;
        format!(
            "Mar  1 {} web {service}[{user}]: {path} gave {status}",
            it.clock()
        )
    }),
    ("app.log", "", |it| {
        format!(
            "2026-03-01 {} INFO {} gave {}",
            it.clock(),
            it.path,
            it.status
        )
    }),
];

struct Request {
    millis: u64,
    service: &'static str,
    path: String,
    user: u32,
    status: u32,
    bytes: u32,
}

/// Writes `count` requests, 10 ms apart, to each file; and `users.csv`, which has each user once.
pub fn write(folder: &Path, count: u64) {
    let mut random = fastrand::Rng::with_seed(1);
    let requests = Vec::from_iter((0..count).map(|index| Request {
        millis: index * 10,
        service: ["cart", "search", "checkout", "accounts"][random.usize(..4)],
        path: format!("/items/{}", random.u32(..5000)),
        user: random.u32(..USERS),
        status: [200, 200, 200, 200, 200, 304, 404, 500][random.usize(..8)],
        bytes: random.u32(..100_000),
    }));
    for (name, header, spell) in FORMATS {
        let mut text = header.to_string();
        (requests.iter()).for_each(|it| writeln!(text, "{}", spell(it)).unwrap());
        if header.starts_with('[') {
            text = text.trim_end_matches([',', '\n']).to_owned() + "]";
        }
        fs::write(folder.join(name), text).unwrap();
    }
    let (mut plain, archive) = (
        File::open(folder.join("log.jsonl")),
        File::create(folder.join(ARCHIVE)),
    );
    let mut archive = GzEncoder::new(archive.unwrap(), Compression::default());
    io::copy(plain.as_mut().unwrap(), &mut archive).unwrap();
    archive.finish().unwrap();
    let users: String = (0..USERS)
        .map(|id| format!("{id},r{}\n", id % 20))
        .collect();
    fs::write(folder.join("users.csv"), format!("id,region\n{users}")).unwrap();
}

impl Request {
    fn clock(&self) -> String {
        let seconds = self.millis / 1000;
        format!(
            "{:02}:{:02}:{:02}",
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60
        )
    }

    fn time(&self) -> String {
        format!("2026-03-01T{}.{:03}Z", self.clock(), self.millis % 1000)
    }

    fn cells(&self, delimiter: &str) -> String {
        let numbers = [self.user, self.status, self.bytes].map(|it| it.to_string());
        let texts = [self.time(), self.service.into(), self.path.clone()];
        [texts, numbers].concat().join(delimiter)
    }

    fn json(&self) -> String {
        format!("{{{}}}", self.members().join(","))
    }

    fn members(&self) -> [String; 6] {
        [
            format!("\"ts\":\"{}\"", self.time()),
            format!("\"service\":\"{}\"", self.service),
            format!("\"path\":\"{}\"", self.path),
            format!("\"usr\":{}", self.user),
            format!("\"status\":{}", self.status),
            format!("\"bytes\":{}", self.bytes),
        ]
    }
}
