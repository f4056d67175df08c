//! Reading a request's body, within its limits.

use std::future::poll_fn;
use std::pin::Pin;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use tokio::time::timeout;

use crate::server::refusal::Refusal;

pub const MOST_ROW_BYTES: usize = 64 << 20;
pub const MOST_SQL_BYTES: usize = 1 << 20;
const BODY_TIME: Duration = Duration::from_secs(120);
/// Many clients hear no answer until they have sent it all, so a body that is too large is read on.
const DRAIN_TIME: Duration = Duration::from_secs(1);

pub async fn body_of(mut body: Body, most: usize) -> Result<Vec<u8>, Refusal> {
    let mut bytes = Vec::new();
    let read = async {
        while body.size_hint().lower().saturating_add(bytes.len() as u64) <= most as u64 {
            match next_piece(&mut body).await? {
                Some(piece) => bytes.extend_from_slice(&piece),
                None => return Ok(true),
            }
        }
        Ok::<_, Refusal>(false)
    };
    let too_slow = |_| {
        Refusal::new(
            StatusCode::REQUEST_TIMEOUT,
            "the body took too long to come",
        )
    };
    if timeout(BODY_TIME, read).await.map_err(too_slow)?? {
        return Ok(bytes);
    }
    let drain = async { while let Ok(Some(_)) = next_piece(&mut body).await {} };
    let _ = timeout(DRAIN_TIME, drain).await;
    let message = format!("this body may have at most {} MiB", most >> 20);
    Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message))
}

async fn next_piece(body: &mut Body) -> Result<Option<Bytes>, Refusal> {
    let frame = poll_fn(|context| Pin::new(&mut *body).poll_frame(context))
        .await
        .transpose();
    let frame = frame.map_err(|error| Refusal::wrong(format!("the body is broken: {error}")))?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

pub fn text_of(bytes: &[u8]) -> Result<&str, Refusal> {
    str::from_utf8(bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()]
            .split(|&byte| byte == b'\n')
            .count();
        Refusal::wrong(match bytes {
            [0x1f, 0x8b, ..] => "the body is compressed; send it as it is".into(),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "the body is UTF-16; send UTF-8".into(),
            _ => format!("line {line}: the body is not UTF-8"),
        })
    })
}
