//! Stamps the programs with the target that they are built for.

fn main() {
    let target = std::env::var("TARGET").expect("cargo names the target");
    println!("cargo::rustc-env=WEIR_TARGET={target}");
    println!("cargo::rerun-if-changed=build.rs");
}
