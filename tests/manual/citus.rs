//! `examples/citus`, and what docs/guides/cluster.md says of Citus, on a server that has Citus.

use std::fs;
use std::io::Write;

use harness::{Connection, Edition, Server, Setup, assert_increasing, assert_shows, project_path};

const REBALANCE: &str = "SELECT rebalance_table_shards(rebalance_strategy => 'by_shard_count', shard_transfer_mode => 'block_writes')";

fn example(file: &str) -> String {
    fs::read_to_string(project_path("examples/citus").join(file)).unwrap()
}

/// It has no setting of ours.
fn node() -> Server {
    let mut node =
        Setup { without_extension: true, movable_clock: true, ..Setup::default() }.start();
    node.configure(&[
        "shared_preload_libraries = citus",
        "citus.enable_statistics_collection = off",
        "citus.shard_count = 6",
        // Nodes reach each other, and themselves, by their sockets.
        "citus.node_conninfo = 'sslmode=disable'",
        &format!("citus.local_hostname = '{}'", node.dir().display()),
    ]);
    node.restart();
    node
}

/// A coordinator and its workers, in the order of their numbers.
fn cluster<const N: usize>() -> [Server; N] {
    let nodes = [(); N].map(|()| node());
    nodes.iter().for_each(|node| node.superuser().run("CREATE EXTENSION citus"));
    let db = &mut nodes[0].superuser();
    add(db, "citus_set_coordinator_host", &nodes[0]);
    nodes[1..].iter().for_each(|worker| add(db, "citus_add_node", worker));
    nodes
}

fn add(db: &mut Connection, function: &str, node: &Server) {
    db.run(&format!("SELECT {function}('{}', 5432)", node.dir().display()));
}

/// The shards in the IDs of the photos with this caption.
fn makers(db: &mut Connection, caption: &str) -> Vec<i64> {
    db.ints(&format!(
        "SELECT DISTINCT id_shard(id) FROM photos WHERE caption = '{caption}' ORDER BY 1"
    ))
}

fn each_node_makes_the_ids_of_its_own_clients(nodes: &[Server]) {
    for (shard, node) in (0..).zip(nodes) {
        let db = &mut node.superuser();
        let caption = format!("node {shard} of {}", nodes.len());
        let insert = "INSERT INTO photos (user_id, caption)";
        db.run(&format!("{insert} VALUES (1, '{caption}')"));
        db.run(&format!("{insert} VALUES (2, '{caption}'), (3, '{caption}')"));
        db.run(&format!("{insert} SELECT n, '{caption}' FROM generate_series(1, 1000) AS n"));
        let mut copy = db.client.copy_in("COPY photos (user_id, caption) FROM STDIN").unwrap();
        (0..1000).for_each(|n| writeln!(copy, "{n}\t{caption}").unwrap());
        copy.finish().unwrap();
        assert_eq!(makers(db, &caption), [shard]);
    }
}

fn the_workers_make_the_ids_of_a_colocated_insert(db: &mut Connection, workers: &[i64]) {
    let caption = format!("copy on {} workers", workers.len());
    db.run(&format!(
        "INSERT INTO photos (user_id, caption) SELECT user_id, '{caption}' FROM photos"
    ));
    assert_eq!(makers(db, &caption), workers);
}

fn a_shard_that_two_nodes_would_share_is_refused(db: &mut Connection, worker: &Server) {
    db.run("CREATE TABLE likes (user_id bigint, id bigint DEFAULT next_id(5))");
    db.run("SELECT create_distributed_table('likes', 'user_id')");
    for insert in ["INSERT INTO likes VALUES (1)", "INSERT INTO likes SELECT user_id FROM photos"] {
        assert_shows(&db.fails(insert, "55000"), &["another Citus node", "shard 5", "next_id()"]);
    }

    db.run("ALTER ROLE postgres SET shardid.shard_id = 0");
    assert_shows(&worker.superuser().fails("SELECT next_id()", "55000"), &["own shard is 1"]);
    db.run("ALTER ROLE postgres RESET shardid.shard_id");
}

fn a_table_is_converted_before_it_is_distributed(db: &mut Connection, worker: &Server) {
    db.run("CREATE TABLE orders (id bigserial PRIMARY KEY, total numeric)");
    db.run("INSERT INTO orders (total) VALUES (1)");
    db.run(&example("orders.sql"));
    worker.superuser().run("INSERT INTO orders (total) VALUES (2)");
    assert_eq!(db.ints("SELECT total FROM orders ORDER BY id"), [1, 2]);
    assert_eq!(db.int("SELECT id_shard(id) FROM orders WHERE total = 2"), 1);

    for (column, refusal) in [("id", "partition column"), ("user_id", "OWNED BY")] {
        db.run("CREATE TABLE late (user_id bigint, id bigserial, PRIMARY KEY (user_id, id))");
        db.run(&format!("SELECT create_distributed_table('late', '{column}')"));
        let error = db.client.batch_execute("SELECT shardid.convert('late', 0, 'id')").unwrap_err();
        assert_shows(error.as_db_error().unwrap().message(), &[refusal]);
        if column == "user_id" {
            db.run("ALTER TABLE late ALTER id SET DEFAULT next_id()");
            let insert = "INSERT INTO late VALUES (1) RETURNING id_shard(id)";
            assert_eq!(worker.superuser().int(insert), 1);
        }
        db.run("DROP TABLE late");
    }
}

