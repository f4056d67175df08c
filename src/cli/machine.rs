//! What Linux says of memory. Elsewhere nothing is known.

use std::fs::read_to_string;
use std::path::Path;

/// The bytes that the machine has, or that the container may use if that is less.
pub fn memory() -> Option<usize> {
    let machine = kibibytes("/proc/meminfo", "MemTotal:")?;
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = groups.lines().filter_map(group_limit);
    Some(limits.fold(machine, usize::min))
}

/// The most bytes that this process has had in memory.
pub fn peak_memory() -> Option<usize> {
    kibibytes("/proc/self/status", "VmHWM:")
}

/// The least limit on a control group, given as `id:controllers:path`, or on one above it.
fn group_limit(line: &str) -> Option<usize> {
    let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
    let (root, file) = match controllers {
        "" => ("/sys/fs/cgroup", "memory.max"),
        "memory" => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
        _ => return None,
    };
    let limit = |group: &Path| {
        let text = read_to_string(Path::new(root).join(group).join(file)).ok()?;
        text.trim().parse().ok()
    };
    let groups = Path::new(path.trim_start_matches('/')).ancestors();
    groups.filter_map(limit).min()
}

fn kibibytes(file: &str, label: &str) -> Option<usize> {
    let text = read_to_string(file).ok()?;
    let amount = text.lines().find_map(|line| line.strip_prefix(label))?;
    let amount: usize = amount.split_whitespace().next()?.parse().ok()?;
    Some(amount << 10)
}
