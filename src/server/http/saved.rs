//! Named queries, which are kept as marks.

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Answer, MOST_SQL_BYTES, Name, Service, Shared, body_of, json_of};
use crate::server::refusal::Refusal;
use crate::server::store::{Marks, Write};

const MARK: &str = "saved/";
const MOST_NAME_BYTES: usize = 200;
const MOST_BYTES: usize = 16 << 20;

#[derive(Serialize, Deserialize)]
struct Saved {
    #[serde(skip_deserializing)]
    name: String,
    sql: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    table: String,
}

fn all(marks: &Marks) -> impl Iterator<Item = &[u8]> {
    marks
        .iter()
        .filter(|(name, _)| name.starts_with(MARK))
        .map(|(_, value)| &**value)
}

pub async fn list(State(service): Shared) -> Answer {
    let marks = service.store.census().get().await?.marks;
    let saved = all(&marks).filter_map(|it| serde_json::from_slice::<serde_json::Value>(it).ok());
    Ok(json_of(&saved.collect()))
}

pub async fn save(State(service): Shared, Name(name): Name, body: Body) -> Answer {
    let body = body_of(body, MOST_SQL_BYTES).await?;
    let saved = serde_json::from_slice::<Saved>(&body);
    let saved =
        saved.map_err(|error| Refusal::wrong(format!("this is not a saved query: {error}")))?;
    if name.len() > MOST_NAME_BYTES {
        return Err(Refusal::wrong(format!(
            "a name may have at most {MOST_NAME_BYTES} bytes"
        )));
    }
    let marks = service.store.census().get().await?.marks;
    if all(&marks).map(<[u8]>::len).sum::<usize>() > MOST_BYTES {
        return Err(Refusal::limit(
            "there are too many saved queries; delete some",
        ));
    }
    let value = json!(Saved {
        name: name.clone(),
        ..saved
    })
    .to_string();
    write(&service, &name, value.into()).await
}

pub async fn delete(State(service): Shared, Name(name): Name) -> Answer {
    let marks = service.store.census().get().await?.marks;
    match marks.contains_key(&format!("{MARK}{name}")) {
        true => write(&service, &name, Vec::new()).await,
        false => Err(Refusal::new(
            StatusCode::NOT_FOUND,
            format!("no query is saved as `{name}`"),
        )),
    }
}

async fn write(service: &Service, name: &str, value: Vec<u8>) -> Answer {
    service
        .store
        .write(Write::of_mark(format!("{MARK}{name}"), value))
        .get()
        .await??;
    Ok(json_of(&json!({})))
}
