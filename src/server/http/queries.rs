//! The requests that carry SQL.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use serde_json::json;
use tokio::sync::mpsc;

use super::{
    Answer, MOST_SQL_BYTES, Service, Shared, blocking, body_of, json_of, parameters, text_of, typed,
};
use crate::hosted::{self, ItemKind, Purpose};
use crate::run::Fact;
use crate::server::alert;
use crate::server::query::{self, Compiled, Layout, Subscription};
use crate::server::refusal::Refusal;
use crate::{Diagnostic, Error, OutputFormat, Type, Value};

const EVENT_STREAM: &str = "text/event-stream";

pub async fn run(State(service): Shared, uri: Uri, body: Body) -> Answer {
    let sql = body_of(body, MOST_SQL_BYTES).await?;
    let (layout, content_type) = match parameters(&uri, ["format"])? {
        [Some(name)] if name == "events" => (Layout::Events, EVENT_STREAM),
        [name] => {
            let format = name
                .as_deref()
                .unwrap_or("json")
                .parse()
                .map_err(Refusal::wrong)?;
            let content_type = match format {
                OutputFormat::Json => "application/x-ndjson",
                OutputFormat::Csv | OutputFormat::Excel => "text/csv; charset=utf-8",
                _ => "text/plain; charset=utf-8",
            };
            (Layout::Encoded(format), content_type)
        }
    };
    let bytes = in_turn(service, move |service| {
        service.execute(text_of(&sql)?, layout)
    });
    Ok(typed(content_type, bytes.await?))
}

pub async fn check(State(service): Shared, body: Body) -> Answer {
    let sql = body_of(body, MOST_SQL_BYTES).await?;
    let columns = in_turn(service, move |service| {
        let sql = text_of(&sql)?;
        Ok(match kind_of(sql)? {
            ItemKind::Query => service.compile(sql, Purpose::Snapshot)?.columns(),
            ItemKind::Insert | ItemKind::Delete => service
                .compile(sql, Purpose::Snapshot)
                .map(|_| Vec::new())?,
            _ => service.execute(sql, Layout::Events).map(|_| Vec::new())?,
        })
    });
    Ok(json_of(
        &json!({"columns": crate::server::json::columns(&columns.await?)}),
    ))
}

pub async fn subscribe(State(service): Shared, uri: Uri) -> Answer {
    let [sql, snapshot] = parameters(&uri, ["sql", "snapshot"])?;
    let sql = sql.ok_or_else(|| Refusal::wrong("the query is missing; add ?sql=..."))?;
    let sends_snapshot = snapshot.map_or(Ok(true), |it| it.parse());
    let sends_snapshot =
        sends_snapshot.map_err(|_| Refusal::wrong("`snapshot` is true or false"))?;
    let seat = service
        .subscribers
        .clone()
        .try_acquire_owned()
        .map_err(|_| {
            Refusal::new(
                StatusCode::TOO_MANY_REQUESTS,
                "the server has reached --max-subscribers",
            )
            .passing()
        })?;
    let closing = service.closing.subscribe();
    let subscription = in_turn(service, move |service| {
        let ItemKind::Query = kind_of(&sql)? else {
            return Err(Refusal::wrong("only a SELECT can be subscribed to"));
        };
        let (query, budget) = (
            service.compile(&sql, Purpose::Live)?,
            service.settings.budget,
        );
        Subscription::open(
            &query,
            sends_snapshot,
            &service.store,
            budget,
            service.metrics.clone(),
        )
    });
    let (subscription, (client, rounds)) = (subscription.await?, mpsc::channel(1));
    tokio::spawn(async move {
        let last = subscription.run(&client, closing).await;
        drop(seat);
        if let Some(last) = last {
            let _ = client.send(last).await;
        }
    });
    let mut response = typed(EVENT_STREAM, Body::from_stream(Rounds(rounds)));
    // nginx would otherwise hold events back until it had a buffer's worth.
    response.headers_mut().insert(
        "x-accel-buffering",
        axum::http::HeaderValue::from_static("no"),
    );
    Ok(response)
}

