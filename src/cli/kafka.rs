//! The arguments about Kafka.

use std::fs;
use std::path::PathBuf;

use clap::Args;

use super::message;
use crate::{Builder, RunError};

/// Gives a builder a Kafka client with these settings, which tells its notices to the function.
///
/// Only the `weir` program names the client's crate. Were the library to, compiled binaries and
/// the C API would all hold OpenSSL, which no linker can drop.
pub type Connect = fn(Builder, &[(String, String)], fn(&str)) -> Builder;

#[derive(Args, Default)]
pub struct KafkaArguments {
    /// Take each name that has no file for a topic of these brokers
    #[arg(long, value_name = "HOST:PORT,...", help_heading = "Kafka")]
    kafka: Option<String>,

    /// Read topics from their beginning, their end, or a time [default: beginning]
    #[arg(long, value_name = "WHERE", help_heading = "Kafka")]
    start_at: Option<String>,

    /// Read topics only as far as they go now
    #[arg(long, help_heading = "Kafka")]
    stop_at_end: bool,

    /// Give the client a setting, as in security.protocol=SSL
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Kafka")]
    kafka_option: Vec<String>,

    /// Take such settings from a file, one to a line. This is the place for passwords
    #[arg(long, value_name = "PATH", help_heading = "Kafka")]
    kafka_config: Option<PathBuf>,
}

impl KafkaArguments {
    /// No message shows a setting, which may be a secret.
    pub fn apply(&self, builder: Builder, connect: Option<Connect>) -> Result<Builder, RunError> {
        let mut settings = Vec::new();
        let mut add = |text: &str, place: &dyn Fn() -> String| {
            let wrong = || RunError::Usage(format!("{} is not NAME=VALUE", place()));
            let (name, value) = text.split_once('=').ok_or_else(wrong)?;
            settings.push((name.trim().to_owned(), value.trim().to_owned()));
            Ok(())
        };
        if let Some(path) = &self.kafka_config {
            let text = fs::read_to_string(path).map_err(RunError::io(path.display()))?;
            let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
            for (line, number) in lines.zip(1..) {
                if !line.is_empty() && !line.starts_with(['#', '!']) {
                    add(line, &|| format!("line {number} of {}", path.display()))?;
                }
            }
        }
        for option in &self.kafka_option {
            add(option, &|| "a --kafka-option".into())?;
        }
        let mut own = |name: &str, value: &str| settings.push((name.into(), value.into()));
        self.start_at.iter().for_each(|it| own("start_at", it));
        if self.stop_at_end {
            own("stop_at_end", "true");
        }
        self.kafka
            .iter()
            .for_each(|it| own("bootstrap.servers", it));
        match connect {
            Some(connect) => Ok(connect(builder, &settings, |it| message::warning(it))),
            None if settings.is_empty() => Ok(builder),
            None => Err(RunError::Usage(
                "this weir was built without the `kafka` feature".into(),
            )),
        }
    }
}
