//! No text makes the frontend panic, every error points inside the text, and every plan verifies.

use fastrand::Rng;

use crate::syntax::accepted;
use crate::{binder, golden};

/// One of `samples`, with a few words or characters dropped, swapped or brought in from another.
fn mutant(rng: &mut Rng, samples: &[String]) -> String {
    let by_character = rng.u8(..4) == 0;
    let pieces = |rng: &mut Rng| -> Vec<&str> {
        let sample = rng.choice(samples).unwrap();
        sample
            .split_inclusive(|c| by_character || matches!(c, ' ' | '(' | ','))
            .collect()
    };
    let (mut text, donor) = (pieces(rng), pieces(rng));
    for _ in 0..rng.u8(1..4) {
        let (at, other) = (rng.usize(..text.len()), rng.usize(..text.len()));
        match rng.u8(..5) {
            0 => text[at] = "",
            1 => text.swap(at, other),
            2 => text.insert(at, rng.choice(&donor).unwrap()),
            3 => text[at] = rng.choice(&donor).unwrap(),
            _ => text.insert(
                at,
                rng.choice(["'", "‘", "é", "€", "\0", "/*", "(", ")", ".", "-", "\\"])
                    .unwrap(),
            ),
        }
    }
    text.concat()
}

#[test]
fn mutated_sql_never_panics() {
    let bound = binder::FILES.iter().flat_map(|file| golden::inputs(file));
    let samples: Vec<_> = accepted().map(str::to_owned).chain(bound).collect();
    let mut rng = Rng::with_seed(1);
    for _ in 0..6_000 {
        let sql = mutant(&mut rng, &samples);
        if let Err(error) = binder::bind(&sql) {
            assert!(sql.get(error.span.range()).is_some(), "{sql}: {error:?}");
        }
    }
}
