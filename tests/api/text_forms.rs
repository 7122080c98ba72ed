//! Base32, shortcodes and encrypted IDs.

use harness::Server;

const KEY_16: &str = r"'\x000102030405060708090a0b0c0d0e0f'";
const KEY_32: &str = r"'\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f'";

#[test]
fn each_form_round_trips_at_every_length() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(
        "CREATE TABLE ids AS SELECT (9223372036854775807 >> shift) + carry AS id
         FROM generate_series(0, 63) shift, generate_series(0, least(shift, 1)) carry",
    );
    let round_trips = db.int(&format!(
        "SELECT count(*) FROM ids WHERE id_from_base32(id_to_base32(id)) = id AND id_from_shortcode(id_to_shortcode(id)) = id
           AND id_decrypt(id_encrypt(id, {KEY_16}), {KEY_16}) = id AND id_encrypt(id, {KEY_32}) ~ '^[A-Za-z0-9_-]{{11}}$'"
    ));
    assert_eq!(round_trips, 127);
    assert_eq!(
        db.ints("SELECT id FROM ids ORDER BY id_to_base32(id)"),
        db.ints("SELECT id FROM ids ORDER BY id")
    );
    assert_eq!(db.int(r"SELECT id_from_base32(E' oc04-q2br-4OOO3\r\n')"), 432_511_671_823_499_267);
    assert_eq!(db.int(r"SELECT id_from_shortcode(E' B3mr1-OlWMG\n')"), 2_154_602_296_692_269_830);
}

/// Users have printed these in URLs, so they never change.
#[test]
fn encrypted_ids_are_pinned() {
    let server = Server::start();
    let mut db = server.owner();
    for (key, id, text) in [
        (KEY_16, 0_i64, "33xCGfkyZpW"),
        (KEY_16, 11637205501278089_i64, "AK9U3vx2LCc"),
        (KEY_16, 9223372036854775807_i64, "V6l4Yx7M0N5"),
        (KEY_32, 0_i64, "JtDykQanegj"),
        (KEY_32, 11637205501278089_i64, "vEPFCalmrhC"),
        (KEY_32, 9223372036854775807_i64, "WYkNl1ylXFl"),
    ] {
        assert_eq!(
            db.text(&format!("SELECT id_encrypt({id}, {key}), id_decrypt('{text}', {key})")),
            format!("{text}|{id}")
        );
    }
}

#[test]
fn bad_text_is_refused_with_the_cause_and_never_echoed_whole() {
    let server = Server::start();
    let mut db = server.owner();
    for call in ["id_from_base32(?)", "id_from_shortcode(?)", &format!("id_decrypt(?, {KEY_16})")] {
        for (text, cause) in [
            ("''", "empty"),
            ("'0000000000*'", "character \"*\""),
            ("'00000000000000'", "length is 14"),
            ("repeat('0', 1000000)", "1000000 bytes"),
            ("repeat('é', 500000)", "1000000 bytes"),
        ] {
            let error = db.fails(&format!("SELECT {}", call.replace('?', text)), "22P02");
            assert!(error.contains(cause) && error.len() < 600, "{error}");
        }
    }
    assert!(db.fails("SELECT id_shard(1, repeat('0', 1000000)::id_layout)", "22P02").len() < 600);
    assert!(db.fails("SELECT id_from_base32('C04Q2BR40003')", "22P02").contains("must be 13"));
    assert!(db.fails("SELECT id_from_base32('8000000000000')", "22003").contains("63 bits"));
    assert!(db.fails("SELECT id_from_shortcode('IAAAAAAAAAA')", "22003").contains("63 bits"));
    assert!(db.fails(&format!("SELECT id_encrypt(-1, {KEY_16})"), "22023").contains("-1"));
}

#[test]
fn a_wrong_key_mostly_fails_and_otherwise_gives_another_id() {
    let server = Server::start();
    let mut db = server.owner();
    let statement = db
        .client
        .prepare(&format!("SELECT id_decrypt(id_encrypt($1, {KEY_16}), {KEY_32})"))
        .unwrap();
    let mut decrypted = 0;
    for id in 0..800_i64 {
        match db.client.query_one(&statement, &[&id]) {
            Ok(row) => {
                assert_ne!(row.get::<_, i64>(0), id);
                decrypted += 1;
            }
            Err(error) => assert_eq!(error.code().unwrap().code(), "22003"),
        }
    }
    assert!((70..130).contains(&decrypted), "{decrypted} of 800 is not about one in eight");
}

