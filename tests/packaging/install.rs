//! `CREATE EXTENSION`, wherever it is put and whatever is there already.

use harness::{Server, Setup, assert_increasing};

const MEMBERS: &str =
    "(SELECT classid, objid FROM pg_depend JOIN pg_extension ON refobjid = pg_extension.oid
                        WHERE extname = 'pg_shardid' AND deptype = 'e') AS members";

fn bare_server() -> Server {
    Setup { without_extension: true, ..Setup::default() }.start()
}

#[test]
fn it_works_in_another_schema_under_an_empty_search_path() {
    let server = bare_server();
    let mut db = server.owner();
    db.run(r#"SET search_path = ''; CREATE SCHEMA "My IDs"; CREATE EXTENSION pg_shardid SCHEMA "My IDs""#);
    let mut text = |sql: &str| db.text(&sql.replace('@', "\"My IDs\"."));
    text(
        "CREATE TABLE @t (id bigint PRIMARY KEY DEFAULT @next_id(5), otid @otid DEFAULT @otid_generate())",
    );
    assert_eq!(
        text(
            "INSERT INTO @t DEFAULT VALUES RETURNING (@id_decode(id)).shard_id, @otid_cmp(otid, 0)"
        ),
        "5|1"
    );
    text("SELECT shardid.allow_layout('js53')");
    assert_eq!(text("SELECT @id_json(@next_id(5, 'js53'), 'js53') -> 'shard_id'"), "5");
    assert_eq!(
        text("SELECT @id_from_base32(@id_to_base32(7)), @otid_thread_id(@otid_make('epoch', 7))"),
        "7|root:7"
    );
    assert_eq!(text("SELECT shardid.advance(5, @next_id(6)), shardid.rewind(5)"), "|empty");
    assert_eq!(
        text("SELECT count(*) FROM shardid.status; SELECT count(*) FROM shardid.layouts"),
        "3\n7"
    );
    let token = text("CALL shardid.release(5, NULL)");
    assert_eq!(text(&format!("SELECT shardid.adopt('{token}')")), "5");
    assert_eq!(
        text("SELECT count(*) FROM pg_proc WHERE pronamespace = 'public'::regnamespace"),
        "0"
    );
}

#[test]
fn a_clash_with_an_existing_next_id_loses_nothing() {
    let server = bare_server();
    let mut db = server.owner();
    db.run(
        "CREATE FUNCTION public.next_id() RETURNS bigint LANGUAGE sql AS 'SELECT 42::bigint';
         CREATE TABLE photos (id bigint DEFAULT next_id())",
    );
    assert!(db.fails("CREATE EXTENSION pg_shardid", "42723").contains("next_id"));
    assert!(db.holds("SELECT to_regnamespace('shardid') IS NULL"));

    db.run("CREATE SCHEMA ids; CREATE EXTENSION pg_shardid SCHEMA ids; SET shardid.shard_id = 5");
    assert_increasing(
        &db.ints("SELECT public.next_id(); SELECT ids.next_id(); SELECT ids.next_id(5)"),
    );
    db.run("DROP EXTENSION pg_shardid");
    assert_eq!(db.int("INSERT INTO photos DEFAULT VALUES RETURNING id"), 42);
}

#[test]
fn it_can_be_used_in_the_transaction_that_creates_it() {
    let server = bare_server();
    let mut db = server.owner();
    let script =
        "BEGIN; CREATE EXTENSION pg_shardid; SELECT next_id(5) FROM generate_series(1, 100)";
    assert_increasing(&db.ints(&format!("{script}; ROLLBACK")));
    assert_increasing(
        &[db.ints(&format!("{script}; COMMIT")), server.owner().ints("SELECT next_id(5)")].concat(),
    );
}

#[test]
fn every_public_object_has_a_comment_and_every_function_its_labels() {
    let server = Server::start();
    let mut db = server.owner();
    assert!(db.int(&format!("SELECT count(*) FROM {MEMBERS}")) > 40);
    // Newer servers list the array and row types that they derive, which take their parents' comments.
    let bare = db.text(&format!(
        "SELECT pg_describe_object(classid, objid, 0) FROM {MEMBERS}
         WHERE NOT EXISTS (SELECT FROM pg_description WHERE (classoid, objoid, objsubid) = (classid, objid, 0))
           AND (pg_identify_object(classid, objid, 0)).identity !~ '^shardid[.]_'
           AND NOT EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = (members.classid, members.objid, 'i'))"
    ));
    assert_eq!(bare, "");
    assert!(
        db.holds("SELECT obj_description('shardid'::regnamespace, 'pg_namespace') IS NOT NULL")
    );

    for name in "id_decode id_time id_shard id_sequence id_make id_floor id_json id_to_base32 id_from_base32 \
                 id_to_shortcode id_from_shortcode id_encrypt id_decrypt otid_make otid_time otid_random otid_floor \
                 otid_cmp otid_thread_id"
        .split(' ')
    {
        let labels = format!("SELECT DISTINCT provolatile, proisstrict, proparallel FROM pg_proc WHERE proname = '{name}'");
        assert_eq!(db.text(&labels), "i|t|s", "{name}");
    }
    assert_eq!(
        db.text(
            "SELECT DISTINCT provolatile FROM pg_proc WHERE proname IN ('next_id', 'otid_generate')"
        ),
        "v"
    );
}

#[test]
fn the_core_calls_nothing_that_only_the_full_file_has() {
    let server = bare_server();
    let mut db = server.owner();
    db.run(&std::fs::read_to_string(harness::sql_file("-core")).unwrap());
    let missing = "SELECT DISTINCT called[1] FROM pg_proc, regexp_matches(prosrc, 'shardid[.](_\\w+)[(]', 'g') AS called
                   WHERE called[1] NOT IN (SELECT proname::text FROM pg_proc)";
    assert_eq!(db.text(missing), "");
}
