//! From the bytes of files and pipes to the lines that formats see.

use std::io::Write;
use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags};
use weir_ir::Source;

use super::{Input, Next, Reader, Ring, rotation, wait_readable};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The next block's text, after `<>` if its format is not `signature`, and then any fault.
fn next_block(reader: &mut Reader, ring: &Ring, signature: &mut String) -> Option<Vec<u8>> {
    let mut slot = ring.lease(0);
    let mut block = loop {
        match reader.next(&mut slot).unwrap() {
            Next::Block(block) => break block,
            Next::Idle(wait) => {
                let pipe = wait.descriptor.unwrap();
                _ = wait_readable(&mut [PollFd::new(&pipe, PollFlags::IN)], wait.timeout);
            }
            Next::End => return None,
        }
    };
    block.fetch(&mut slot).unwrap();
    let previous = std::mem::replace(signature, block.file.signature.to_string());
    let change = if previous == *signature || block.number == 0 {
        ""
    } else {
        "<>"
    };
    let fault = block.fault.take().unwrap_or_default();
    Some(
        [
            change.as_bytes(),
            &slot.block()[..block.size()],
            fault.as_bytes(),
        ]
        .concat(),
    )
}

fn blocks(input: Input, block_bytes: usize) -> Vec<Vec<u8>> {
    let mut reader = Reader::new(&Source::default(), vec![input]);
    let (ring, mut signature) = (Ring::new(1, block_bytes).unwrap(), String::new());
    std::iter::from_fn(|| next_block(&mut reader, &ring, &mut signature)).collect()
}

fn pipe() -> (Input, std::io::PipeWriter) {
    let (reader, writer) = std::io::pipe().unwrap();
    (
        Input::from_file("pipe", OwnedFd::from(reader).into()).unwrap(),
        writer,
    )
}

/// `content` reads as `expected` from a pipe and from a file, which is cut alike each time.
#[track_caller]
fn check(content: impl AsRef<[u8]>, expected: &str) {
    let content = content.as_ref();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(content).unwrap();
    let mut input = Input::path(file.path()).unwrap();
    let head = input.glimpse(&Source::default()).unwrap().bytes;
    assert_eq!(head.first(), expected.as_bytes().first());
    let (piped, mut writer) = pipe();
    writer.write_all(content).unwrap();
    drop(writer);
    let (first, second) = (blocks(input.again().unwrap(), 7), blocks(input, 7));
    assert_eq!(first, second);
    for blocks in [first, blocks(piped, 1000)] {
        assert_eq!(String::from_utf8_lossy(&blocks.concat()), expected);
    }
}

