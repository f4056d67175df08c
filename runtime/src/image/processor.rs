//! Whether this processor can run code that was generated for another.

use crate::{Error, Result};

pub fn check(features: &[String]) -> Result<()> {
    let lacking = features.iter().filter(|name| !has(name));
    let lacking: Vec<_> = lacking.map(String::as_str).collect();
    if lacking.is_empty() {
        return Ok(());
    }
    Err(Error::Limit(format!(
        "this processor lacks {}; compile the query again with --target-cpu baseline",
        lacking.join(", ")
    )))
}

#[cfg(target_arch = "x86_64")]
fn has(feature: &str) -> bool {
    macro_rules! among {
        ($($name:tt)*) => {
            [$(($name, is_x86_feature_detected!($name))),*]
        };
    }
    let known = among!(
        "cmpxchg16b" "sse3" "ssse3" "sse4.1" "sse4.2" "popcnt" "bmi1" "bmi2" "lzcnt" "fma" "avx"
        "avx2" "avxvnni" "avx512f" "avx512dq" "avx512vl" "avx512vbmi" "avx512vnni" "avx512bitalg"
    );
    let bare = |name: &str| name.replace(['.', '_'], "");
    let feature = bare(feature);
    (known.iter()).any(|&(name, is_there)| is_there && bare(name) == feature)
}

#[cfg(target_arch = "aarch64")]
fn has(feature: &str) -> bool {
    use std::arch::is_aarch64_feature_detected;
    match feature {
        "lse" => is_aarch64_feature_detected!("lse"),
        "pauth" => is_aarch64_feature_detected!("paca"),
        "fp16" => is_aarch64_feature_detected!("fp16"),
        "dotprod" => is_aarch64_feature_detected!("dotprod"),
        "i8mm" => is_aarch64_feature_detected!("i8mm"),
        _ => false,
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn has(_: &str) -> bool {
    false
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_what_is_lacking() {
        assert!(super::check(&[]).is_ok());
        let message = super::check(&["avx9000".into()]).unwrap_err().to_string();
        assert!(message.contains("lacks avx9000") && message.contains("baseline"));
    }
}
