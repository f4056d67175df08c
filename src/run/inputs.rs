//! Decides which inputs each source reads.

use std::sync::Arc;

use weir_ir::Source;
use weir_runtime::source::Input;
use weir_runtime::{Error, Result};

type Fallback = Box<dyn FnOnce(&str) -> Result<Input> + Send>;

/// The host's inputs, which sources claim one at a time.
#[derive(Default)]
pub(crate) struct Inputs {
    pub unnamed: Vec<Input>,
    pub fallback: Option<Fallback>,
    /// Whether a source may read the path that the query gives it.
    pub allow_files: bool,
    /// Whether a source may be left with none, for the host to push to.
    pub allow_pushes: bool,
    /// Whether an input may be left unread.
    pub allow_unread: bool,
    /// By the name of the source, in lower case. Each is bound as an input too.
    pub samples: Vec<(String, Arc<[u8]>)>,
    named: Vec<Binding>,
}

struct Binding {
    name: String,
    /// Once claimed, a second reading of those that have one.
    inputs: Vec<Input>,
    claim: Option<Claim>,
}

#[derive(Clone, Copy)]
struct Claim {
    /// The source had no input of its own, and got the unnamed ones or the fallback.
    by_default: bool,
    can_repeat: bool,
}

impl Inputs {
    pub fn add_named(&mut self, name: &str, inputs: impl IntoIterator<Item = Input>) {
        let index = self.position(name).unwrap_or_else(|| self.add_name(name));
        self.named[index].inputs.extend(inputs);
    }

    pub fn is_bound(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    #[cfg(feature = "shell")]
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.named.iter().map(|binding| binding.name.as_str())
    }

    fn position(&self, name: &str) -> Option<usize> {
        let name = name.to_lowercase();
        let mut bindings = self.named.iter();
        bindings.position(|binding| binding.name.to_lowercase() == name)
    }

    fn add_name(&mut self, name: &str) -> usize {
        self.named.push(Binding {
            name: name.to_owned(),
            inputs: Vec::new(),
            claim: None,
        });
        self.named.len() - 1
    }

    /// Those bound to the source's name; else its own path; else the unnamed ones or the fallback.
    pub fn claim(&mut self, source: &Source) -> Result<Vec<Input>> {
        let name = &source.name;
        if let Some(index) = self.position(name) {
            return self.named[index].claim(false);
        }
        match &source.path {
            Some(path) if self.allow_files => Input::matching(path),
            Some(path) => Err(Error::Usage(format!(
                "this query may not name files, so it cannot read '{path}'"
            ))),
            None if self.allow_pushes => Ok(Vec::new()),
            None => {
                let inputs = self.take_default(name)?;
                let index = self.add_name(name);
                self.named[index].inputs = inputs;
                self.named[index].claim(true)
            }
        }
    }

    fn take_default(&mut self, name: &str) -> Result<Vec<Input>> {
        let has_default = |binding: &&Binding| binding.claim.is_some_and(|claim| claim.by_default);
        if let Some(Binding { name: other, .. }) = self.named.iter().find(has_default) {
            return Err(Error::Usage(format!(
                "neither `{other}` nor `{name}` has an input of its own; \
                 bind them by name, as in {other}=PATH {name}=PATH"
            )));
        }
        if !self.unnamed.is_empty() {
            return Ok(std::mem::take(&mut self.unnamed));
        }
        // A misspelt name is the likelier cause, and the fallback might wait for ever.
        let spare = self.named.iter().find(|binding| {
            let distance = strsim::osa_distance(&binding.name.to_lowercase(), &name.to_lowercase());
            binding.claim.is_none() && distance <= name.len() / 3
        });
        match (spare, self.fallback.take()) {
            (None, Some(fallback)) => Ok(vec![fallback(name)?]),
            (None, None) => Err(Error::Usage(format!("`{name}` has no input"))),
            (Some(Binding { name: spare, .. }), _) => Err(Error::Usage(format!(
                "`{name}` has no input; did you mean `{spare}`?"
            ))),
        }
    }

    /// An input that nothing reads would be left out of the answer in silence.
    pub fn check_all_claimed(&self) -> Result<()> {
        if self.allow_unread {
            return Ok(());
        }
        if let Some(Binding { name, .. }) = self.named.iter().find(|it| it.claim.is_none()) {
            return Err(Error::Usage(format!(
                "an input is bound to `{name}`, but the query reads no source of that name"
            )));
        }
        match self.unnamed.first().map(Input::name) {
            Some(name) => Err(Error::Usage(format!(
                "the query does not read {name}; write a plain name after FROM, \
                 as in FROM logs, or bind it as NAME={name}"
            ))),
            None => Ok(()),
        }
    }
}

impl Binding {
    fn claim(&mut self, by_default: bool) -> Result<Vec<Input>> {
        if self.claim.is_some_and(|claim| !claim.can_repeat) {
            return Err(Error::Usage(format!(
                "`{}` can be read only once; spell it the same way each time",
                self.name
            )));
        }
        let again: Vec<_> = self.inputs.iter().filter_map(Input::again).collect();
        self.claim.get_or_insert(Claim {
            by_default,
            can_repeat: again.len() == self.inputs.len(),
        });
        Ok(std::mem::replace(&mut self.inputs, again))
    }
}
