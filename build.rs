//! Stamps the programs with their target, and with a fingerprint of what kernels depend on.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Generated code knows the runtime's offsets and helpers by number, so `weir` and `weir-run` must
/// agree on all of these. A published package lacks the other crates, and goes by its version.
const SHARED: [&str; 4] = ["ir/src", "codegen/src", "runtime/src", "src/native"];

fn main() {
    let variable = |name| env::var(name).expect("cargo sets it");
    let mut hasher = DefaultHasher::new();
    let compiler = Command::new(variable("RUSTC")).arg("--version").output();
    compiler.expect("rustc runs").stdout.hash(&mut hasher);
    variable("PROFILE").hash(&mut hasher);
    for folder in SHARED.map(Path::new).into_iter().filter(|it| it.exists()) {
        hash_tree(folder, &mut hasher);
        println!("cargo::rerun-if-changed={}", folder.display());
    }
    println!("cargo::rustc-env=WEIR_TARGET={}", variable("TARGET"));
    println!("cargo::rustc-env=WEIR_BUILD={:016x}", hasher.finish());
    // Every compiled query is a copy of this program, and cannot be stripped afterwards.
    if variable("CARGO_CFG_TARGET_OS") == "linux" {
        println!("cargo::rustc-link-arg-bin=weir-run=-Wl,--strip-all");
    }
    // GNU ld drops the exception tables of the code that it drops, which lld keeps: 0.8 MB of
    // them. At a fixed address there are no relocations to hold, or to apply at each start.
    if variable("TARGET").ends_with("linux-gnu") {
        println!("cargo::rustc-link-arg-bin=weir-run=-fuse-ld=bfd");
        println!("cargo::rustc-link-arg-bin=weir-run=-no-pie");
    }
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) {
    let Ok(entries) = fs::read_dir(path) else {
        return fs::read(path).ok().hash(hasher);
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.iter().for_each(|path| hash_tree(path, hasher));
}
