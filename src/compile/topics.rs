//! Decides which of a script's names are topics, and has the host's broker open them.

use weir_ir::Source;
use weir_ir::program::Program;
use weir_runtime::encode::{MessageEncoder, OutputFormat};
use weir_runtime::engine::Sink;
use weir_runtime::source::Input;
use weir_runtime::time::Calendar;
use weir_runtime::topic::Broker;
use weir_runtime::{Error, Result};

#[derive(Default)]
pub struct Topics {
    pub broker: Option<Box<dyn Broker>>,
    /// From `SET`. A declaration's own options come after these, and so count for more.
    pub settings: Vec<(String, String)>,
    read: Vec<Source>,
    targets: Vec<Source>,
}

impl Topics {
    /// Whether it is one, given that no input is bound to its name.
    pub fn has(&self, source: &Source) -> Result<bool> {
        match (source.option("topic"), &self.broker) {
            (Some(topic), _) if source.path.is_some() => Err(Error::Usage(format!(
                "`{}` cannot be both a file and the topic `{topic}`",
                source.name
            ))),
            (Some(topic), None) => Err(Error::Usage(format!(
                "`{topic}` is a Kafka topic, which only `weir QUERY` reads or writes, and only if \
                 it was built with the `kafka` feature; a compiled binary has no Kafka client"
            ))),
            (Some(_), Some(_)) => Ok(true),
            (None, broker) => {
                Ok(source.path.is_none() && broker.as_ref().is_some_and(|it| it.takes_any_name()))
            }
        }
    }

    fn broker(&self) -> Result<&dyn Broker> {
        let missing = || Error::Internal("a topic has no broker".into());
        self.broker.as_deref().ok_or_else(missing)
    }

    fn with_settings(&self, source: &Source) -> Source {
        Source {
            options: [&self.settings[..], &source.options].concat(),
            ..source.clone()
        }
    }

    /// If it `waits`, it has a record to show.
    pub fn read(&mut self, source: &Source, calendar: &Calendar, waits: bool) -> Result<Input> {
        let whole = self.with_settings(source);
        let topic = self.broker()?.read(&whole, calendar)?;
        self.read.push(whole);
        Input::from_topic(topic, source, waits)
    }

    /// Notes the target of an `INSERT INTO`, if it is a topic.
    pub fn add_target(&mut self, target: &Source) -> Result<bool> {
        let is_topic = self.has(target)?;
        if is_topic {
            self.targets.push(self.with_settings(target));
        }
        Ok(is_topic)
    }

    /// A sink for each output that is a topic. None is opened, or made, unless all are sound.
    pub fn open_targets(&self, program: &Program) -> Result<Vec<Sink<'static>>> {
        let outputs = program.outputs.iter().filter(|it| it.message.is_some());
        let planned = outputs.map(|output| {
            let missing = || Error::Internal("an output has no topic".into());
            let name = output.target.as_deref().unwrap_or_default().to_lowercase();
            let target = self
                .targets
                .iter()
                .find(|it| it.name.to_lowercase() == name);
            let target = target.ok_or_else(missing)?;
            self.check_unread(target)?;
            let encoder = MessageEncoder::new(format_of(target)?, program, output);
            Ok((target, encoder.ok_or_else(missing)?, output.autocreate))
        });
        let open = |(target, encoder, may_create)| {
            let topic = self.broker()?.write(target, may_create)?;
            Ok(Sink::Messages { encoder, topic })
        };
        let planned: Vec<_> = planned.collect::<Result<_>>()?;
        planned.into_iter().map(open).collect()
    }

    fn check_unread(&self, target: &Source) -> Result<()> {
        const SERVERS: &str = "bootstrap.servers";
        let is_same = |it: &Source| {
            it.topic() == target.topic() && it.option(SERVERS) == target.option(SERVERS)
        };
        match self.read.iter().any(is_same) {
            true => Err(Error::Usage(format!(
                "topic `{}` is also read, so its rows would go round for ever; write to another",
                target.topic()
            ))),
            false => Ok(()),
        }
    }
}

fn format_of(target: &Source) -> Result<OutputFormat> {
    let is_for_writing =
        |name: &str| ["topic", "format", "lateness"].contains(&name) || name.contains('.');
    if let Some((name, _)) = target.options.iter().find(|it| !is_for_writing(&it.0)) {
        return Err(Error::Usage(format!(
            "`{}` is written to a topic, which takes no option `{name}`",
            target.name
        )));
    }
    match target.option("format").unwrap_or("json") {
        "text" => Ok(OutputFormat::Raw),
        name => name.parse().map_err(Error::Usage),
    }
}
