mod atomics;
mod cipher;
mod fuzz;
mod layout_text;
mod packing;
mod shard_lists;
mod simulation;
mod text_forms;
mod tokens;
mod vectors;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::error::{Kind, Result};

fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Either end of the range as often as its middle.
fn up_to(max: i64) -> impl Strategy<Value = i64> {
    prop_oneof![Just(0), Just(max.min(1)), Just((max - 1).max(0)), Just(max), 0..=max, 0..=max]
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, kind: Kind, cause: &str) {
    let report = result.expect_err(cause).0;
    assert_eq!(report.kind, kind, "{report:?}");
    assert!(
        report.detail.as_ref().is_some_and(|detail| detail.contains(cause)),
        "no {cause:?} in {report:?}"
    );
}
