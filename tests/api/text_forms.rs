//! The key of encrypted IDs stays out of the server's log.

use harness::Server;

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
    server.run_page("owner", "docs/guides/urls.md");
    let rows = include_str!("../../docs/guides/urls.md").lines();
    let forms: Vec<_> = rows.filter(|row| row.starts_with("| `id_")).collect();
    assert_eq!(forms.len(), 3);
    for form in forms {
        let cells: Vec<_> = form.split('`').collect();
        assert_eq!(server.owner().text(&format!("SELECT {}", cells[1])), cells[3]);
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
