//! The HTTP API, and the console's files.

mod body;
mod guard;
mod queries;
mod saved;
mod tables;

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post, put};
use serde_json::json;
use tokio::sync::{Semaphore, watch};

use super::metrics::Metrics;
use super::publish::Readers;
use super::query::Compiler;
use super::refusal::Refusal;
use super::script::{Script, View};
use super::store::Store;
use super::{Settings, console};
use body::{MOST_ROW_BYTES, MOST_SQL_BYTES, body_of, text_of};

/// More queries than this wait their turn, so that together they take a bounded memory.
const MOST_QUERIES: usize = 8;

/// What the requests share.
pub struct Service {
    settings: Settings,
    /// It holds each query to the memory that a client's may take.
    compiler: Compiler,
    views: Vec<(View, tables::ViewCount)>,
    readers: Readers,
    store: Store,
    metrics: Arc<Metrics>,
    queries: Arc<Semaphore>,
    subscribers: Arc<Semaphore>,
    pub closing: watch::Sender<bool>,
}

impl Service {
    pub fn new(script: Script, settings: Settings, store: Store, metrics: Arc<Metrics>) -> Self {
        let mut compiler = script.compiler;
        compiler.options.memory_limit = Some(settings.budget.memory);
        Self {
            readers: Readers::new(&compiler.options),
            views: script
                .views
                .into_iter()
                .map(|view| (view, Default::default()))
                .collect(),
            queries: Arc::new(Semaphore::new(MOST_QUERIES)),
            subscribers: Arc::new(Semaphore::new(settings.max_subscribers)),
            closing: watch::Sender::new(false),
            compiler,
            settings,
            store,
            metrics,
        }
    }

    pub fn router(self: Arc<Self>) -> Router {
        let no_method = async || {
            Refusal::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "this path does not take that method",
            )
        };
        Router::new()
            .route("/api/tables", get(tables::list))
            .route("/api/tables/{name}", get(tables::describe))
            .route("/api/tables/{name}/rows", post(tables::publish))
            .route("/api/query", post(queries::run))
            .route("/api/check", post(queries::check))
            .route("/api/live", get(queries::subscribe))
            .route("/api/saved", get(saved::list))
            .route("/api/saved/{name}", put(saved::save).delete(saved::delete))
            .route("/api/shutdown", post(shut_down))
            .route("/metrics", get(metrics))
            .method_not_allowed_fallback(no_method)
            .fallback(asset)
            .layer(axum::middleware::from_fn_with_state(
                self.clone(),
                guard::guard,
            ))
            .with_state(self)
    }
}

type Shared = State<Arc<Service>>;
type Answer = Result<Response, Refusal>;

async fn asset(method: Method, uri: Uri) -> Answer {
    match console::asset(uri.path()).filter(|_| method == Method::GET || method == Method::HEAD) {
        Some((content_type, bytes)) => Ok(typed(content_type, bytes)),
        None => Err(Refusal::new(
            StatusCode::NOT_FOUND,
            "there is nothing at this path",
        )),
    }
}

async fn shut_down(State(service): Shared) -> Response {
    service.closing.send_replace(true);
    json_of(&json!({}))
}

async fn metrics(State(service): Shared) -> Answer {
    let census = service.store.census().get().await?;
    let subscribers = service.settings.max_subscribers - service.subscribers.available_permits();
    let text = service
        .metrics
        .render(&service.compiler.tables, &census, subscribers);
    Ok(typed("text/plain; version=0.0.4; charset=utf-8", text))
}

fn typed(content_type: &'static str, body: impl Into<Body>) -> Response {
    ([(header::CONTENT_TYPE, content_type)], body.into()).into_response()
}

fn json_of(value: &serde_json::Value) -> Response {
    typed("application/json", format!("{value}\n"))
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, json_of(&json!({"error": self.to_json()}))).into_response()
    }
}

/// Runs `work` on a thread that may block.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let failure = |_| {
        Refusal::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "internal error (a bug in weir)",
        )
    };
    tokio::task::spawn_blocking(work).await.map_err(failure)?
}

/// The name in a request's path.
struct Name(String);

impl<S: Send + Sync> FromRequestParts<S> for Name {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(name)| Self(name))
            .map_err(|it| Refusal::wrong(it.body_text()))
    }
}

/// The parameters of a URL, which may be only these.
fn parameters<const N: usize>(uri: &Uri, names: [&str; N]) -> Result<[Option<String>; N], Refusal> {
    let parsed = axum::extract::Query::<HashMap<String, String>>::try_from_uri(uri);
    let mut given = parsed.map_err(|it| Refusal::wrong(it.body_text()))?.0;
    let values = names.map(|name| given.remove(name));
    match given.keys().next() {
        Some(name) => Err(Refusal::wrong(format!(
            "there is no parameter `{name}`, only {}",
            names.join(" and ")
        ))),
        None => Ok(values),
    }
}
