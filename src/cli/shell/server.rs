//! Requests to a server. Nothing that it answers is trusted to be well formed.

use std::io::{self, Read};
use std::time::Duration;

use ureq::http::{Response, StatusCode, Uri};
use ureq::{Agent, Body, RequestBuilder};
use weir_runtime::value::json::{self, Node};

use crate::{Diagnostic, Error, RunError, Span, Value};

const DEFAULT_HOST: &str = "127.0.0.1";
const DEFAULT_PORT: u16 = 10080;
/// How long a connection, or any answer but a query's, may take.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Server {
    /// With no `/` at its end.
    pub url: String,
    token: Option<String>,
    agent: Agent,
}

/// One of a server's tables.
pub struct Listing {
    pub name: String,
    pub kind: String,
    pub rows: Option<i64>,
    pub key: Vec<String>,
    pub columns: Vec<Field>,
}

pub struct Field {
    pub name: String,
    pub ty: String,
}

impl Server {
    pub fn new(address: &str, token: Option<String>) -> Result<Self, RunError> {
        let url = url_of(address).ok_or_else(|| {
            RunError::Usage(format!(
                "`{address}` is not an address; write HOST, HOST:PORT or http://HOST:PORT"
            ))
        })?;
        // The token is for this server alone, so it follows no redirect and meets no proxy.
        let config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(PATIENCE));
        let agent = config.build().into();
        Ok(Self { url, token, agent })
    }

    pub fn tables(&self) -> Result<Vec<Listing>, RunError> {
        let request = self.briefly(self.agent.get(self.path("tables")));
        let mut body = self.body(request.call())?;
        let text = body.read_to_string().map_err(|it| self.failure(it))?;
        let json = json::validate(&text).filter(|it| Node(it).is_array());
        let json = json.ok_or_else(|| RunError::Input(format!("{} is not weir", self.url)))?;
        Ok(elements(Some(Node(&json)), |table| {
            Some(Listing {
                name: text_of(table.member("name")?)?,
                kind: table.member("kind").and_then(text_of).unwrap_or_default(),
                rows: table.member("rows").and_then(|it| it.0.parse().ok()),
                key: elements(table.member("key"), text_of),
                columns: fields(table),
            })
        }))
    }

    pub fn table(&self, name: &str) -> Result<Option<Listing>, RunError> {
        let name = name.trim_matches(['"', '`']);
        let tables = self.tables()?.into_iter();
        let named = tables.filter(|it| it.name.eq_ignore_ascii_case(name));
        Ok(named.min_by_key(|it| it.name != name))
    }

    pub fn shut_down(&self) -> Result<(), RunError> {
        let request = self.briefly(self.agent.post(self.path("shutdown")));
        self.body(request.send_empty()).map(drop)
    }

    /// The events of a query's snapshot, and then those of its changes if it `is_live`.
    pub fn ask(&self, sql: &str, is_live: bool) -> Result<impl Read + Send + use<>, Error> {
        let response = match is_live {
            true => (self.signed(self.agent.get(self.path("live"))))
                .query("sql", sql)
                .call(),
            false => (self.signed(self.agent.post(self.path("query?format=events")))).send(sql),
        };
        let response = response.map_err(|it| self.failure(it))?;
        match response.status() {
            StatusCode::OK => Ok(response.into_body().into_reader()),
            StatusCode::BAD_REQUEST => Err(Error::Query(self.refusal(response, sql))),
            _ => Err(self.error(response).into()),
        }
    }

    fn path(&self, rest: &str) -> String {
        format!("{}/api/{rest}", self.url)
    }

    fn signed<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        match &self.token {
            Some(token) => request.header("Authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    fn briefly<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        let config = self.signed(request).config();
        config.timeout_global(Some(PATIENCE)).build()
    }

    fn body(&self, response: Result<Response<Body>, ureq::Error>) -> Result<Body, RunError> {
        match response.map_err(|it| self.failure(it))? {
            response if response.status() == StatusCode::OK => Ok(response.into_body()),
            response => Err(self.error(response)),
        }
    }

    fn failure(&self, error: ureq::Error) -> RunError {
        match error.into_io() {
            cause if cause.kind() == io::ErrorKind::ConnectionRefused => RunError::Input(format!(
                "no server answers at {}; `weir serve` starts one",
                self.url
            )),
            cause => RunError::io(&self.url)(cause),
        }
    }

    fn error(&self, response: Response<Body>) -> RunError {
        let needs_token = response.status() == StatusCode::UNAUTHORIZED;
        let mut fault = self.refusal(response, "");
        if needs_token {
            fault =
                fault.with_help("start the shell with --token-file PATH, or with WEIR_TOKEN set");
        }
        RunError::Input(Error::Query(fault).to_string())
    }

    /// Why the server refused, at a place in `sql` if it gave one.
    fn refusal(&self, mut response: Response<Body>, sql: &str) -> Diagnostic {
        let text = response.body_mut().read_to_string().unwrap_or_default();
        let json = json::validate(&text).unwrap_or_default();
        let member = |name| Node(&json).member("error")?.member(name);
        let place =
            |end| Some(sql.floor_char_boundary(member("span")?.member(end)?.0.parse().ok()?));
        let span = place("start").zip(place("end"));
        let unexplained = || format!("{} answered {}", self.url, response.status());
        Diagnostic {
            message: member("message")
                .and_then(text_of)
                .unwrap_or_else(unexplained),
            span: span.map_or(Span::default(), |(start, end)| Span::new(start, end)),
            help: member("help").and_then(text_of),
        }
    }
}

