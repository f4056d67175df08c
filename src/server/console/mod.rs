//! The web console: plain ES modules, HTML and CSS, compiled into the program as they are.

/// Pairs the name of each file with its bytes.
macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_bytes!($name))),*]
    };
}

const FILES: &[(&str, &[u8])] = files![
    "chart/bars.js",
    "chart/chart.js",
    "chart/lines.js",
    "chart/scale.js",
    "chart/summary.js",
    "client/events.js",
    "client/request.js",
    "client/token.js",
    "editor/completion.js",
    "editor/editor.js",
    "editor/sql.js",
    "icon.svg",
    "index.html",
    "main.js",
    "page/alerts.js",
    "page/dialog.js",
    "page/dom.js",
    "page/icons.js",
    "page/query.js",
    "page/shortcuts.js",
    "page/storage.js",
    "page/theme.js",
    "page/workspace.js",
    "result/cell.js",
    "result/download.js",
    "result/grid.js",
    "result/header.js",
    "result/order.js",
    "result/panel.js",
    "result/rows.js",
    "result/run.js",
    "sidebar/explorer.js",
    "sidebar/library.js",
    "sidebar/tree.js",
    "style/chart.css",
    "style/controls.css",
    "style/editor.css",
    "style/page.css",
    "style/result.css",
    "style/sidebar.css",
    "style/theme.css",
];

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
