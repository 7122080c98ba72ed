//! The one `setval` of the generator, stalled and cancelled.

use std::thread;
use std::time::Duration;

use harness::{History, Setup, assert_increasing, assert_shows, wait_until};
use postgres::error::SqlState;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::sql_server;

/// 16 bits of sequence, so that callers accept as many ticks as any can.
const WIDE: &str = "next_id(0, 'mastodon')";

/// Which of the two raises is held between its look at the counter and its `setval`.
#[derive(Clone, Copy)]
enum Raise {
    /// Out of a millisecond that is full. It waits to raise the floor.
    Checked,
    /// Into the next millisecond of the clock, which then steps back. It waits to read the floor.
    Routine,
}

/// While a raiser is held, `lost` draws go unused, as those of cancelled calls do, and another connection
/// takes IDs until it must wait too.
fn stall_a_raiser(raise: Raise, number: i64, lost: i64, accepted: usize) {
    let server = sql_server(Setup { movable_clock: true, ..Setup::default() });
    let (mut db, mut raiser, mut other) = (server.superuser(), server.owner(), server.owner());
    server.set_clock("2030-01-01 00:00:00");
    db.run(&format!("SELECT setval('shardid.ticks_0', (1893456000000 << 20) + {number})"));
    let call = match raise {
        Raise::Checked => {
            db.run("BEGIN; SELECT shardid._lock(65)");
            // This layout has one ID a millisecond, so its caller always raises.
            "next_id(0, '48/0/0@0') << 16"
        }
        Raise::Routine => {
            db.run("SELECT next_id(1)");
            db.run("BEGIN; ALTER SEQUENCE shardid.all_shards_copy OWNED BY NONE");
            server.set_clock("2030-01-01 00:00:00.0015");
            WIDE
        }
    };
    let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted";

    let raised = thread::spawn(move || raiser.int(&format!("SELECT {call}")));
    wait_until("the raiser stalls", || db.int(waiting) == 1);
    server.set_clock("2030-01-01 00:00:00");
    db.run(&format!("SELECT count(nextval('shardid.ticks_0')) FROM generate_series(1, {lost})"));
    let taken = thread::spawn(move || {
        other.ints(&format!("SELECT {WIDE} FROM generate_series(1, {accepted} + 100)"))
    });
    wait_until("the other waits", || taken.is_finished() || db.int(waiting) == 2);
    db.run("COMMIT");

    let (raised, mut ids) = (raised.join().unwrap(), taken.join().unwrap());
    ids.extend(db.ints(&format!("SELECT {WIDE} FROM generate_series(1, 100)")));
    ids.insert(accepted, raised);
    assert_increasing(&ids);
}

#[test]
fn others_cannot_pass_a_stalled_raiser_by_taking_ids() {
    stall_a_raiser(Raise::Checked, 63_000, 0, 65_535 - 63_002);
    stall_a_raiser(Raise::Routine, 63_000, 0, 65_535 - 63_001);
}

#[test]
fn others_cannot_pass_a_stalled_raiser_when_lost_draws_run_into_the_next_millisecond() {
    for raise in [Raise::Checked, Raise::Routine] {
        stall_a_raiser(raise, (1 << 20) - 10, 63_000, 65_535 - 62_992);
    }
}

#[test]
fn cancels_at_random_moments_repeat_no_id_and_leave_no_lock() {
    let server = sql_server(Setup::default());
    let mut admin = server.superuser();
    let mut ids: Vec<i64> = thread::scope(|scope| {
        let writers = [(); 3].map(|()| {
            let mut db = server.owner();
            scope.spawn(move || {
                let (mut ids, mut cancels) = (Vec::new(), 0);
                // Four IDs a millisecond, so that most of the time goes on raising.
                let batch =
                    "SELECT array_agg(next_id(5, '41/13/2@2020-01-01')) FROM generate_series(1, 8)";
                while cancels < 100 || ids.len() < 100 {
                    match db.client.query_one(batch, &[]) {
                        Ok(row) => ids.extend(row.get::<_, Vec<i64>>(0)),
                        Err(error) if error.code() == Some(&SqlState::QUERY_CANCELED) => {
                            cancels += 1
                        }
                        Err(error) => panic!("{error:?}"),
                    }
                }
                assert_increasing(&ids);
                (ids, db)
            })
        });
        let mut random = SmallRng::seed_from_u64(1);
        while !writers.iter().all(|writer| writer.is_finished()) {
            thread::sleep(Duration::from_micros(random.random_range(0..3000)));
            admin
                .run("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE usename = 'owner'");
        }
        let (ids, _still_open): (Vec<_>, Vec<_>) =
            writers.map(|writer| writer.join().unwrap()).into_iter().unzip();
        assert_eq!(admin.int("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"), 0);
        ids.concat()
    });
    ids.sort();
    assert_increasing(&ids);
}