#[test]
fn archives() {
    let bzip2 = |bytes: &[u8]| {
        let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let zstd = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    for compress in [gzip, bzip2, zstd] {
        check([compress(b"one\n"), compress(b"two")].concat(), "one\ntwo");
        let cut_off = [&compress(b"one\ntw")[..], &compress(b"o\n")[..8]].concat();
        check(
            cut_off,
            "one\nthe archive is cut off here, and the rest is missing",
        );
    }
    check(gzip(&zstd(b"[{\"a\":1}]")), "{\"a\":1}\n");
    check(include_bytes!("one.xz"), "one\n");
}

#[test]
fn a_long_archive_loses_nothing_between_buffers() {
    let text: String = (0..100_000).map(|n| format!("line {n}\n")).collect();
    let text = text + &"x".repeat(600_000);
    let input = Input::from_reader("a", std::io::Cursor::new(gzip(text.as_bytes())));
    assert!(blocks(input, 100_000).concat() == text.as_bytes());
}

#[test]
fn encodings_and_line_endings() {
    let units = || "\u{feff}café\r2 €\r".encode_utf16();
    check(
        Vec::from_iter(units().flat_map(u16::to_le_bytes)),
        "café\n2 €\n",
    );
    check(
        Vec::from_iter(units().flat_map(u16::to_be_bytes)),
        "café\n2 €\n",
    );
    check("10%\r99%\ndone\n", "10%\r99%\ndone\n");
}

#[test]
fn json_that_is_not_lines() {
    check(
        "[\n {\"a\": \"] \\\" \"},\n 1 2, {\"b\": [{}, 1]}\n]",
        "{\"a\":\"] \\\" \"}\n1 2\n{\"b\":[{},1]}\n",
    );
    check("{\n \"a\": 1\n}\n{\n \"a\":", "{\"a\":1}\n{\"a\":");
    check("[{main}] up\n", "[{main}] up\n");
}

#[test]
fn container_wrappers() {
    check("bo | 3\nli | 4\nbo | 5\n", "bo | 3\nli | 4\nbo | 5\n");
    let cri = [
        "stdout P a",
        "stderr F x",
        "stdout F  b",
        "stdout F",
        "stdout P c",
    ];
    check(
        cri.map(|it| format!("2026-03-01T10:00:00Z {it}\n"))
            .concat(),
        "x\na b\n\nc\n",
    );
    let docker =
        [r#"a \""#, r"b\u003c\n"].map(|it| format!(r#"{{"log":"{it}","stream":"stdout"}}"#));
    check(docker.join("\n"), "a \"b<\n");
    check(
        "web-1  | up | down\nAttaching\ndb-1   | on\n",
        "up | down\nAttaching\non\n",
    );
    check(
        "info | up\ninfo | down\nwarn\n\nwarn\n",
        "info | up\ninfo | down\nwarn\n\nwarn\n",
    );
}

#[test]
fn colour_codes() {
    check("\x1b[36mweb-1  | \x1b[0mup \x1b[2J\n", "up \x1b[2J\n");
    check("10:00:00 \x1b[1;32mINFO\x1b[m up\n", "10:00:00 INFO up\n");
    check("a=\x1b[31mred\n", "a=\x1b[31mred\n");
    check("\x1b[31mred\n", "\x1b[31mred\n");
}

#[test]
fn a_wrapped_line_on_a_live_pipe_does_not_wait_for_the_next() {
    let (input, mut writer) = pipe();
    let mut reader = Reader::new(&Source::default(), vec![input]);
    let ring = Ring::new(1, 100).unwrap();
    for text in ["one\n", "two\n"] {
        write!(writer, "2026-03-01T10:00:00Z stdout F {text}").unwrap();
        let block = next_block(&mut reader, &ring, &mut String::new()).unwrap();
        assert!(block.ends_with(text.as_bytes()));
    }
}

#[test]
fn new_fields_start_a_new_block() {
    check(
        "#Fields: a\n1\n#Fields: a\n#Fields: b a\n2 3\n#Fields: a\n4",
        "#Fields: a\n1\n#Fields: a\n<>#Fields: b a\n2 3\n<>#Fields: a\n4",
    );
}

#[test]
fn rotated_sets_are_read_oldest_first() {
    for (given, expected) in [
        (
            "a.log a.log.1 b a.log.10.gz a.log.2",
            "a.log.10.gz a.log.2 a.log.1 a.log b",
        ),
        (
            "s2 s2-20260302.gz s2-20260301",
            "s2-20260301 s2-20260302.gz s2",
        ),
        (
            "a.log a-2026-03-01-10.log a-2026-03-01-9.log",
            "a-2026-03-01-9.log a-2026-03-01-10.log a.log",
        ),
        ("a.log a.1.log a.2.log", "a.2.log a.1.log a.log"),
        (
            "p.1.csv p.2.csv x.001 x.002 w-1.log w-2.log",
            "p.1.csv p.2.csv x.001 x.002 w-1.log w-2.log",
        ),
    ] {
        let mut names: Vec<_> = given.split(' ').collect();
        rotation::oldest_first(&mut names, |name| name);
        assert_eq!(names.join(" "), expected);
    }
}

#[test]
fn a_folder_is_its_text_files() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("b")).unwrap();
    let files = [
        ("c", &b"x"[..]),
        ("b/a.gz", &gzip(b"x")),
        (".hidden", b"x"),
        ("wtmp", b"\x07\0"),
    ];
    for (name, content) in files {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    let root = folder.path().to_str().unwrap();
    let inputs = Input::matching(root).unwrap();
    let names: Vec<_> = inputs.iter().map(|it| &it.name()[root.len()..]).collect();
    assert_eq!(names, ["/b/a.gz", "/c"]);
}
