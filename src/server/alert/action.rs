//! What is done about an alert. Its row is only ever data: a request's body, or a command's input.

use std::io::{self, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use ureq::Agent;
use ureq::http::Uri;

const WEBHOOK_TIME: Duration = Duration::from_secs(10);
const COMMAND_TIME: Duration = Duration::from_secs(60);
/// The pause before a webhook is tried again doubles, and all ten come to about four minutes.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const RETRIES: u32 = 10;

#[derive(Clone)]
pub enum Action {
    Webhook(Uri, Agent),
    Command(String),
}

impl Action {
    pub fn webhook(url: &str) -> Result<Self, String> {
        let is_http = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https"));
        let uri = url
            .parse()
            .ok()
            .filter(is_http)
            .ok_or("a webhook is an http or https URL")?;
        let config = Agent::config_builder()
            .timeout_global(Some(WEBHOOK_TIME))
            .max_redirects(0)
            .http_status_as_error(false)
            .user_agent(concat!("weir/", env!("CARGO_PKG_VERSION")));
        Ok(Self::Webhook(uri, config.build().into()))
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Webhook(..) => "webhook",
            Self::Command(_) => "command",
        }
    }

    /// `number` is that of the row in `LVAlerts`, by which a receiver can tell a repeat.
    pub fn perform(&self, number: i64, json: &str) -> Result<(), String> {
        match self {
            Self::Webhook(uri, agent) => post(agent, uri, number, json),
            Self::Command(command) => run(command, number, json).map_err(|error| error.to_string()),
        }
    }
}

fn post(agent: &Agent, uri: &Uri, number: i64, json: &str) -> Result<(), String> {
    let mut pauses = (0..RETRIES).map(|retry| FIRST_PAUSE * (1 << retry));
    loop {
        let request = agent.post(uri).content_type("application/json");
        let (why, may_pass) = match request.header("Weir-Alert-Id", number).send(json) {
            Ok(response) if response.status().is_success() => return Ok(()),
            Ok(response) => {
                let status = response.status();
                (
                    format!("it answered {status}"),
                    matches!(status.as_u16(), 408 | 429 | 500..),
                )
            }
            Err(error) => (error.to_string(), true),
        };
        sleep(pauses.next().filter(|_| may_pass).ok_or(why)?);
    }
}

/// A command that fails may have done half its work, so it is not run again.
fn run(command: &str, number: i64, json: &str) -> io::Result<()> {
    // Unlike a pipe, a file does not wait for a command that never reads it.
    let mut input = tempfile::tempfile()?;
    input
        .write_all(json.as_bytes())
        .and_then(|()| input.rewind())?;
    let mut child = Command::new("sh")
        .args(["-c", command])
        .env("WEIR_ALERT_ID", number.to_string())
        .env_remove("WEIR_TOKEN")
        .stdin(Stdio::from(input))
        .process_group(0)
        .spawn()?;
    let began = Instant::now();
    while began.elapsed() < COMMAND_TIME {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(io::Error::other(format!("it ended with {status}"))),
            None => sleep((began.elapsed() / 8).max(Duration::from_millis(1))),
        }
    }
    kill_process_group(Pid::from_child(&child), Signal::KILL)?;
    child.wait()?;
    Err(io::Error::other(format!(
        "it was killed after {COMMAND_TIME:?}"
    )))
}
