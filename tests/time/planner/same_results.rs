//! Random queries give the same rows with `shardid.enable_time_bounds` on and off.

use harness::{Connection, Server};
use rand::prelude::*;

/// A column, its decoder with `#` for the argument, and its layout. `narrow` has fewer than 63 bits.
const COLUMNS: [(&str, &str, &str); 3] = [
    ("id", "id_time(#)", "instagram"),
    ("narrow", "id_time(#, 'js53')", "js53"),
    ("sent", "otid_time(#)", "41/0/22@1970-01-01"),
];
const SOURCES: [&str; 10] = [
    "flat", "parted", "indexed", "guarded", "arms", "barrier", "grouped", "mixed", "padded",
    "parent",
];

const SCHEMA: &str = "
    CREATE TABLE flat (n serial, id bigint, narrow bigint, sent otid);
    INSERT INTO flat (id, narrow, sent) SELECT ids[1], ids[2], ids[3] FROM (
        SELECT array_agg(CASE place WHEN 'first' THEN id WHEN 'last' THEN max_id - id
                         ELSE id_floor('2025-03-09 08:00Z', layout) + id - 2 * ms END ORDER BY k) AS ids
        FROM unnest('{instagram,js53,41/0/22@0}'::id_layout[]) WITH ORDINALITY typed (typed, k),
             shardid.describe(typed), unnest('{first,middle,last}'::text[]) place,
             generate_series(0, 3) step, generate_series(0, 1) high,
             LATERAL (SELECT 1::bigint << shard_bits + sequence_bits) w (ms), LATERAL (SELECT step * ms + high * (ms - 1)) i (id)
        GROUP BY place, step, high UNION ALL SELECT NULL) rows;
    CREATE INDEX ON flat (id); CREATE INDEX ON flat (narrow); CREATE INDEX ON flat (sent);
    CREATE TABLE parted (LIKE flat INCLUDING INDEXES) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF parted FOR VALUES FROM (MINVALUE) TO (id_floor('2025-03-09 08:00Z'));
    CREATE TABLE mid PARTITION OF parted FOR VALUES FROM (id_floor('2025-03-09 08:00Z')) TO (id_floor('2025-03-09 08:00:00.001Z'));
    CREATE TABLE rest PARTITION OF parted DEFAULT; CREATE INDEX ON rest (id_time(id));
    CREATE TABLE indexed (LIKE flat); CREATE INDEX ON indexed ((n % 2), id_time(id)); CREATE INDEX ON indexed (sent);
    CREATE INDEX ON indexed (n) WHERE otid_time(sent) > '2025-03-09 08:00Z';
    CREATE TABLE guarded (LIKE flat INCLUDING INDEXES);
    INSERT INTO parted TABLE flat; INSERT INTO indexed TABLE flat; INSERT INTO guarded TABLE flat;
    ALTER TABLE guarded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE POLICY p ON guarded USING (n % 3 = 0 OR id_time(id) > '2025-03-09 07:59:59.9995Z');
    CREATE VIEW arms AS TABLE flat UNION ALL TABLE parted UNION ALL SELECT * FROM indexed WHERE n > 3;
    CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM parted WHERE n % 4 > 0;
    CREATE VIEW grouped AS SELECT DISTINCT * FROM flat;
    CREATE VIEW mixed AS SELECT n, id + 0 AS id, narrow, sent FROM flat UNION ALL (TABLE indexed OFFSET 0)
        UNION ALL SELECT 0, id_floor('2025-03-09 08:00Z'), NULL, NULL UNION ALL TABLE barrier;
    CREATE VIEW padded AS SELECT a.n, b.id, b.narrow, b.sent FROM flat a
        LEFT JOIN (SELECT n, id, coalesce(narrow, 0) AS narrow, sent FROM indexed) b ON b.n = a.n + 3;
    CREATE TABLE parent (LIKE flat);
    CREATE TABLE child (extra int, CHECK (id_time(id) >= '2025-03-09 08:00Z')) INHERITS (parent); CREATE INDEX ON child (id);
    INSERT INTO parent TABLE flat; INSERT INTO child SELECT * FROM flat WHERE id >= id_floor('2025-03-09 08:00Z');
    CREATE TABLE times (at timestamptz);
    INSERT INTO times VALUES (NULL), ('infinity'), ('-infinity'), ('2025-03-09 08:00Z'), ('2025-03-09 08:00:00.0005Z');
    SET TimeZone = 'America/Los_Angeles'; SET jit = off";

struct Queries {
    random: StdRng,
    /// For each column: its layout's first and last time, and the one in the middle of the rows.
    landmarks: Vec<Vec<String>>,
}

