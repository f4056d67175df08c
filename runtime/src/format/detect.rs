//! Settles a file's format.

use std::sync::Arc;

use super::Detected;
use super::line::BOM;
use super::text::PlainText;

/// Settles how a file is read from `head`, its first bytes. `complete` says that there are no more.
pub fn detect(
    head: &[u8],
    _complete: bool,
    _file_name: &str,
    _source: &weir_ir::Source,
) -> Result<Detected, String> {
    Ok(Detected {
        format: Arc::new(PlainText),
        skip: usize::from(head.starts_with(BOM.as_bytes())) * BOM.len(),
    })
}
