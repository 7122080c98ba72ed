//! Functions that have this extension's names before it is created.

use harness::{Setup, assert_increasing, assert_shows, steps};

/// The recipe under its usual name, on a clock that is a minute ahead.
const RECIPE: &str = "
    CREATE SEQUENCE numbers;
    CREATE FUNCTION public.next_id(OUT result bigint) LANGUAGE plpgsql AS $$
    DECLARE
        elapsed_ms bigint := floor(extract(epoch FROM clock_timestamp()) * 1000) + 60000 - 1314220021721;
    BEGIN
        result := (elapsed_ms << 23) | (5 << 10) | (nextval('numbers') % 1024);
    END $$;
    CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT public.next_id())";

#[test]
fn the_recipe_gives_way_as_the_hint_and_the_manual_say() {
    let server = Setup { without_extension: true, ..Setup::default() }.start();
    let mut db = server.owner();
    db.run(RECIPE);
    let insert = "INSERT INTO photos SELECT FROM generate_series(1, 10) RETURNING id";
    let mut ids = db.ints(insert);

    let [install, switch] = steps("docs/operations/administration.md", "Names that clash");
    let rename = "ALTER FUNCTION public.next_id() RENAME TO old_next_id";
    assert_shows(&db.fails("CREATE EXTENSION pg_shardid", "42723"), &[rename, "another schema"]);
    assert_shows(&install, &[rename]);
    db.run(&install);
    assert_eq!(db.notices(), [""; 0]);
    ids.extend(db.ints(insert));
    db.run(&switch);
    ids.extend(db.ints(insert));
    assert_increasing(&ids);
    assert_eq!(db.text("SELECT DISTINCT id_shard(id) FROM photos"), "5");
}

#[test]
fn a_namesake_in_the_same_schema_is_warned_of() {
    let server = Setup { without_extension: true, ..Setup::default() }.start();
    let mut db = server.owner();
    // The signature that pg_hashids has.
    db.run("CREATE FUNCTION id_decode(text) RETURNS bigint[] LANGUAGE sql AS 'SELECT ARRAY[7::bigint]'");
    db.run("CREATE SCHEMA ids; CREATE EXTENSION pg_shardid SCHEMA ids; DROP EXTENSION pg_shardid");
    assert_eq!(db.notices(), [""; 0]);

    for script in [
        "CREATE EXTENSION pg_shardid",
        "DROP EXTENSION pg_shardid; CREATE EXTENSION pg_shardid VERSION '0.1.0'; ALTER EXTENSION pg_shardid UPDATE",
    ] {
        db.run(script);
        assert_shows(&db.notices().concat(), &["WARNING", "public.id_decode(text)", "::bigint"]);
    }
    assert_eq!(db.text("SELECT id_decode('1024'), (id_decode('1024'::bigint)).shard_id"), "{7}|1");
}