#[test]
#[ignore = "needs Citus"]
fn ids_are_unique_whichever_node_makes_them() {
    let mut nodes = Vec::from(cluster::<3>());
    let db = &mut nodes[0].superuser();
    db.run(&example("photos.sql"));
    each_node_makes_the_ids_of_its_own_clients(&nodes);
    the_workers_make_the_ids_of_a_colocated_insert(db, &[1, 2]);

    nodes.push(node());
    nodes[3].superuser().run("CREATE EXTENSION citus");
    add(db, "citus_add_node", &nodes[3]);
    db.run(REBALANCE);
    each_node_makes_the_ids_of_its_own_clients(&nodes);
    the_workers_make_the_ids_of_a_colocated_insert(db, &[1, 2, 3]);

    let rows = (3 * 2003 * 2 + 4 * 2003) * 2;
    assert_eq!(db.int("SELECT count(*) FROM (SELECT DISTINCT id FROM photos) AS ids"), rows);
    let recent = "SELECT count(*) FROM photos WHERE id_time(id) > now() - interval '1 day'";
    assert_eq!(db.int(recent), rows);
    assert_shows(&db.text(&format!("EXPLAIN {recent}")), &["(id >= "]);

    a_shard_that_two_nodes_would_share_is_refused(db, &nodes[1]);
    a_table_is_converted_before_it_is_distributed(db, &nodes[1]);
    let trigger = "CREATE TRIGGER fill BEFORE INSERT ON likes FOR EACH ROW EXECUTE FUNCTION next_id_trigger('id', 'user_id')";
    let error = db.client.batch_execute(trigger).unwrap_err();
    assert_shows(error.as_db_error().unwrap().message(), &["triggers are not supported"]);
}

#[test]
#[ignore = "needs Citus"]
fn an_open_connection_learns_that_its_server_has_joined_a_cluster() {
    let nodes = [node(), node()];
    let [mut coordinator, mut worker] = nodes.each_ref().map(Server::superuser);
    for (node, db) in nodes.iter().zip([&mut coordinator, &mut worker]) {
        db.run("CREATE EXTENSION pg_shardid");
        db.fails("SELECT next_id()", "55000");
        db.run("SELECT next_id(5)");
        db.run("SELECT next_id(5)");
        node.superuser().run("CREATE EXTENSION citus");
        assert_eq!(db.text("SELECT id_shard(next_id()), id_shard(next_id(5))"), "0|5");
    }
    add(&mut nodes[0].superuser(), "citus_set_coordinator_host", &nodes[0]);
    add(&mut nodes[0].superuser(), "citus_add_node", &nodes[1]);
    for (number, db) in (0..).zip([&mut coordinator, &mut worker]) {
        db.fails("SELECT next_id(5)", "55000");
        assert_eq!(db.int("SELECT id_shard(next_id())"), number);
    }
}

#[test]
#[ignore = "needs Citus"]
fn a_worker_without_metadata_makes_no_ids_until_it_is_given_shards() {
    let [coordinator, worker] = cluster();
    let db = &mut coordinator.superuser();
    db.run(&example("photos.sql"));
    db.run("INSERT INTO photos VALUES (1)");
    add(db, "stop_metadata_sync_to_node", &worker);
    let pushed_down = "INSERT INTO photos (user_id, caption) SELECT user_id, 'copy' FROM photos";
    db.fails(pushed_down, "55000");
    db.run("ALTER TABLE photos ALTER id SET DEFAULT next_id(0)");
    assert_shows(&db.fails(pushed_down, "55000"), &["no metadata"]);

    db.run("ALTER TABLE photos ALTER id SET DEFAULT next_id()");
    worker.reconfigure(&["shardid.shard_id = 7", "shardid.shards = '7'"]);
    let db = &mut coordinator.superuser();
    db.run(pushed_down);
    assert_eq!(makers(db, "copy"), [7]);
}

/// The rows commit on a third node, whatever the node that made their IDs remembers.
#[test]
#[ignore = "needs Citus"]
fn a_node_keeps_its_shard_and_repeats_nothing_after_a_crash_and_a_promotion() {
    let [coordinator, worker, holder] = cluster();
    let db = &mut coordinator.superuser();
    let host = worker.dir().display();
    db.run(&format!("SELECT citus_set_node_property('{host}', 5432, 'shouldhaveshards', false)"));
    db.run(&example("photos.sql"));
    let insert = |node: &Server| {
        let mut db = node.superuser();
        db.run("SET synchronous_commit = off");
        db.int("INSERT INTO photos VALUES (1) RETURNING id")
    };
    for (number, mut node) in [(1, worker), (0, coordinator)] {
        node.set_clock("2030-01-01 12:00:00");
        let mut ids = vec![insert(&node)];
        node.set_clock("2030-01-01 11:59:59");
        node.crash_and_restart();
        ids.push(insert(&node));

        let mut standby = node.standby();
        standby.stop();
        node.set_clock("2030-01-01 13:00:00");
        ids.push(insert(&node));
        node.crash();
        standby.set_clock("2030-01-01 12:59:59");
        standby.start_again();
        standby.promote();
        ids.push(insert(&standby));

        assert_increasing(&ids);
        let stored = format!("SELECT id FROM photos WHERE id_shard(id) = {number} ORDER BY id");
        assert_eq!(holder.superuser().ints(&stored), ids);
    }
}

