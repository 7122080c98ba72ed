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
        Spi::run("SELECT shardid.allow_layout('js53')").unwrap();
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
    fn the_readme_runs_and_its_id_decodes() {
        Spi::run(
            "CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT next_id(5));
             CREATE TABLE messages (id otid PRIMARY KEY DEFAULT otid_generate());
             INSERT INTO photos DEFAULT VALUES; INSERT INTO messages DEFAULT VALUES",
        )
        .unwrap();
        holds("SELECT id_shard(id) = 5 AND id_time(id) > now() - interval '1 s' FROM photos");
        holds("SELECT otid_time(id) > now() - interval '1 s' FROM messages");
        holds(
            "SELECT id_decode(11637205501278089)
                    = (timestamptz '2011-09-09 22:28:04.721Z', 1341, 905)",
        );
    }

    #[pg_test]
    fn a_condition_on_the_time_uses_the_key() {
        Spi::run("CREATE TABLE photos (id bigint PRIMARY KEY); SET enable_seqscan = off").unwrap();
        let plan = Spi::explain("SELECT * FROM photos WHERE id_time(id) > now()").unwrap();
        assert!(plan.0.to_string().contains("Index Cond"), "{}", plan.0);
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