/// An address with no scheme, or with LiveView's, has the default port.
fn url_of(address: &str) -> Option<String> {
    let address = address.trim_matches(['\'', '"']);
    let (scheme, place) = address.split_once("://").unwrap_or(("lv", address));
    let host = if place.is_empty() || place.starts_with(':') {
        DEFAULT_HOST
    } else {
        ""
    };
    let uri: Uri = format!("http://{host}{place}").parse().ok()?;
    let (authority, path) = (uri.authority()?, uri.path().trim_end_matches('/'));
    let has_port = authority.port().is_some();
    // This leaves out a user, a password, and a port that is no number.
    if uri.query().is_some()
        || authority.as_str().contains('@')
        || !has_port && authority != authority.host()
    {
        return None;
    }
    match scheme.to_lowercase().as_str() {
        "lv" if has_port => Some(format!("http://{authority}{path}")),
        "lv" => Some(format!("http://{authority}:{DEFAULT_PORT}{path}")),
        scheme @ ("http" | "https") => Some(format!("{scheme}://{authority}{path}")),
        _ => None,
    }
}

pub fn text_of(node: Node<'_>) -> Option<String> {
    match node.value(&mut String::new()) {
        Value::Text(text) => Some(text.into()),
        _ => None,
    }
}

/// Those of an array's elements that `read` can make sense of.
pub fn elements<T>(array: Option<Node<'_>>, read: impl Fn(Node<'_>) -> Option<T>) -> Vec<T> {
    let mut all = Vec::new();
    array.inspect(|it| it.each_element(|element| all.extend(read(element))));
    all
}

/// The `columns` of a table or of a result.
pub fn fields(owner: Node<'_>) -> Vec<Field> {
    elements(owner.member("columns"), |column| {
        Some(Field {
            name: text_of(column.member("name")?)?,
            ty: column.member("type").and_then(text_of).unwrap_or_default(),
        })
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_addresses() {
        for (address, expected) in [
            ("", Some("http://127.0.0.1:10080")),
            (":81", Some("http://127.0.0.1:81")),
            ("lv://box", Some("http://box:10080")),
            ("'box:81'", Some("http://box:81")),
            ("[::1]", Some("http://[::1]:10080")),
            ("HTTP://box/weir/", Some("http://box/weir")),
            ("box:port", None),
            ("me:secret@box:81", None),
            ("ftp://box", None),
            ("two words", None),
        ] {
            assert_eq!(super::url_of(address).as_deref(), expected, "{address}");
        }
    }
}
