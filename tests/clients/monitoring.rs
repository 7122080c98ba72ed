//! `examples/monitoring`: the exporter reads real servers, and promtool runs the alerts on what it exported.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use harness::{
    Edition, Server, Setup, assert_shows, from_script, output_of, project_path, steps, wait_until,
};
use serde_json::json;

struct Exporter(Child);

impl Drop for Exporter {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn program(name: &str) -> Command {
    let mut command = Command::new(from_script("SHARDID_PROMETHEUS").join(name));
    command.env_clear().current_dir(project_path("examples/monitoring"));
    command
}

/// The samples of one scrape, as a role without privileges.
fn scrape(server: &Server) -> Vec<String> {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let source = format!("host={} user=watcher dbname=app sslmode=disable", server.dir().display());
    let mut command = program("prometheus-postgres-exporter");
    command.arg("--extend.query-path=queries.yaml").arg(format!("--web.listen-address={address}"));
    command.env("DATA_SOURCE_NAME", source).stderr(Stdio::null());
    let mut exporter = Exporter(command.spawn().unwrap());
    wait_until("the exporter listens", || {
        assert!(exporter.0.try_wait().unwrap().is_none(), "{command:?} exited");
        TcpStream::connect(address).is_ok()
    });

    let (mut stream, mut page) = (TcpStream::connect(address).unwrap(), String::new());
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut page).unwrap();
    assert_shows(&page, &["\npg_up 1\n"]);
    page.lines().filter(|line| line.starts_with("shardid_")).map(String::from).collect()
}

/// Has the servers, named 0, 1 and so on, stay as they are. Each expected alert is its name, server
/// and shard, and the minute from which it fires.
#[track_caller]
fn assert_alerts(servers: &[&Server], expected: &[(&str, &str, &str, u32)]) {
    let mut series = Vec::new();
    for (instance, server) in servers.iter().enumerate() {
        for sample in scrape(server).into_iter().chain(["up{} 1".into()]) {
            let (name, value) = sample.rsplit_once(' ').unwrap();
            let name = name.replace('{', &format!(r#"{{job="shardid",instance="{instance}","#));
            let value: f64 = value.parse().unwrap();
            series.push(json!({ "series": name, "values": format!("{value}+0x20") }));
        }
    }
    let checks = [0, 1, 5, 15].map(|minute| {
        let firing = expected.iter().filter(|alert| alert.3 <= minute);
        let samples = firing.map(|(name, instance, shard, _)| {
            let labels = [("alertname", name), ("instance", instance), ("shard_id", shard)];
            let labels = labels.iter().filter(|label| !label.1.is_empty());
            let labels: Vec<_> =
                labels.map(|(label, value)| format!("{label}={value:?}")).collect();
            json!({ "labels": format!("{{{}}}", labels.join(",")), "value": 1 })
        });
        json!({
            "expr": r#"count by (alertname, instance, shard_id) (ALERTS{alertstate="firing"})"#,
            "eval_time": format!("{minute}m"),
            "exp_samples": samples.collect::<Vec<_>>(),
        })
    });
    let test = json!({
        "rule_files": [project_path("examples/monitoring/alerts.yaml")],
        "tests": [{ "interval": "1m", "input_series": series, "promql_expr_test": checks }],
    });
    let path = servers[0].dir().join("alerts-test.json");
    fs::write(&path, test.to_string()).unwrap();
    output_of(
        program("promtool").args(["test", "rules"]).arg(path).env("TMPDIR", servers[0].dir()),
    );
}

fn watched(setup: Setup) -> Server {
    let server = setup.start();
    server.superuser().run("CREATE ROLE watcher LOGIN");
    server
}

#[test]
fn a_lead_alerts_on_the_primary_alone() {
    let [query] = steps("docs/operations/monitoring.md", "What to watch");
    let settings = &["shardid.shards = '5'"];
    let server = watched(Setup { movable_clock: true, settings, ..Setup::default() });
    let mut db = server.owner();
    server.set_clock("2030-01-01 00:00:10");
    db.run("SELECT next_id(5), otid_generate()");
    assert_eq!(db.text(&query), "");
    assert_alerts(&[&server], &[]);

    // To a counter, a small step back is the same as a burst.
    server.set_clock("2030-01-01 00:00:09.2");
    assert_shows(&db.text(&query), &["shard|5|ok", "otid||ok"]);
    assert_alerts(
        &[&server],
        &[("ShardidOverloaded", "0", "5", 1), ("ShardidOverloaded", "0", "", 1)],
    );

    server.set_clock("2030-01-01 00:00:00");
    assert_shows(&db.text(&query), &["shard|5|clock_behind", "otid||clock_behind"]);
    let standby = server.standby();
    standby.set_clock("2030-01-01 00:00:00");
    assert_alerts(
        &[&server, &standby],
        &[("ShardidClockBehind", "0", "5", 0), ("ShardidClockBehind", "0", "", 0)],
    );
}

#[test]
fn a_shard_alerts_unless_one_server_has_it() {
    let [old, new] = [(); 2].map(|()| watched(Setup::default()));
    let (mut from, mut to) = (old.owner(), new.owner());
    from.run("SELECT next_id(5), next_id(6), otid_generate()");
    to.run("SELECT next_id(7), otid_generate()");
    let token = from.text("CALL shardid.release(5, NULL)");
    old.reconfigure(&["shardid.shards = '5'"]);
    new.reconfigure(&["shardid.shards = '7'"]);
    // The SQL edition cannot tell which shard has used a counter that has none listed.
    let both = [("ShardidNoWriter", "0", "5", 15), ("ShardidNoWriter", "0", "6", 15)];
    assert_alerts(&[&old, &new], if Edition::is_native() { &both } else { &both[..1] });

    new.reconfigure(&["shardid.shards = '5-7'"]);
    to.run(&format!("SELECT shardid.adopt('{token}'); SELECT next_id(6)"));
    wait_until("the adopted shard has no lead", || {
        to.holds("SELECT max(lead) = '0' FROM shardid.status")
    });
    assert_alerts(&[&old, &new], &[]);

    // In the SQL edition, shards 7 and 71 share a counter.
    old.reconfigure(&["shardid.shards = 'all'"]);
    old.owner().run("SELECT next_id(71)");
    let shared = [("ShardidTwoWriters", "", "6", 0)];
    assert_alerts(&[&old, &new], if Edition::is_native() { &shared } else { &[] });
    old.reconfigure(&["shardid.shards = '6, 71'"]);
    assert_alerts(&[&old, &new], &shared);
}

#[test]
fn a_database_without_the_view_alerts() {
    assert_shows(
        &output_of(program("promtool").args(["check", "config", "prometheus.yaml"])),
        &["5 rules found"],
    );
    let server = watched(Setup { without_extension: true, ..Setup::default() });
    assert_alerts(&[&server], &[("ShardidNoStatus", "0", "", 5)]);
}
