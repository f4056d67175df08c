//! Finds the code of the functions that a program names.

use std::sync::{Arc, OnceLock};

use libloading::Library;
use parking_lot::Mutex;
use weir_ir::{Body, Role, Udx};

use super::foreign::{Callback, Callbacks};
use super::{
    Accumulation, Conversation, Give, Implementation, Outcome, Registry, contain, failure,
};
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};
use crate::value::Value;

/// The functions of one run.
#[derive(Default)]
pub struct Functions {
    registry: Registry,
    /// Those that kernels call, by id.
    linked: Vec<Option<Linked>>,
    addresses: Vec<usize>,
    /// The id of the first that failed, and why. None is called after that.
    failed: OnceLock<(usize, String)>,
}

pub(crate) struct Linked {
    pub function: Arc<Udx>,
    code: Code,
}

enum Code {
    Plain { address: usize, _library: Library },
    Called(Implementation),
    Process(Mutex<Conversation>),
}

impl Functions {
    /// Loads the libraries and starts the processes of `functions`.
    pub(crate) fn link(functions: &[Arc<Udx>], registry: &Registry) -> Result<Self> {
        let count = functions.iter().map(|it| it.id + 1).max().unwrap_or(0);
        let mut this = Self {
            registry: registry.clone(),
            linked: (0..count).map(|_| None).collect(),
            addresses: vec![0; count],
            failed: OnceLock::new(),
        };
        for function in functions {
            let linked = this.find(function)?;
            if let Code::Plain { address, .. } = linked.code {
                this.addresses[function.id] = address;
            }
            this.linked[function.id] = Some(linked);
        }
        Ok(this)
    }

    pub(crate) fn find(&self, function: &Arc<Udx>) -> Result<Linked> {
        let code = match &function.body {
            Body::Library { path, symbol } => load(function, path, symbol),
            Body::Process { .. } => {
                Conversation::start(function).map(|it| Code::Process(it.into()))
            }
            Body::Host => (self.registry.get(&function.name).cloned().map(Code::Called))
                .ok_or_else(|| "the host has not registered it".into()),
        };
        Ok(Linked {
            function: function.clone(),
            code: code.map_err(|why| failure(function, &why))?,
        })
    }

    pub(crate) fn addresses(&self) -> *const usize {
        self.addresses.as_ptr()
    }

    #[inline]
    pub(crate) fn run(&self, id: usize, run: impl FnOnce(&Linked) -> Outcome) -> Result<()> {
        self.check()?;
        if let Err(why) = contain(|| run(self.get(id))) {
            _ = self.failed.set((id, why));
        }
        self.check()
    }

    /// Fails if a function has, also in a kernel that has no way to say so.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        match self.failed.get() {
            Some((id, why)) => Err(failure(&self.get(*id).function, why)),
            None => Ok(()),
        }
    }

    #[inline]
    pub(crate) fn get(&self, id: usize) -> &Linked {
        let linked = self.linked[id].as_ref();
        linked.expect("a program lists the functions that its kernels call")
    }
}

impl Linked {
    #[inline]
    pub fn call(&self, args: &[Value<'_>], give: Give<'_>) -> Outcome {
        match &self.code {
            Code::Called(Implementation::Scalar(scalar)) => scalar(args, give),
            Code::Process(process) => {
                let mut process = process.lock();
                process.ask(args);
                process.answers()?.next(give)
            }
            _ => Err("it is not a scalar function".into()),
        }
    }

    pub fn start(&self) -> Outcome<Accumulation> {
        match &self.code {
            Code::Called(Implementation::Stateful(start)) => Ok(Accumulation(Some(start()?))),
            _ => Err("it is not an aggregate or a transform".into()),
        }
    }

    pub fn load(&self, from: &mut Reader<'_>) -> Result<Accumulation> {
        let mut state = self.started()?;
        state.load(&self.function, from.bytes()?)?;
        Ok(state)
    }

    /// Fails unless its states can be saved, which is found out by saving an empty one.
    pub fn check_savable(&self) -> Result<()> {
        let mut unused = Vec::new();
        let to = &mut Writer::new(&mut unused);
        self.started()?.save(&self.function, to);
        to.finish()
    }

    pub fn started(&self) -> Result<Accumulation> {
        contain(|| self.start()).map_err(|why| failure(&self.function, &why))
    }
}

fn load(function: &Udx, path: &str, symbol: &str) -> Outcome<Code> {
    // SAFETY: the host has let the query load code, and so trusts what the query says of it.
    let library = unsafe { Library::new(path) }.map_err(|error| {
        let cause = std::error::Error::source(&error).map(ToString::to_string);
        cause.unwrap_or_else(|| format!("{path}: {error}"))
    })?;
    let find = |suffix: &str| {
        let name = format!("{symbol}{suffix}");
        // SAFETY: as above. What is found is kept no longer than the library.
        let found = unsafe { library.get::<Option<Callback>>(name.as_bytes()) };
        let found = found.ok().and_then(|callback| *callback);
        found.ok_or_else(|| format!("{path} has no symbol `{name}`"))
    };
    let callbacks = match function.role {
        Role::Scalar if function.is_plain() => {
            let address = find("")? as usize;
            return Ok(Code::Plain {
                address,
                _library: library,
            });
        }
        Role::Scalar => Callbacks {
            call: Some(find("")?),
            ..Callbacks::default()
        },
        role => {
            let needed = |suffix, is_needed: bool| match find(suffix) {
                Err(missing) if is_needed => Err(missing),
                found => Ok(found.ok()),
            };
            Callbacks {
                call: None,
                update: needed("_update", true)?,
                init: needed("_init", role == Role::Aggregate)?,
                merge: needed("_merge", role == Role::Aggregate)?,
                finish: needed("_finish", role == Role::Aggregate)?,
                free: needed("_free", false)?,
                save: needed("_save", false)?,
                load: needed("_load", false)?,
            }
        }
    };
    // SAFETY: as above.
    Ok(Code::Called(unsafe {
        callbacks.implement(std::ptr::null_mut(), library)
    }))
}
