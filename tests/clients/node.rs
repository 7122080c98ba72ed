//! `examples/node`: the recipes for TypeORM and Prisma, on new tables and on converted ones.

use harness::{Edition, from_script, output_of};

use super::{Example, all_own_rows};

/// The example in that folder of `examples/node`, on a server that has pg_shardid.
fn with_packages(folder: &str) -> Example {
    let Example { server, dir } = Example::copy("node");
    // A reader who has run the example has a node_modules of their own in it.
    let packages = server.dir().join("node_modules");
    std::os::unix::fs::symlink(from_script("SHARDID_NODE_MODULES"), packages).unwrap();
    Edition::under_test().install(&mut server.owner());
    Example { server, dir: dir.join(folder) }
}

/// Returns what the example printed.
#[track_caller]
fn insert(example: &Example) -> String {
    let printed = output_of(&mut example.command("node", "--import tsx insert.ts"));
    let stored = "SELECT count(*) FROM photos WHERE id_shard(id) = 5";
    assert_eq!(example.server.owner().int(stored), 5000);
    printed
}

fn start_again_from_a_converted_table(example: &Example) {
    example.server.owner().run(
        "DROP TABLE photos;
         CREATE TABLE photos (id serial PRIMARY KEY, body text NOT NULL);
         INSERT INTO photos (body) VALUES ('old');
         SELECT shardid.convert('photos', 5)",
    );
}

#[test]
fn typeorm_gives_each_object_its_own_key_and_finds_nothing_to_migrate() {
    let example = with_packages("typeorm");
    let printed = |n| format!("statements to migrate: {n}\n{}", all_own_rows("photos"));
    assert_eq!(insert(&example), printed(1));
    start_again_from_a_converted_table(&example);
    assert_eq!(insert(&example), printed(0));
}

#[test]
fn prismas_client_gives_each_object_its_own_key() {
    let example = with_packages("prisma");
    // Without these variables, Prisma reports its use and downloads its schema engine.
    let offline = [("CHECKPOINT_DISABLE", "1"), ("PRISMA_SCHEMA_ENGINE_BINARY", "/bin/false")];
    let prisma = from_script("SHARDID_NODE_MODULES").join(".bin/prisma");
    output_of(example.command(prisma, "generate").envs(offline));
    assert_eq!(insert(&example), all_own_rows("photos"));
    start_again_from_a_converted_table(&example);
    assert_eq!(insert(&example), all_own_rows("photos"));
}
