//! Tables that are fed by files.

use super::journal::Folder;
use crate::Options;
use crate::hosted::Declared;

pub fn inference(
    folder: &Folder,
    _: &Options,
) -> impl Fn(&str, &Declared) -> Result<Declared, String> {
    let _ = folder.last_schemas();
    |name, _| Err(format!("`{name}` needs declared columns"))
}
