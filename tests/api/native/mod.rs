//! What the SQL edition lacks, or does otherwise. docs/operations/editions.md lists it.

mod routing;
mod settings;

#[test]
fn a_mistyped_code_keeps_a_key_in_its_statement_out_of_the_log() {
    let server = harness::Server::start();
    let (mut db, key) = (server.owner(), "'\\x5ec2e75ec2e75ec2e75ec2e75ec2e700'");
    for call in [
        format!("id_from_public('post_oops', 'post', {key})"),
        format!("id_decrypt('oops', {key})"),
    ] {
        db.fails(&format!("SELECT {call}"), "22P02");
        db.fails(&format!("DO $$ BEGIN PERFORM {call}; END $$"), "22P02");
    }
    db.fails("DO $$ BEGIN PERFORM 1 / 0; END $$", "22012");
    let log = server.log();
    harness::assert_shows(&log, &["oops", "CONTEXT", "STATEMENT:  DO $$ BEGIN PERFORM 1 / 0"]);
    assert!(!log.contains("5ec2e7"), "{log}");
}