#[test]
#[ignore = "needs Citus"]
fn every_node_reads_ids_in_the_databases_layout() {
    const LAYOUT: &str = "41/13/10@2026-01-01";
    let table = format!(
        "CREATE TABLE photos (user_id bigint, id bigint DEFAULT next_id(shardid.current_shard(), '{LAYOUT}'), caption text)"
    );
    let choose =
        format!("CREATE EXTENSION pg_shardid; SELECT shardid.use_layout('{LAYOUT}'); {table}");
    let distribute = "SELECT create_distributed_table('photos', 'user_id')";
    for chosen in ["before Citus", "in a cluster", "by the update"] {
        let nodes = [node(), node(), node()];
        let db = &mut nodes[0].superuser();
        let uses = ["SELECT id_time(1::bigint << 50)", &format!("SELECT next_id(0, '{LAYOUT}')")];
        nodes[1..].iter().for_each(|node| node.superuser().run("CREATE EXTENSION citus"));
        if chosen == "before Citus" {
            db.run(&format!("{choose}; {}", uses.join(";")));
            let cure = "SELECT create_distributed_function('shardid_layouts()')";
            for sql in uses {
                db.run("BEGIN; CREATE EXTENSION citus");
                assert_shows(&db.fails(sql, "55000"), &[cure]);
                db.run("ROLLBACK");
            }
            db.run(&format!("BEGIN; CREATE EXTENSION citus; {cure}; COMMIT"));
        } else {
            db.run("CREATE EXTENSION citus");
        }
        add(db, "citus_set_coordinator_host", &nodes[0]);
        add(db, "citus_add_node", &nodes[1]);
        match chosen {
            "before Citus" => db.run(distribute),
            "in a cluster" => db.run(&format!("{choose}; {distribute}")),
            _ => {
                db.run(&format!(
                    "CREATE EXTENSION pg_shardid VERSION '0.2.0'; {table}; {distribute}"
                ));
                db.run("ALTER EXTENSION pg_shardid UPDATE");
            }
        }
        db.run("INSERT INTO photos (user_id) SELECT generate_series(1, 100)");
        add(db, "citus_add_node", &nodes[2]);
        db.run(REBALANCE);
        the_workers_make_the_ids_of_a_colocated_insert(db, &[1, 2]);
        // The sum hides the column from the check of layouts.
        db.run("DELETE FROM photos WHERE id_time(id + 0) < now() - interval '1 day'");
        assert_eq!(db.int("SELECT count(*) FROM photos"), 200, "{chosen}");
    }
}

#[test]
#[ignore = "needs Citus"]
fn the_sql_edition_makes_no_ids_until_each_node_has_its_own_list() {
    let nodes = [node(), node(), node()];
    for node in &nodes {
        let db = &mut node.superuser();
        Edition::Sql.install_with_one_layout(db);
        db.run("CREATE EXTENSION citus");
        db.run("SELECT next_id(5)");
    }
    let db = &mut nodes[0].superuser();
    add(db, "citus_set_coordinator_host", &nodes[0]);
    nodes[1..].iter().for_each(|worker| add(db, "citus_add_node", worker));
    db.run("CREATE TABLE photos (user_id bigint, id bigint DEFAULT next_id(5), caption text)");
    db.run("SELECT create_distributed_table('photos', 'user_id')");
    db.run("INSERT INTO photos SELECT n, n FROM generate_series(1, 100) AS n");
    let pushed_down = "INSERT INTO photos (user_id) SELECT user_id FROM photos";
    for node in &nodes {
        let db = &mut node.superuser();
        for sql in
            ["INSERT INTO photos VALUES (1)", pushed_down, "SELECT otid_generate(), next_id(5)"]
        {
            assert_shows(&db.fails(sql, "55000"), &["another Citus node", "postgresql.conf"]);
        }
        db.run("SELECT otid_generate()");
    }
    nodes[1..].iter().for_each(|worker| add(db, "stop_metadata_sync_to_node", worker));
    assert_shows(&db.fails(pushed_down, "55000"), &["another Citus node"]);

    for (shard, node) in (0..).zip(&nodes) {
        node.reconfigure(&[&format!("shardid.shard_id = {shard}\nshardid.shards = '{shard}'")]);
    }
    let db = &mut nodes[0].superuser();
    db.run("ALTER TABLE photos ALTER id SET DEFAULT next_id()");
    the_workers_make_the_ids_of_a_colocated_insert(db, &[1, 2]);
}