#[test]
fn no_error_or_log_line_shows_the_key() {
    let server = Server::start();
    let mut db = server.owner();
    db.run("CREATE TABLE keys AS SELECT 'open-sesame-1234'::bytea AS key");
    for (call, sqlstate) in [
        ("id_encrypt(-1, key)", "22023"),
        ("id_encrypt(1, key || '5')", "22023"),
        ("id_decrypt('*', key)", "22P02"),
        ("id_decrypt('AAAAAAAAAAA', key)", "22003"),
        ("id_decrypt(encode(key, 'escape'), 'AAAAAAAAAAA')", "22023"),
        ("id_decrypt(key::text, 'AAAAAAAAAAA')", "22023"),
    ] {
        let words = db.fails(&format!("SELECT {call} FROM keys"), sqlstate) + &server.log();
        assert!(!words.contains("sesame") && !words.contains("736573616d65"), "{words}");
    }
    assert!(server.log().contains("17 bytes"));
}

#[test]
fn the_page_on_urls_runs_and_keeps_its_key_out_of_the_log() {
    let server = Server::start();
    server.reconfigure(&["log_statement = all"]);
    let printed = server.run_page("owner", "docs/guides/urls.md");
    for result in ["0C04Q2BR40003", "B3mr1-OlWMG", "sunrise"] {
        assert!(printed.contains(result), "{result} in {printed}");
    }

    server.superuser().run("CREATE ROLE reader LOGIN");
    let mut reader = server.connect("reader", "app");
    assert_eq!(reader.int("SELECT id_from_url(id_to_url(7))"), 7);
    reader.fails("SELECT id_from_url('*')", "22P02");
    reader.fails("TABLE url_key", "42501");
    let key = server.owner().text("SELECT encode(key, 'hex') FROM url_key");
    let log = server.log();
    assert!(log.contains("id_to_url(7)") && !log.contains(&key));
}

#[test]
fn a_prefixed_id_is_read_only_under_its_prefix() {
    let server = Server::start();
    let mut db = server.owner();
    assert_eq!(
        db.text("SELECT id_to_prefixed(432511671823499267, 'cus'), id_from_prefixed(' API_Key_OC04Q2BR40003 ', 'api_key')"),
        "cus_0c04q2br40003|432511671823499267"
    );
    for (call, sqlstate, words) in [
        ("id_from_prefixed('inv_0c04q2br40003', 'cus')", "22P02", "\"inv\", and must be \"cus\""),
        ("id_from_prefixed('api_key_0c04q2br40003', 'api')", "22P02", "\"api_key\""),
        ("id_from_prefixed('0c04q2br40003', 'cus')", "22P02", "no prefix"),
        ("id_from_prefixed('cus_0c04', 'cus')", "22P02", "length is 4"),
        ("id_from_prefixed('cus_zc04q2br40003', 'cus')", "22003", "63 bits"),
        ("id_from_prefixed('cus_0c04q2br40003', 'cus_')", "22023", "\"cus_\""),
        ("id_to_prefixed(-1, 'cus')", "22023", "-1"),
        ("id_to_prefixed(1, '')", "22023", "1 to 32"),
        ("id_to_prefixed(1, repeat('a', 33))", "22023", "1 to 32"),
        ("id_to_prefixed(1, 'Cus')", "22023", "lower case"),
        ("id_to_prefixed(1, 'v2')", "22023", "a-z"),
    ] {
        let error = db.fails(&format!("SELECT {call}"), sqlstate);
        assert!(error.contains(words), "{call}: {error}");
    }
}

#[test]
fn what_people_bring_from_elsewhere_is_read_or_explained() {
    let server = Server::start();
    let mut db = server.owner();
    assert_eq!(
        db.text("SELECT layout FROM shardid.describe('TSID@2025-01-01')"),
        "42/10/12@2025-01-01"
    );
    for (call, words) in [
        ("id_from_shortcode('B3mr1-OlWMG' || repeat('x', 28))", "first 11 characters are the ID"),
        ("id_time(1, '41/13/9@1609459200')", "@2021-01-01."),
        ("id_time(1, '41/13/9@1609459200')", "@1970-01-19T15:04:19.200Z."),
        ("id_time(1, 'sonyflake')", "10 ms"),
        ("id_time(1, 'baidu')", "seconds"),
    ] {
        let error = db.fails(&format!("SELECT {call}"), "22P02");
        assert!(error.contains(words), "{call}: {error}");
    }
}
