//! What `cargo pgrx test` checks in one transaction, in a debug build. The rest is in `tests/`.

#[pgrx::pg_schema]
mod tests {
    use pgrx::prelude::*;

    fn holds(query: &str) {
        assert_eq!(Spi::get_one::<bool>(query), Ok(Some(true)), "{query}");
    }

    fn increases(call: &str) {
        holds(&format!(
            "SELECT bool_and(id > before) FROM (SELECT id, lag(id) OVER (ORDER BY n) AS before
               FROM (SELECT n, {call} AS id FROM generate_series(1, 20000) n) made) pairs"
        ));
    }

    #[pg_test]
    fn ids_increase() {
        increases("next_id(5)");
        increases("next_id(5, 'js53')");
    }

    #[pg_test]
    fn otids_increase() {
        increases("otid_generate()");
    }

    #[pg_test]
    fn an_id_holds_its_shard_and_time() {
        holds(
            "SELECT shard_id = 77 AND created_at >= date_trunc('milliseconds', now()) FROM id_decode(next_id(77))",
        );
    }

    #[pg_test]
    fn advance_puts_later_ids_above() {
        let past = "id_make(now() + interval '500 ms', 9, 1000)";
        Spi::run(&format!("SELECT shardid.advance(9, {past})")).unwrap();
        holds(&format!("SELECT next_id(9) > {past}"));
    }

    #[pg_test(error = "shard_id 8192 is out of range")]
    fn a_shard_outside_the_layout_is_refused() {
        Spi::run("SELECT next_id(8192)").unwrap();
    }
}
