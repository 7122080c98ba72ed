//! `examples/node`: the driver, and the three ORMs.

use std::process::Command;

use harness::{Edition, assert_shows, from_script, output_of};

use super::{Example, all_own_rows};

/// The example in that folder of `examples/node`, on a server that has pg_shardid if it is an ORM's.
fn with_packages(folder: &str) -> Example {
    let Example { server, dir } = Example::named("node");
    // A reader who has run the example has a node_modules of their own in it.
    let packages = server.dir().join("node_modules");
    std::os::unix::fs::symlink(from_script("SHARDID_NODE_MODULES"), packages).unwrap();
    if folder != "." && Edition::is_native() {
        Edition::Native.install(&mut server.owner());
    }
    Example { server, dir: dir.join(folder) }
}

fn tool(example: &Example, name: &str, arguments: &str) -> Command {
    example.command(from_script("SHARDID_NODE_MODULES").join(".bin").join(name), arguments)
}

fn insert(example: &Example) -> String {
    output_of(&mut example.command("node", "--import tsx insert.ts"))
}

#[track_caller]
fn assert_stored(example: &Example) {
    let stored = "SELECT id_shard(id), count(*) FROM photos GROUP BY 1";
    assert_eq!(example.server.owner().text(stored), "5|5000");
}

#[test]
fn node_passes_ids_through_json_unrounded() {
    let example = with_packages(".");
    let printed = output_of(&mut example.command("node", "ids.js"));
    let mut lines: Vec<&str> = printed.lines().collect();
    let rounded = lines.remove(3).strip_prefix("instagram numbers: ").unwrap();
    assert!(rounded.split(' ').next().unwrap().parse::<u32>().unwrap() < 100, "{rounded}");
    assert_eq!(
        lines,
        [
            "strings: 1000 of 1000 unchanged",
            "id_json: 1000 of 1000 unchanged",
            "js53 numbers: 1000 of 1000 unchanged",
            "next_id($1): shard 1341",
            "otid_time: 0 ms from the client's",
            r#"otid[]: {"plain":"{1,2}","cast":["1","2"]}"#,
        ]
    );
}

#[test]
fn drizzle_keeps_every_bit_in_mode_bigint_and_a_second_push_is_empty() {
    let example = with_packages("drizzle");
    let kit = |command| output_of(&mut tool(&example, "drizzle-kit", command));
    assert_shows(&kit("push"), &["Changes applied"]);
    assert_shows(&kit("push"), &["No changes detected"]);
    assert_eq!(insert(&example), all_own_rows("photos"));
    assert_stored(&example);

    example.edit("schema.ts", "next_id((5)::bigint)", "next_id(5)");
    assert_shows(&kit("push"), &["Changes applied"]);

    kit("pull");
    std::fs::rename(example.dir.join("drizzle/schema.ts"), example.dir.join("schema.ts")).unwrap();
    let rounded = insert(&example);
    let own: u32 = rounded.split(' ').nth(1).unwrap().parse().unwrap();
    assert!(own < 500, "the page's warning is out of date: {rounded}");
}

#[test]
#[ignore = "needs Node.js 20.19"]
fn typeorm_gives_each_object_its_own_key_and_a_second_migration_is_empty() {
    let example = with_packages("typeorm");
    let printed = |n| format!("statements to migrate: {n}\n{}", all_own_rows("photos"));
    assert_eq!(insert(&example), printed(1));
    assert_stored(&example);
    assert_eq!(insert(&example), printed(0));

    example.edit("schema.ts", "next_id((5))", "next_id((5)::bigint)");
    assert_eq!(insert(&example), printed(1));
}

#[test]
#[ignore = "needs Node.js 20.19"]
fn prismas_client_gives_each_object_its_own_key() {
    let example = with_packages("prisma");
    // Without these variables, Prisma reports its use and downloads its schema engine.
    let offline = [("CHECKPOINT_DISABLE", "1"), ("PRISMA_SCHEMA_ENGINE_BINARY", "/bin/false")];
    output_of(tool(&example, "prisma", "generate").envs(offline));
    assert_eq!(insert(&example), all_own_rows("photos"));
    assert_stored(&example);
}
