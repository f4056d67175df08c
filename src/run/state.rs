//! Ties a query to its checkpoints: whether one is its own, and what must keep step with them.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use weir_frontend::Settings;
use weir_runtime::checkpoint::{Checkpoint, Folder, Identity, Keeper, KeptFile, Sampled, State};
use weir_runtime::{Error, Result};

use super::{Options, Query};

const USUAL_INTERVAL: Duration = Duration::from_secs(1);

/// A query's identity and, if it keeps state, the folder and the checkpoint that is there.
pub(crate) struct Memory {
    identity: Identity,
    state: Option<State>,
}

impl Memory {
    /// `words` are those of the SQL, without its spacing and its comments.
    pub fn recall(words: &str, plan: &Settings, options: &Options) -> Result<Self> {
        let identity = identity(words, plan, options);
        let open = |path| open(path, &identity, options.checkpoint_interval);
        let state = options.state.as_deref().map(open).transpose()?;
        Ok(Self { identity, state })
    }

    pub fn keeps_state(&self) -> bool {
        self.state.is_some()
    }

    /// What the sources showed to the first run that read a record.
    pub fn samples(&self) -> &[Sampled] {
        let last = self.state.as_ref().map(|state| &state.last);
        (last.filter(|it| it.has_begun())).map_or(&[], |last| &last.identity.samples)
    }

    /// Gives `query` its identity, of which `samples` are the rest, and its state.
    pub fn attach(mut self, samples: Vec<Sampled>, mut query: Query) -> Query {
        self.identity.samples = samples;
        (self.state.iter_mut()).for_each(|state| state.identity = self.identity.clone());
        (query.identity, query.state) = (self.identity, self.state);
        query
    }
}

fn identity(words: &str, plan: &Settings, options: &Options) -> Identity {
    let emit = plan.emit.map(|mode| format!("{mode:?}"));
    let mut identity = Identity::default();
    identity.add("query", words);
    for (name, value) in [
        ("--time", &plan.time),
        ("--since", &plan.since),
        ("--until", &plan.until),
        ("--emit", &emit),
        ("--schema", &plan.schema),
        ("--format", &options.format),
        ("--timezone", &options.timezone),
        ("--time-format", &options.time_format),
        ("--lateness", &options.lateness),
    ] {
        value.iter().for_each(|value| identity.add(name, value));
    }
    for (name, value) in &options.parameters {
        identity.add(&format!("value of ${name}"), value);
    }
    identity
}

fn open(path: &Path, identity: &Identity, interval: Option<Duration>) -> Result<State> {
    let folder = Folder::open(path)?;
    let mut last = folder.load()?;
    if let Some(term) = last.identity.difference(identity) {
        if last.has_begun() {
            return Err(Error::Usage(format!(
                "{} holds the state of a run with another {term}; \
                 name another folder, or remove that one to start afresh",
                path.display()
            )));
        }
        last = Checkpoint::default();
    }
    Ok(State {
        folder,
        identity: Identity::default(),
        last,
        keepers: Vec::new(),
        interval: interval.unwrap_or(USUAL_INTERVAL),
    })
}

impl Query {
    /// What the keeper of this name said at the checkpoint that the run will go on from.
    pub fn mark(&self, name: &str) -> Option<&[u8]> {
        Some(self.state.as_ref()?.last.marks.get(name)?)
    }

    /// Has each checkpoint hold the mark of `keeper`, and wait until that is durable. Without
    /// [`Options::state`] there are no checkpoints.
    pub fn keep(&mut self, name: &str, keeper: Arc<dyn Keeper>) {
        (self.state.iter_mut()).for_each(|state| state.keepers.push((name.into(), keeper.clone())));
    }

    /// Goes on from where a [`Keeper`] was told that the inputs stood, and not from the state's
    /// checkpoint. The query may be another, as its operators start empty.
    pub fn start_at(&mut self, positions: &[u8]) -> Result<()> {
        let refusal = || Error::Usage("only a run that keeps state has positions".into());
        self.state.as_mut().ok_or_else(refusal)?.last = Checkpoint::from_bytes(positions)?;
        Ok(())
    }

    /// Opens a file that runs with one state write exactly once between them, as through
    /// [`Sink::file`](super::Sink::file). The first replaces what it held, unless that `is_appended` to.
    pub fn keep_file(&mut self, name: &str, path: &Path, is_appended: bool) -> Result<KeptFile> {
        let file = KeptFile::open(path, self.mark(name), is_appended)?;
        self.keep(name, Arc::new(file.clone()));
        Ok(file)
    }
}
