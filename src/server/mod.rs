//! `weir serve`: live tables, subscriptions and alerts, as a client of the library.
//!
//! A published body is read into rows ([`publish`]), and sent to the one thread that owns the
//! tables ([`store`]). That applies the rows, lets the [`script`]'s alerts and standing inserts
//! react, and writes it all to the [`journal`]. It puts the commit in the inbox of each
//! subscription, whose task pushes it through a [`query`] of its own. The rows are acknowledged
//! once the journal is on disk.

mod alert;
mod cells;
mod console;
mod events;
mod fields;
mod follow;
mod http;
mod journal;
mod json;
mod metrics;
mod publish;
mod query;
mod refusal;
mod script;
mod store;

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use axum::serve::ListenerExt;
use tokio::signal::unix::{SignalKind, signal};

pub use query::Budget;
pub use script::duration;

use crate::cli::message;
use crate::{Error, Options, RunError};
use follow::Follower;
use http::Service;
use journal::Folder;
use metrics::Metrics;
use refusal::Refusal;
use script::{Script, place_of};
use store::Keeper;

/// How long a shutdown waits for clients to take their last bytes.
const FAREWELL: Duration = Duration::from_secs(2);

pub struct Settings {
    pub listen: SocketAddr,
    pub state: PathBuf,
    pub token: Option<String>,
    /// The names that the server goes by, besides its addresses and `localhost`.
    pub hosts: Vec<String>,
    /// The tables whose stored rows are to go, if the script has no place for them.
    pub discard: Vec<String>,
    /// For all the tables together.
    pub memory_limit: usize,
    pub budget: Budget,
    pub max_subscribers: usize,
}

/// Serves the script's tables until a signal or a client says to stop.
pub fn serve(sql: &str, options: Options, settings: Settings) -> Result<(), Error> {
    if settings.token.is_none() && !settings.listen.ip().is_loopback() {
        return Err(RunError::Usage(format!(
            "other machines can reach {}, so it needs a token: give --token-file, or set WEIR_TOKEN",
            settings.listen
        ))
        .into());
    }
    crate::hosted::outline(sql).map_err(Error::Query)?;
    let folder = Folder::open(&settings.state)?;
    let known = folder.last_schemas().unwrap_or_default();
    let infer = |name: &str, declared: &_| {
        let is_kept = place_of(name, settings.discard.iter()).is_none();
        let known = known.iter().find(|it| it.name == name && is_kept);
        follow::columns(name, declared, known, &options)
    };
    let script = Script::read(sql, options.clone(), &infer)?;
    let followers = Follower::all_of(&script, &settings.state)?;
    let listener = TcpListener::bind(settings.listen).map_err(RunError::io(settings.listen))?;
    let metrics = Arc::new(Metrics::new(script.tables().len()));
    let (keeper, store) = Keeper::open(folder, &script, &settings, metrics.clone())?;
    let service = Arc::new(Service::new(
        script,
        settings,
        store.clone(),
        metrics.clone(),
    ));
    // However the keeper ends, the server does.
    let closer = Closer(service.clone());
    let keeper = thread::Builder::new().name("keeper".into()).spawn(move || {
        let _closer = closer;
        keeper.run()
    });
    let keeper = keeper.map_err(RunError::io("starting a thread"))?;
    let served = Follower::start_all(followers, &store, &metrics)
        .and_then(|()| run_connections(listener, service).map_err(RunError::io("serving")));
    store.stop();
    let kept = keeper
        .join()
        .unwrap_or_else(|panic| Err(RunError::of_panic(&*panic)));
    Ok(kept.and(served)?)
}

struct Closer(Arc<Service>);

impl Drop for Closer {
    fn drop(&mut self) {
        self.0.closing.send_replace(true);
    }
}

fn run_connections(listener: TcpListener, service: Arc<Service>) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(async {
        let (mut interrupt, mut terminate) = (
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        );
        listener.set_nonblocking(true)?;
        message::write(&format!("listening on http://{}\n", listener.local_addr()?));
        let listener =
            tokio::net::TcpListener::from_std(listener)?.tap_io(|it| _ = it.set_nodelay(true));
        let closed = || {
            let mut closing = service.closing.subscribe();
            async move { _ = closing.wait_for(|is_closing| *is_closing).await }
        };
        let server =
            axum::serve(listener, service.clone().router()).with_graceful_shutdown(closed());
        let server = tokio::spawn(server.into_future());
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            () = closed() => {}
        }
        service.closing.send_replace(true);
        let _ = tokio::time::timeout(FAREWELL, server).await;
        Ok(())
    });
    runtime.shutdown_background();
    outcome
}