struct Rounds(mpsc::Receiver<String>);

impl futures_core::Stream for Rounds {
    type Item = Result<String, Infallible>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_recv(context).map(|round| round.map(Ok))
    }
}

/// Runs a query once there is room for it. It checks its own time between steps. If one step runs
/// away, the client is still answered, though the room stays taken until the step is over.
async fn in_turn<T: Send + 'static>(
    service: Arc<Service>,
    work: impl FnOnce(&Service) -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    service.metrics.queries.add(1);
    let budget = service.settings.budget;
    let room = tokio::time::timeout(budget.time, service.queries.clone().acquire_owned()).await;
    let busy = |_| {
        Refusal::new(
            StatusCode::TOO_MANY_REQUESTS,
            "the server is busy with other queries",
        )
        .passing()
    };
    let room = room.map_err(busy)?;
    let work = blocking(move || {
        let _room = room;
        work(&service)
    });
    // The margin lets a write that was begun in time be acknowledged.
    let patience = budget
        .time
        .saturating_add(std::time::Duration::from_secs(5));
    tokio::time::timeout(patience, work)
        .await
        .map_err(|_| budget.out_of_time())?
}

/// What a client's SQL is, if it is one statement that a client may send.
fn kind_of(sql: &str) -> Result<ItemKind, Refusal> {
    let refusal = |fault| Refusal::of_query(Error::Query(fault), sql, 0);
    let mut items = hosted::outline(sql).map_err(refusal)?.into_iter();
    let item = items
        .next()
        .ok_or_else(|| Refusal::wrong("there is no SQL to run"))?;
    use ItemKind::{Delete, Inquiry, Insert, Query, ShowTables};
    match (item.kind, items.next()) {
        (Query | Insert | Delete | Inquiry | ShowTables, Some(second)) => Err(refusal(
            Diagnostic::new("a request holds one statement", second.span),
        )),
        (kind @ (Query | Insert | Delete | Inquiry | ShowTables), None) => Ok(kind),
        _ => Err(refusal(
            Diagnostic::new("a client cannot declare anything", item.span)
                .with_help("put this in the server's script"),
        )),
    }
}

impl Service {
    fn compile(&self, sql: &str, purpose: Purpose) -> Result<Compiled, Refusal> {
        self.compiler
            .request(sql, purpose)
            .map_err(self.compiler.refusal(sql))
    }

    fn execute(&self, sql: &str, layout: Layout) -> Result<Vec<u8>, Refusal> {
        let number = |count: Option<usize>| {
            Fact::Plain(count.map_or(Value::Null, |it| Value::Integer(it as i64)))
        };
        let kind = kind_of(sql)?;
        let query = match kind {
            ItemKind::Inquiry => return query::inquire(&self.compiler, sql, layout),
            ItemKind::ShowTables => {
                let rows = self.descriptions()?.into_iter();
                let rows = rows.map(|it| {
                    vec![
                        Fact::Text(it.name),
                        Fact::Text(it.kind.into()),
                        number(it.rows),
                    ]
                });
                let columns = [
                    ("name", Type::Varchar),
                    ("kind", Type::Varchar),
                    ("rows", Type::BigInt),
                ];
                return query::show(&columns, rows.collect(), layout);
            }
            _ => self.compile(sql, Purpose::Snapshot)?,
        };
        match (query.shape.target, kind) {
            (None, _) => query::answer(&query, &self.store, layout, self.settings.budget),
            (Some(alert::TABLE), ItemKind::Insert) => Err(Refusal::wrong(alert::ONLY_ALERTS_WRITE)),
            (Some(table), _) => {
                let rows = query::modify(&query, table, &self.store, self.settings.budget)?;
                query::show(
                    &[("rows", Type::BigInt)],
                    vec![vec![number(Some(rows))]],
                    layout,
                )
            }
        }
    }
}
