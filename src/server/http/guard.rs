//! Who may ask: the checks on a request's host, origin and token, and the headers of every answer.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use super::Service;
use crate::server::Settings;
use crate::server::refusal::Refusal;

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
         font-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; \
         frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn guard(State(service): State<Arc<Service>>, request: Request, next: Next) -> Response {
    let path = request.uri().path();
    let is_private = path == "/metrics" || path.starts_with("/api");
    let mut response = match check(&service.settings, request.headers(), is_private) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    let status = response.status();
    service
        .metrics
        .refusals
        .add(status.is_client_error().into());
    let headers = response.headers_mut();
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    if status == StatusCode::UNAUTHORIZED {
        headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

fn check(settings: &Settings, headers: &HeaderMap, is_private: bool) -> Result<(), Refusal> {
    let text = |name| {
        headers
            .get(name)
            .map(|value| value.to_str().unwrap_or_default())
    };
    let forbidden = |why: &str| Err(Refusal::new(StatusCode::FORBIDDEN, why));
    let host = text("host");
    if host.is_some_and(|host| !is_own_host(settings, host)) {
        return forbidden("this server does not go by that host name; --allow-host adds one");
    }
    let is_own_origin = |origin: &str| {
        let authority = origin
            .strip_prefix("http://")
            .or(origin.strip_prefix("https://"));
        authority
            .zip(host)
            .is_some_and(|(authority, host)| authority.eq_ignore_ascii_case(host))
    };
    // A browser sends no origin when a page merely loads a URL, but does say where the page is.
    let is_foreign =
        is_private && matches!(text("sec-fetch-site"), Some("cross-site" | "same-site"));
    if is_foreign || text("origin").is_some_and(|origin| !is_own_origin(origin)) {
        return forbidden("a page from another origin may not use this server");
    }
    let Some(token) = settings.token.as_ref().filter(|_| is_private) else {
        return Ok(());
    };
    let given = text("authorization").and_then(|it| it.split_once(' '));
    match given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
        Some((_, given)) if given.trim().as_bytes().ct_eq(token.as_bytes()).into() => Ok(()),
        Some(_) => Err(Refusal::new(StatusCode::UNAUTHORIZED, "the token is wrong")),
        None => Err(Refusal::new(
            StatusCode::UNAUTHORIZED,
            "a token is needed, as Authorization: Bearer TOKEN",
        )),
    }
}

/// Anyone can point a name of theirs at loopback. Other addresses have names that only their
/// owner knows, and a token besides.
fn is_own_host(settings: &Settings, host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else {
        return false;
    };
    let name = authority.host();
    let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
    let is_open = !settings.listen.ip().is_loopback();
    name.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|address| is_open || address.is_loopback())
        || settings
            .hosts
            .iter()
            .any(|known| known.eq_ignore_ascii_case(name))
        || is_open && settings.hosts.is_empty()
}
