//! The foot of the terminal: some lines that are redrawn in place, below all that stays.
//!
//! Between writes the cursor rests at the start of the first of them. So erasing them takes no
//! count of lines, which a resize would spoil. No mode of the terminal is ever left changed.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::sync::{Mutex, MutexGuard, Once};
use std::thread;

use signal_hook::consts::{SIGCONT, SIGTSTP, SIGWINCH};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// Erases from the cursor's line down. From the first column, tmux might keep it all as history.
const ERASE: &str = "\r\x1b[K\x1b[C\x1b[J\r";

static SCREEN: Mutex<Screen> = Mutex::new(Screen {
    terminal: None,
    frame: String::new(),
    on_resize: None,
});

pub struct Screen {
    terminal: Option<File>,
    /// What draws the foot, or nothing if there is none.
    frame: String,
    on_resize: Option<Box<dyn Fn() + Send>>,
}

#[derive(Clone, Copy)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    pub fn of(terminal: impl AsFd) -> Option<Self> {
        let (width, height) = terminal_size::terminal_size_of(terminal)?;
        Some(Self {
            width: width.0.into(),
            height: height.0.into(),
        })
    }
}

impl Default for Size {
    fn default() -> Self {
        Self {
            width: 80,
            height: 24,
        }
    }
}

pub fn can_redraw(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|it| it != "dumb")
}

impl Screen {
    pub fn lock() -> MutexGuard<'static, Self> {
        SCREEN.lock().unwrap_or_else(|it| it.into_inner())
    }

    /// Erases the foot for a process that is about to die, unless that would mean waiting.
    pub fn abandon() {
        if let Ok(mut screen) = SCREEN.try_lock() {
            screen.close();
        }
    }

    /// Has the foot drawn on `terminal`. `on_resize` is called when it should be laid out again.
    pub fn open(&mut self, terminal: File, on_resize: impl Fn() + Send + 'static) {
        static WATCH: Once = Once::new();
        self.terminal = Some(terminal);
        self.on_resize = Some(Box::new(on_resize));
        // Without this thread the foot is still drawn, and mends itself at its next change.
        WATCH.call_once(|| drop(thread::Builder::new().spawn(answer_signals)));
    }

    pub fn close(&mut self) {
        self.erase();
        (self.terminal, self.on_resize) = (None, None);
    }

    /// Replaces the foot. There must be fewer `lines` than the terminal has.
    pub fn show(&mut self, lines: &[String]) {
        if lines.is_empty() {
            return self.erase();
        }
        // With wrapping off, a line that is wider than it was taken for cannot spoil the count.
        let mut frame = format!("\x1b[?7l\r\x1b[K{}", lines.join("\r\n\x1b[K"));
        frame += "\r\n";
        frame += &format!("{ERASE}\x1b[{}A\x1b[?7h", lines.len());
        if frame != self.frame && self.send(&frame) {
            self.frame = frame;
        }
    }

    /// Takes the foot away until it is next shown.
    pub fn erase(&mut self) {
        if !std::mem::take(&mut self.frame).is_empty() {
            self.send(ERASE);
        }
    }

    /// Lets `write` put whole lines above the foot.
    pub fn above<T>(&mut self, write: impl FnOnce() -> T) -> T {
        if self.frame.is_empty() {
            return write();
        }
        self.send(ERASE);
        let written = write();
        self.send(&self.frame);
        written
    }

    /// A job in the background keeps off the screen, where someone may be typing.
    fn send(&self, text: &str) -> bool {
        let is_in_front = |terminal: &&File| {
            let front = rustix::termios::tcgetpgrp(terminal);
            front.map_or(true, |group| group == rustix::process::getpgrp())
        };
        let terminal = self.terminal.as_ref().filter(is_in_front);
        terminal.is_some_and(|mut terminal| terminal.write_all(text.as_bytes()).is_ok())
    }
}

fn answer_signals() -> io::Result<()> {
    for signal in Signals::new([SIGWINCH, SIGTSTP, SIGCONT])?.forever() {
        let mut screen = Screen::lock();
        screen.erase();
        match signal {
            SIGTSTP => emulate_default_handler(signal)?,
            _ => screen.on_resize.iter().for_each(|tell| tell()),
        }
    }
    Ok(())
}

/// A terminal that is given whole lines, which go above the foot.
pub struct Above(pub File);

impl Write for Above {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        Screen::lock().above(|| self.0.write_all(lines))?;
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