impl Queries {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).unwrap()
    }

    fn time(&mut self, column: usize, in_join: bool) -> String {
        let landmark = self.landmarks[column].choose(&mut self.random).unwrap().clone();
        let micros =
            self.pick(&[-2000, -1001, -1000, -999, -1, 0, 0, 0, 1, 500, 999, 1000, 1001, 2000]);
        let near = format!("timestamptz '{landmark}' + interval '{micros} microseconds'");
        match self.random.random_range(0..12) {
            0..3 if in_join => "at".into(),
            0..5 => near,
            5 => format!("timestamptz '{landmark}'"),
            6 => format!("(SELECT {near})"),
            7 => format!("({near})::timestamp"),
            8 => format!("({near})::date"),
            9 => "$1".into(),
            _ => self
                .pick(&[
                    "'infinity'",
                    "'-infinity'",
                    "NULL",
                    "nullif(now(), now())",
                    "date 'infinity'",
                    "date '5874897-12-31'",
                    "timestamp '294276-12-31 23:59:59.999999'",
                    "timestamptz '294276-12-31 23:59:59.999999Z'",
                    "timestamp '4714-11-24 00:00 BC'",
                ])
                .into(),
        }
    }

    fn condition(&mut self, depth: u32, in_join: bool) -> String {
        if depth > 0 && self.random.random_bool(0.6) {
            let shape = self.pick(&[
                "(A AND B)",
                "(A OR B)",
                "(A OR B)",
                "NOT (A)",
                "(A) IS NULL",
                "(A) IS NOT TRUE",
                "(A AND n % 2 = 0)",
            ]);
            let [a, b] = [(); 2].map(|()| self.condition(depth - 1, in_join));
            return shape
                .replace("B)", "\0)")
                .replacen("(A", &format!("({a}"), 1)
                .replace('\0', &b);
        }
        let column = self.random.random_range(0..COLUMNS.len());
        let decoded = COLUMNS[column].1.replace('#', COLUMNS[column].0);
        let [time, other] = [(); 2].map(|()| self.time(column, in_join));
        match self.pick(&["<", "<=", "=", ">=", ">", "<>", "BETWEEN", "NOT BETWEEN"]) {
            between if between.ends_with("BETWEEN") => {
                format!("{decoded} {between} {time} AND {other}")
            }
            operator if self.random.random() => format!("{decoded} {operator} {time}"),
            operator => format!("{time} {operator} {decoded}"),
        }
    }

    fn query(&mut self) -> String {
        let source = self.pick(&SOURCES);
        let [on, filter] = [(); 2].map(|()| self.condition(2, true));
        let alone = self.condition(2, false);
        match self.pick(&[
            "",
            "",
            "",
            "JOIN",
            "LEFT JOIN",
            "RIGHT JOIN",
            "FULL JOIN",
            "EXISTS",
            "NOT EXISTS",
            "UPDATE",
        ]) {
            "UPDATE" if SOURCES[..4].contains(&source) => {
                format!("UPDATE {source} SET n = n WHERE {alone} RETURNING n")
            }
            "" | "UPDATE" => format!("SELECT n FROM {source} WHERE {alone}"),
            "FULL JOIN" => format!(
                "SELECT n, at FROM times FULL JOIN {source} ON id_time(id) = at WHERE {filter}"
            ),
            test if test.ends_with("EXISTS") => {
                format!("SELECT at FROM times WHERE {test} (SELECT FROM {source} WHERE {on})")
            }
            join if self.random.random() => {
                format!("SELECT n, at FROM times {join} {source} ON {on}")
            }
            join => format!("SELECT n, at FROM times {join} {source} ON {on} WHERE {filter}"),
        }
    }
}

/// The sorted rows, and the plan.
fn run(db: &mut Connection, bounds: &str, query: &str, argument: &str) -> (Vec<String>, String) {
    db.run(&format!("DEALLOCATE ALL; SET shardid.enable_time_bounds = {bounds}; PREPARE q (timestamptz) AS {query}"));
    let mut rows = db.rows(&format!("EXECUTE q ({argument})"));
    rows.sort();
    (rows, db.text(&format!("EXPLAIN (COSTS OFF) EXECUTE q ({argument})")))
}

/// `QUERIES=100000` runs longer.
#[test]
fn no_random_query_gives_other_rows() {
    let server = Server::start();
    let mut db = server.owner();
    db.run(SCHEMA);
    let landmarks = COLUMNS.map(|(_, _, layout)| {
        db.rows(&format!("SELECT unnest(ARRAY[epoch, last_time, '2025-03-09 08:00Z']) FROM shardid.describe('{layout}')"))
    });
    let mut queries = Queries { random: StdRng::seed_from_u64(12), landmarks: landmarks.into() };
    let count = std::env::var("QUERIES").map_or(800, |count| count.parse().unwrap());
    let (mut replanned, mut with_rows) = (0, 0);
    for _ in 0..count {
        let query = queries.query();
        let argument = format!(
            "timestamptz '2025-03-09 08:00Z' + interval '{} us'",
            queries.pick(&[-1, 0, 1, 1000])
        );
        let argument = queries.pick(&[&argument, &argument, "NULL", "'infinity'"]);
        let settings = format!(
            "SET plan_cache_mode = force_{}_plan; SET enable_seqscan = {}",
            queries.pick(&["generic", "custom"]),
            queries.pick(&["on", "off"])
        );
        db.run(&settings);
        let [(expected, old_plan), (rows, plan)] =
            ["off", "on"].map(|bounds| run(&mut db, bounds, &query, argument));
        assert_eq!(rows, expected, "{settings}; {query}\n$1 = {argument}\n{plan}");
        replanned += usize::from(plan != old_plan);
        with_rows += usize::from(!rows.is_empty());
    }
    assert!(replanned.min(with_rows) > count / 2, "{replanned} other plans, {with_rows} with rows");
}
