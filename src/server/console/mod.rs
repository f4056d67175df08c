//! The web console: plain ES modules, HTML and CSS, compiled into the program as they are.

/// Pairs the name of each file with its bytes.
macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_bytes!($name))),*]
    };
}

const FILES: &[(&str, &[u8])] = files!["index.html"];

/// The content type and the bytes of the file at the path of a URL, such as `/` or `/main.js`.
pub fn asset(path: &str) -> Option<(&'static str, &'static [u8])> {
    let wanted = match path.strip_prefix('/').unwrap_or(path) {
        "" => "index.html",
        name => name,
    };
    let (name, bytes) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let content_type = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => return None,
    };
    Some((content_type, bytes))
}
