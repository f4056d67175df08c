//! Runs a script under a pseudo-terminal, and keeps the screen that a user would see.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, Winsize};

use crate::program::{Folder, WEIR};

/// Only a test that is going to fail waits so long.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Terminal {
    master: File,
    child: Child,
    parser: vt100::Parser,
}

impl Terminal {
    /// In `script`, `$WEIR` is the program.
    pub fn start(folder: &Folder, (width, height): (u16, u16), script: &str) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = pty::openpt(flags).unwrap();
        pty::grantpt(&master)
            .and_then(|()| pty::unlockpt(&master))
            .unwrap();
        let name = pty::ptsname(&master, Vec::new()).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(&*name, flags, Mode::empty()).unwrap();
        termios::tcsetwinsize(&master, winsize(width, height)).unwrap();

        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(folder.path(""));
        command.envs([
            ("WEIR", WEIR),
            ("TERM", "xterm"),
            ("WEIR_HISTORY", "history"),
        ]);
        command.env_remove("NO_COLOR").env_remove("WEIR_TOKEN");
        let own = slave.try_clone().unwrap();
        command.stdin(slave.try_clone().unwrap());
        command.stdout(slave.try_clone().unwrap()).stderr(slave);
        let take_terminal = move || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(&own)?)
        };
        // SAFETY: the closure only makes two system calls.
        unsafe { command.pre_exec(take_terminal) };
        Self {
            master: master.into(),
            child: command.spawn().unwrap(),
            parser: vt100::Parser::new(positive(height), positive(width), 10_000),
        }
    }

    pub fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&mut self, width: u16, height: u16) {
        (self.parser.screen_mut()).set_size(positive(height), positive(width));
        termios::tcsetwinsize(&self.master, winsize(width, height)).unwrap();
    }

    /// Waits until the screen, with all that has scrolled off it, is `expected`.
    #[track_caller]
    pub fn shows(&mut self, expected: &[&str]) {
        let expected = expected.join("\n");
        self.wait_until(&expected, |text| text == expected);
    }

    #[track_caller]
    pub fn ends_with(&mut self, expected: &str) {
        self.wait_until(expected, |text| text.ends_with(expected));
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, is_there: impl Fn(&str) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !is_there(&self.text()) {
            let has_more = self.read(deadline);
            assert!(
                has_more,
                "expected:\n{what}\n\nbut the screen is:\n{}",
                self.text()
            );
        }
    }

    /// Waits for a whole first line, and gives that.
    #[cfg(all(feature = "server", feature = "shell"))]
    pub fn line(&mut self) -> String {
        let deadline = Instant::now() + PATIENCE;
        while self.parser.screen().cursor_position().0 == 0 && self.read(deadline) {}
        self.text().lines().next().unwrap_or_default().into()
    }

    /// Waits for the end, and gives the exit status.
    #[track_caller]
    pub fn finish(&mut self) -> Option<i32> {
        let deadline = Instant::now() + PATIENCE;
        while self.read(deadline) {}
        assert!(Instant::now() < deadline, "it goes on:\n{}", self.text());
        assert!(!self.parser.screen().hide_cursor());
        self.child.wait().unwrap().code()
    }

    pub fn text(&mut self) -> String {
        let screen = self.parser.screen_mut();
        let (width, mut lines) = (screen.size().1.get(), Vec::new());
        for back in (1..=screen.scrollback_len()).rev() {
            screen.set_scrollback(back);
            lines.extend(screen.rows(0, width).next());
        }
        screen.set_scrollback(0);
        lines.extend(screen.rows(0, width));
        let lines = Vec::from_iter(lines.iter().map(|it| it.trim_end()));
        lines.join("\n").trim_end().into()
    }

    /// Returns false at the deadline, or once no process has the terminal open.
    fn read(&mut self, deadline: Instant) -> bool {
        let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now())).unwrap();
        if poll(&mut [PollFd::new(&self.master, PollFlags::IN)], Some(&left)) == Ok(0) {
            return false;
        }
        let mut bytes = [0; 1 << 16];
        let length = self.master.read(&mut bytes).unwrap_or(0);
        self.parser.process(&bytes[..length]);
        length > 0
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            _ = rustix::process::kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            _ = self.child.wait();
        }
    }
}

fn positive(number: u16) -> NonZeroU16 {
    NonZeroU16::new(number).unwrap()
}

fn winsize(width: u16, height: u16) -> Winsize {
    Winsize {
        ws_col: width,
        ws_row: height,
        ws_xpixel: 0,
        ws_ypixel: 0,
    }
}
