//! JSON Lines: an object on each line.

mod scan;

pub use scan::skip_json;
