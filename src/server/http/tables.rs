//! Describing tables, and publishing to them.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use serde_json::json;

use super::{
    Answer, MOST_ROW_BYTES, Name, Service, Shared, blocking, body_of, json_of, parameters, text_of,
};
use crate::hosted::Purpose;
use crate::server::alert;
use crate::server::fields::Extra;
use crate::server::publish::Format;
use crate::server::query::{self, Layout};
use crate::server::refusal::Refusal;
use crate::server::script::{place_of, quoted};
use crate::server::store::{Change, Write};
use crate::{OutputFormat, Type};

/// A view's rows are counted by a query. Unless that is cheap, a count is good for this many times
/// what it took.
const COUNT_LIFE: u32 = 20;
const CHEAP: Duration = Duration::from_millis(50);

/// The last count, unless that failed, and until when it is good.
#[derive(Default)]
pub struct ViewCount(Mutex<Option<(Option<usize>, Instant)>>);

pub struct Description {
    pub name: String,
    pub kind: &'static str,
    pub rows: Option<usize>,
    key: Vec<String>,
    columns: Vec<(String, Type)>,
}

impl Description {
    fn to_json(&self) -> serde_json::Value {
        let Self {
            name,
            kind,
            rows,
            key,
            columns,
        } = self;
        let columns = crate::server::json::columns(columns);
        json!({"name": name, "kind": kind, "rows": rows, "key": key, "columns": columns})
    }
}

impl Service {
    /// The script's tables, its views, and the system's table. Blocks its thread.
    pub(super) fn descriptions(&self) -> Result<Vec<Description>, Refusal> {
        let census = self.store.census().wait()?;
        let tables = self.compiler.tables.iter().zip(census.rows).enumerate();
        let mut all = Vec::from_iter(tables.map(|(index, (table, rows))| {
            Description {
                name: table.name.clone(),
                kind: match table.is_stream && table.key.is_empty() {
                    _ if index == alert::TABLE => "system",
                    true => "stream",
                    false => "table",
                },
                rows: Some(rows),
                key: table
                    .key
                    .iter()
                    .map(|&at| table.columns[at].0.clone())
                    .collect(),
                columns: table.columns.clone(),
            }
        }));
        all.extend(self.views.iter().map(|(view, count)| Description {
            name: view.name.clone(),
            kind: "view",
            rows: self.count(&view.name, count),
            key: Vec::new(),
            columns: view.columns.clone(),
        }));
        all.rotate_left(alert::TABLE + 1);
        Ok(all)
    }

    fn count(&self, view: &str, count: &ViewCount) -> Option<usize> {
        let mut last = count.0.lock().unwrap_or_else(PoisonError::into_inner);
        let began = Instant::now();
        if last.is_none_or(|(_, expiry)| expiry <= began) {
            let sql = format!("SELECT COUNT(*) FROM {}", quoted(view));
            let query = self.compiler.request(&sql, Purpose::Snapshot).ok()?;
            let raw = Layout::Encoded(OutputFormat::Raw);
            let text = query::answer(&query, &self.store, raw, self.settings.budget).ok();
            let rows = text.and_then(|text| text_of(&text).ok()?.trim().parse().ok());
            let cost = began.elapsed().saturating_sub(CHEAP);
            *last = Some((rows, began + cost * COUNT_LIFE));
        }
        last.and_then(|(rows, _)| rows)
    }
}

pub async fn list(State(service): Shared) -> Answer {
    let all = blocking(move || service.descriptions()).await?;
    Ok(json_of(&all.iter().map(Description::to_json).collect()))
}

pub async fn describe(State(service): Shared, Name(name): Name) -> Answer {
    let all = blocking(move || service.descriptions()).await?;
    let place = place_of(&name, all.iter().map(|it| &it.name)).ok_or_else(|| no_table(&name))?;
    Ok(json_of(&all[place].to_json()))
}

pub async fn publish(
    State(service): Shared,
    Name(name): Name,
    uri: Uri,
    headers: HeaderMap,
    body: Body,
) -> Answer {
    // A client that is still sending when it is refused may never see why.
    let body = body_of(body, MOST_ROW_BYTES).await?;
    let table = match place_of(&name, service.compiler.tables.iter().map(|it| &it.name)) {
        Some(alert::TABLE) => return Err(Refusal::wrong(alert::ONLY_ALERTS_WRITE)),
        Some(table) => table,
        None if place_of(&name, service.views.iter().map(|it| &it.0.name)).is_some() => {
            return Err(Refusal::wrong(format!(
                "`{name}` is a view, and takes no rows"
            )));
        }
        None => return Err(no_table(&name)),
    };
    let content_type = headers
        .get(header::CONTENT_TYPE)
        .and_then(|it| it.to_str().ok());
    let format = match content_type.unwrap_or_default().to_ascii_lowercase() {
        it if it.contains("json") => Some(Format::Json),
        it if it.contains("csv") || it.contains("tab-separated") => Some(Format::Csv),
        _ => None,
    };
    let extra = match parameters(&uri, ["extra"])?[0].as_deref() {
        None | Some("refuse") => Extra::Refuse,
        Some("ignore") => Extra::Ignore,
        Some(_) => return Err(Refusal::wrong("`extra` is refuse or ignore")),
    };
    let reply = blocking(move || {
        let batch = service.readers.read(
            &service.compiler.tables[table],
            text_of(&body)?,
            format,
            extra,
        )?;
        Ok(service
            .store
            .write(Write::of_table(table, Change::Rows(batch))))
    });
    Ok(json_of(&json!({"rows": reply.await?.get().await??})))
}

fn no_table(name: &str) -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, format!("there is no table `{name}`"))
}
