//! Offline threading IDs.

use std::collections::HashSet;

use harness::Edition;

#[test]
fn new_connections_do_not_share_random_bits() {
    // Preloading is when a generator could be seeded before the fork.
    let server = harness::Setup {
        settings: if Edition::is_native() {
            &["shared_preload_libraries = pg_shardid"]
        } else {
            &[]
        },
        ..Default::default()
    }
    .start();
    for draw in ["otid_generate('2030-01-01Z')", "otid_generate() & 63"] {
        let draws = (0..8)
            .map(|_| server.owner().ints(&format!("SELECT {draw} FROM generate_series(1, 12)")));
        assert_eq!(draws.collect::<HashSet<_>>().len(), 8, "{draw}");
    }
}