#[test]
fn remainders_are_even_where_two_shards_take_turns_on_a_counter() {
    let server = sql_server(Setup::default());
    let mut db = server.owner();
    db.run("CREATE TABLE slow AS SELECT next_id(5 + n % 2 * 64) AS id, pg_sleep(0.001)::text FROM generate_series(1, 800) n");
    let counts = db.ints("SELECT count(*) FROM slow GROUP BY id_shard(id), id % 2");
    assert!(counts.len() == 4 && counts.iter().all(|count| *count > 120), "{counts:?}");
}

#[test]
fn a_rewind_names_the_shards_that_share_the_counter() {
    let server = sql_server(Setup::default());
    let mut db = server.owner();
    db.run("SELECT shardid.advance(69, id_floor(now() + '30 min')), shardid.advance(6, id_floor(now() + '10 min'))");
    let of_another = db.int("SELECT next_id(69)");
    db.notices();
    assert!(db.holds(&format!("SELECT shardid.rewind(133) @> {of_another}")));
    assert_shows(&db.notices().concat(), &["every shard that is 5 modulo 64", "5, 69, 133"]);
    let floor = "SELECT to_timestamp(last_value / 1000.0) - now() BETWEEN '9 min' AND '11 min' FROM shardid.all_shards_copy";
    assert!(db.holds(floor));
}

#[test]
fn a_standby_makes_random_otids_and_shows_status() {
    let primary = sql_server(Setup::default());
    primary.owner().run("SELECT next_id(5)");
    let standby = primary.standby();
    let mut db = standby.owner();
    assert_eq!(db.rows("SELECT kind, state FROM shardid.status"), ["5 mod 64|ok", "otid|ok"]);
    assert!(db.holds(
        "SELECT otid_time(otid_generate()) BETWEEN now() - '1 ms'::interval AND clock_timestamp()"
    ));
    db.fails("SELECT next_id(5)", "25006");
}

/// `nextval` writes the log only every 32 ticks, and this `SELECT` takes one of those in between.
#[test]
fn a_bare_select_that_writes_nothing_to_its_counter_is_safe() {
    let settings = &["autovacuum = off", "wal_writer_delay = 10s"];
    let mut server = sql_server(Setup { movable_clock: true, settings, ..Setup::default() });
    for (minute, call) in
        ["next_id(0, 'mastodon')", "next_id(5)", "otid_generate()"].iter().enumerate()
    {
        let (mut open, mut bare) = (server.owner(), server.owner());
        let select = format!("SELECT {call}");
        // Reading the catalogs for the first time can write the log too.
        bare.run(&select);
        server.set_clock(&format!("2035-01-01 00:0{minute}:00"));
        open.run(&format!("BEGIN; {select}; {select}"));
        let id = bare.int(&select);
        server.set_clock("2034-01-01 00:00:00");
        server.crash_and_restart();
        assert!(server.owner().int(&select) > id, "{call}");
    }
}

/// With a cache, a raiser would reckon from a value that others have long passed, and lower the counter.
#[test]
fn a_counter_that_was_altered_so_that_it_could_repeat_is_refused_until_it_is_put_right() {
    let server = sql_server(Setup { movable_clock: true, ..Setup::default() });
    let (mut db, mut history) = (server.owner(), History::default());
    let mut changes = vec![("CACHE 20", "CACHE 1"), ("INCREMENT -1", "INCREMENT 1")];
    if server.installation.major() >= 15 {
        changes.push(("SET UNLOGGED", "SET LOGGED"));
    }
    history.take_all(&mut db);
    server.set_clock("-3600");
    for (harm, cure) in changes {
        for (name, call) in [("ticks_5", "next_id(5)"), ("ticks_otid", "otid_generate()")] {
            db.run(&format!("ALTER SEQUENCE shardid.{name} {harm}"));
            assert_shows(&db.fails(&format!("SELECT {call}"), "55000"), &[name, cure]);
            db.run(&format!("ALTER SEQUENCE shardid.{name} {cure}"));
            db.run("SELECT shardid.advance_all('1 ms')");
            history.take_all(&mut db);
        }
    }
}

#[test]
fn an_altered_counter_is_noticed_within_seconds_of_routine_raises() {
    let server = sql_server(Setup { movable_clock: true, ..Setup::default() });
    let mut db = server.owner();
    server.set_clock("2030-01-01 00:00:00");
    db.run("SELECT next_id(5); ALTER SEQUENCE shardid.ticks_5 CACHE 20");
    server.set_clock("2030-01-01 00:00:04.1");
    // This renews the floor.
    db.run("SELECT next_id(6)");
    db.fails("SELECT next_id(5)", "55000");
}
