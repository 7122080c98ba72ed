//! `examples/rails`.

use std::fs;

use harness::{Edition, assert_shows, output_of, sql_file};

use super::{Example, all_own_rows};

const CONNECT: &str = r#"
    require "logger"
    require "active_record"
    require "./config/initializers/pg_shardid"
    ActiveRecord::Base.establish_connection(adapter: "postgresql")
"#;

#[test]
fn rails_gives_each_row_its_own_key_and_schema_rb_loads_into_a_test_database() {
    let example = Example::copy("rails");
    if !Edition::is_native() {
        fs::copy(sql_file(""), example.dir.join("db/pg_shardid.sql")).unwrap();
        let file = r#"execute File.read("db/pg_shardid.sql")"#;
        example.edit("db/migrate/1_create_photos.rb", r#"enable_extension "pg_shardid""#, file);
    }
    let mut db = example.server.owner();
    let run = || output_of(&mut example.command("ruby", "photos.rb"));
    assert_shows(&run(), &["CreatePhotos: migrated", &all_own_rows("photos")]);
    assert_eq!(run(), all_own_rows("photos"));
    assert_eq!(db.text("SELECT id_shard(id), count(*) FROM photos GROUP BY 1"), "5|10000");

    db.run("DROP TABLE photos; SELECT shardid.use_layout('js53')");
    db.run(
        "CREATE TABLE messages (id bigint PRIMARY KEY DEFAULT next_id(5, 'js53'), sent otid DEFAULT otid_generate())",
    );
    db.run("CREATE DATABASE test");
    let ruby = |database, code| {
        let mut ruby = example.command("ruby", "-e");
        output_of(ruby.arg(format!("{CONNECT}{code}")).env("PGDATABASE", database))
    };
    let schema = ruby("app", "ActiveRecord::SchemaDumper.dump");
    fs::write(example.dir.join("db/schema.rb"), &schema).unwrap();
    ruby("test", "2.times { load 'db/schema.rb' }");
    let insert = "INSERT INTO messages DEFAULT VALUES RETURNING id_shard(id), sent > 0";
    assert_eq!(example.server.connect("owner", "test").text(insert), "5|t", "{schema}");
}
