//! The real counter and leases in a simulated server. A failure names its seed.

mod disk;
mod preemption;
mod world;

use crate::logic::error::Kind;
use crate::logic::issue::Policy;
use crate::logic::lease::LEASE_MS;
use world::{Conditions, Counts, OTIDS, START_MS, World, YEAR_MS};

const WARN: Policy = Policy { max_lead_ms: 20, refuse_when_behind: false };
const REFUSE: Policy = Policy { refuse_when_behind: true, ..WARN };
const ALONE: Conditions = Conditions {
    policy: WARN,
    preemption_percent: 0,
    clock_steps: true,
    clock_frozen: false,
    commits_flush_leases: true,
};
const CROWDED: Conditions = Conditions { preemption_percent: 12, ..ALONE };

/// Short lives, since a counter is most at risk before its sequence is committed.
fn lives(conditions: Conditions) -> Vec<Counts> {
    let life = |seed| {
        let world = World::new(seed, conditions);
        for _ in 0..8 {
            (0..world.below(80)).for_each(|_| world.step());
            world.crash();
            // A clock that ran on would hide whatever the crash lost.
            world.move_clock(-[0, 200, 5000, YEAR_MS][world.below(4) as usize]);
        }
        world.counts.take()
    };
    (0..2000).map(life).collect()
}

#[test]
fn ticks_increase_through_clock_steps_crashes_and_interleavings() {
    let lives = lives(CROWDED);
    let total = |count: fn(&Counts) -> u64| lives.iter().map(count).sum::<u64>();
    let totals = [
        total(|life| life.ids),
        total(|life| life.preemptions),
        total(|life| life.pauses),
        total(|life| life.records_lost),
        total(|life| life.leases_on_floor),
        total(|life| life.rewinds),
    ];
    println!("IDs, preemptions, pauses, records lost, leases on the floor, rewinds: {totals:?}");
    assert!(totals.iter().all(|total| *total > 1000), "some fault was hardly tried");
}

#[test]
#[should_panic(expected = "went back")]
fn ticks_would_repeat_if_commits_did_not_flush_their_leases() {
    lives(Conditions { commits_flush_leases: false, ..CROWDED });
}

#[test]
fn bursts_stay_within_max_lead_and_never_look_like_a_wrong_clock() {
    for seed in 0..40 {
        let policy = Policy { max_lead_ms: seed as i64 % 4, ..REFUSE };
        let world = World::new(seed, Conditions { policy, clock_steps: false, ..CROWDED });
        (0..2000).for_each(|_| world.step());
        assert!(world.counts.take().pauses > 0, "seed {seed} had no burst");
    }
}

fn burst(world: &World, counter: usize, ids: usize) -> i64 {
    (0..ids).map(|_| world.take(0, counter).unwrap().unwrap().unix_ms()).last().unwrap()
}

#[test]
fn a_restart_after_a_burst_is_not_taken_for_a_wrong_clock() {
    for ids in 200..700 {
        let world = World::new(1, Conditions { policy: REFUSE, ..ALONE });
        burst(&world, 1, ids);
        world.end_transaction(0, true);
        world.crash();
        assert!(burst(&world, 1, 1) <= world.now_ms.get() + WARN.max_lead_ms + LEASE_MS + 1);
    }
}

#[test]
fn a_clock_that_is_back_or_frozen_costs_one_pause_a_millisecond_and_one_warning() {
    for clock_frozen in [false, true] {
        let world = World::new(1, Conditions { clock_frozen, ..ALONE });
        for episode in 1..=2 {
            let from_ms = burst(&world, 1, 1);
            world.move_clock(-5000);
            let to_ms = burst(&world, 1, 1000);
            let counts = world.counts.take();
            assert_eq!(
                (counts.pauses as i64, counts.warnings),
                (to_ms - from_ms, 1),
                "episode {episode}"
            );
            world.move_clock(10_000);
        }
    }
}

#[test]
fn a_refusal_lasts_only_while_the_clock_is_behind() {
    let world = World::new(1, Conditions { policy: REFUSE, ..ALONE });
    for counter in [OTIDS, 1] {
        burst(&world, counter, 1);
        world.move_clock(-5000);
        assert_eq!(world.take(0, counter).unwrap_err().0.kind, Kind::WrongState);
        world.move_clock(5000);
        assert!(burst(&world, counter, 1) <= START_MS + 1);
    }
}

#[test]
fn a_rewind_outlasts_a_crash() {
    let world = World::new(1, ALONE);
    world.move_clock(YEAR_MS);
    burst(&world, 1, 5000);
    world.end_transaction(0, true);
    world.now_ms.set(START_MS);
    world.rewind(0, 1);
    assert_eq!(burst(&world, 1, 1), START_MS);
    world.crash();
    assert!(burst(&world, 1, 1) <= START_MS + LEASE_MS + 1);
}

#[test]
fn shards_on_the_floor_do_not_push_each_other_ahead() {
    let world = World::new(1, ALONE);
    for counter in [1, 2, OTIDS] {
        assert_eq!(burst(&world, counter, 1), START_MS);
    }
}
