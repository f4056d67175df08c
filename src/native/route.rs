//! In a binary, a path that the SQL names is only a default.

use weir_ir::Source;

use crate::run::Inputs;

/// What `NAME=PATH` calls a source. For `FROM 'logs/app.jsonl'` it is `app`.
pub fn handle(source: &Source) -> &str {
    match &source.path {
        Some(path) if *path == source.name => {
            let file = path.rsplit('/').next().unwrap_or(path);
            file.split('.').find(|it| !it.is_empty()).unwrap_or(file)
        }
        _ => &source.name,
    }
}

/// The sources as they are to claim inputs. One that is alone in having none bound to it gives up
/// its path for the unnamed inputs.
pub fn reroute(sources: &[Source], inputs: &Inputs) -> Vec<Source> {
    let mut sources = sources.to_vec();
    let names: Vec<_> = sources.iter().map(|it| it.name.to_lowercase()).collect();
    for source in &mut sources {
        let handle = handle(source).to_owned();
        if inputs.is_bound(&handle) && !names.contains(&handle.to_lowercase()) {
            source.name = handle;
        }
    }
    let mut unbound = sources.iter_mut().filter(|it| !inputs.is_bound(&it.name));
    if let (Some(only), None) = (unbound.next(), unbound.next())
        && !inputs.unnamed.is_empty()
    {
        only.path = None;
    }
    sources
}
