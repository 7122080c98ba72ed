//! The real counter in a simulated server. A failure names its seed.

mod backend;
mod events;
mod keys;
mod operator;
mod oracle;
mod preemption;
mod storage;
mod world;

use std::fs;

use crate::counter::commit::Ending;
use crate::counter::marks::REACHED;
use crate::counter::policy::{LEASE_MS, Policy, SKEW_MS};
use crate::counter::tick::Tick;
use crate::error::Kind;
use events::Life;
use keys::OTIDS;
use storage::START_MS;
use world::{Conditions, Counts, DAY_MS};

const WARN: Policy = Policy { max_lead_ms: 20, refuse_when_behind: false };
const REFUSE: Policy = Policy { refuse_when_behind: true, ..WARN };
const ALONE: Conditions = Conditions {
    policy: WARN,
    preemption_percent: 0,
    meddling: true,
    clock_frozen: false,
    commits_flush_leases: true,
    adds_margins: true,
};
const CROWDED: Conditions = Conditions { preemption_percent: 12, ..ALONE };

/// Short lives, since a counter is most at risk before its sequence is committed. `SEEDS` in the
/// environment asks for more of them.
fn lives(conditions: Conditions) -> Vec<Counts> {
    let life = |seed: u64| {
        let preemption_percent = [0, 2, conditions.preemption_percent][seed as usize % 3];
        let policy = Policy { max_lead_ms: [20, 300][seed as usize / 3 % 2], ..conditions.policy };
        let life = Life::new(seed, Conditions { policy, preemption_percent, ..conditions });
        life.vary();
        for _ in 0..6 {
            (0..life.below(life.pick(&[4, 12, 60]))).for_each(|_| life.step());
            life.upheaval();
            // A clock that ran on would hide whatever was lost.
            life.move_clock(-life.pick(&[0, 0, 200, 5000, DAY_MS]));
        }
        life.counts.take()
    };
    let seeds = std::env::var("SEEDS").map_or(10_000, |seeds| seeds.parse().unwrap());
    (0..seeds).map(life).collect()
}

/// The text of every `reached("…")` in the counter's source.
fn marks() -> Vec<String> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/counter")).unwrap();
    let source: String =
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    source.split("reached(\"").skip(1).map(|rest| rest.split('"').next().unwrap().into()).collect()
}

#[test]
fn the_promise_holds_through_every_event_and_every_rare_branch() {
    let lives = lives(CROWDED);
    let total = |count: fn(&Counts) -> u64| lives.iter().map(count).sum::<u64>();
    let totals = [
        ("IDs", total(|life| life.ids)),
        ("preemptions", total(|life| life.preemptions)),
        ("pauses", total(|life| life.pauses)),
        ("records lost", total(|life| life.records_lost)),
        ("counters saved by a margin", total(|life| life.saved_by_margin)),
        ("hand-offs", total(|life| life.hand_offs)),
        ("drops", total(|life| life.drops)),
        ("restores", total(|life| life.restores)),
    ];
    println!("{totals:?}");
    assert!(totals.iter().all(|(_, total)| *total > 1000), "some fault was hardly tried");

    let (mut marks, reached) = (marks(), REACHED.take());
    assert!(marks.len() >= reached.len() && !reached.is_empty());
    marks.retain(|mark| !reached.contains(mark.as_str()));
    assert!(marks.is_empty(), "no seed reached {marks:?}");
}

#[test]
#[should_panic(expected = "went back")]
fn ticks_would_repeat_if_commits_did_not_flush_their_leases() {
    lives(Conditions { commits_flush_leases: false, ..CROWDED });
}

#[test]
#[should_panic(expected = "Tick(")]
fn ticks_would_repeat_without_the_margin_after_a_recovery() {
    lives(Conditions { adds_margins: false, ..CROWDED });
}

#[test]
fn bursts_stay_within_max_lead_and_never_look_like_a_wrong_clock() {
    for seed in 0..40 {
        let policy = Policy { max_lead_ms: seed as i64 % 4, ..REFUSE };
        let life = Life::new(seed, Conditions { policy, meddling: false, ..CROWDED });
        (0..2000).for_each(|_| life.step());
        assert!(life.counts.take().pauses > 0, "seed {seed} had no burst");
    }
}

fn burst(life: &Life, counter: usize, ids: usize) -> i64 {
    (0..ids).map(|_| life.backend(0).take(counter).unwrap().unwrap().unix_ms()).last().unwrap()
}

#[test]
fn a_restart_after_a_burst_is_not_taken_for_a_wrong_clock() {
    for ids in 200..700 {
        let life = Life::new(1, Conditions { policy: REFUSE, ..ALONE });
        burst(&life, 1, ids);
        life.backend(0).end(Ending::Commit);
        life.restart();
        assert!(burst(&life, 1, 1) <= life.now_ms.get() + WARN.ordinary_lead_ms() + 1);
    }
}

#[test]
fn recoveries_neither_add_up_nor_look_like_a_wrong_clock() {
    let life = Life::new(1, Conditions { policy: REFUSE, ..ALONE });
    for recovery in 0..100 {
        life.crash();
        // Two servers take turns, and a recovery lasts as long as a lease.
        life.move_clock(LEASE_MS + 1 + [SKEW_MS, -SKEW_MS][recovery % 2]);
        let lead_ms = burst(&life, 1, 1) - life.now_ms.get();
        assert!((WARN.margin_ms()..=WARN.margin_ms() + SKEW_MS + 1).contains(&lead_ms));
        life.backend(0).end(Ending::Commit);
    }
}

#[test]
fn a_burst_does_not_keep_the_lead_of_a_margin() {
    let life = Life::new(1, ALONE);
    life.crash();
    let mut lead_ms = 0;
    while life.now_ms.get() < START_MS + 2200 {
        lead_ms = burst(&life, 1, 1) - life.now_ms.get();
    }
    assert!(lead_ms <= WARN.ordinary_lead_ms() + 1, "{lead_ms}");
}

#[test]
fn a_clock_that_is_back_or_frozen_costs_one_pause_a_millisecond_and_one_warning() {
    for clock_frozen in [false, true] {
        let life = Life::new(1, Conditions { clock_frozen, ..ALONE });
        for episode in 1..=2 {
            let from_ms = burst(&life, 1, 1);
            life.move_clock(-5000);
            let to_ms = burst(&life, 1, 1000);
            let counts = life.counts.take();
            assert_eq!(
                (counts.pauses as i64, counts.warnings),
                (to_ms - from_ms, 1),
                "episode {episode}"
            );
            life.move_clock(10_000);
        }
    }
}

#[test]
fn a_refusal_lasts_only_while_the_clock_is_behind() {
    let life = Life::new(1, Conditions { policy: REFUSE, ..ALONE });
    for counter in [OTIDS, 1] {
        burst(&life, counter, 1);
        life.move_clock(-5000);
        assert_eq!(life.backend(0).take(counter).unwrap_err().0.kind, Kind::WrongState);
        life.move_clock(5000);
        assert!(burst(&life, counter, 1) <= START_MS + 1);
    }
}

#[test]
fn a_rewind_outlasts_a_crash() {
    let life = Life::new(1, ALONE);
    life.move_clock(365 * DAY_MS);
    burst(&life, 1, 5000);
    life.backend(0).end(Ending::Commit);
    life.now_ms.set(START_MS);
    operator::rewind(&life.backend(0), Some(1)).unwrap();
    life.backend(0).end(Ending::Commit);
    assert_eq!(burst(&life, 1, 1), START_MS);
    life.crash();
    assert!(burst(&life, 1, 1) <= START_MS + WARN.margin_ms() + 1);
}

#[test]
fn shards_on_the_floor_do_not_push_each_other_ahead() {
    let life = Life::new(1, ALONE);
    for counter in [1, 2, OTIDS] {
        assert_eq!(burst(&life, counter, 1), START_MS);
    }
}

// Those below need more coincidences than the seeds bring. The oracle judges them all the same.

#[test]
fn the_promise_holds_for_a_counter_that_the_floor_put_just_ahead_when_another_is_rewound() {
    let life = Life::new(1, ALONE);
    let backend = life.backend(0);
    burst(&life, 1, 1);
    assert!(backend.end(Ending::Prepare));
    life.move_clock(150);
    burst(&life, 1, 5);
    assert!(backend.end(Ending::Commit));
    let prepared = life.prepared.take().remove(0);
    life.finish(&prepared, true);
    assert!(life.has_committed_sequence(1));
    life.restart();

    life.move_clock(DAY_MS);
    burst(&life, 2, 1);
    life.move_clock(-DAY_MS);
    operator::rewind(&life.backend(0), Some(2)).unwrap();
    burst(&life, 1, 1);
}

#[test]
fn the_promise_holds_for_a_counter_whose_rewind_rolled_back_when_another_is_rewound() {
    let life = Life::new(1, ALONE);
    life.crowded.set(true);
    life.move_clock(10_000);
    burst(&life, 1, 1);
    assert!(life.backend(0).end(Ending::Commit));
    life.move_clock(DAY_MS);
    burst(&life, 1, 1);
    life.move_clock(50 - DAY_MS);
    operator::rewind(&life.backend(0), Some(1)).unwrap();
    life.backend(0).roll_back();

    life.move_clock(-5000);
    operator::rewind(&life.backend(0), Some(2)).unwrap();
    assert!(life.backend(0).end(Ending::Commit));
    life.crash();
    burst(&life, 1, 1);
}

#[test]
fn the_promise_holds_for_an_adopter_whose_counter_another_transaction_rewinds() {
    let life = Life::new(1, ALONE);
    let (adopter, other) = (life.backend(0), life.backend(1));
    operator::advance(&adopter, 1, Tick::new(START_MS + DAY_MS, 0)).unwrap();
    while life.offers.borrow()[1].is_none() {
        operator::release(&adopter, 1).unwrap();
    }
    operator::adopt(&adopter, 1).unwrap();
    burst(&life, 1, 1);
    operator::rewind(&other, Some(1)).unwrap();
    assert!(other.end(Ending::Commit));
    burst(&life, 1, 20);
    assert!(adopter.end(Ending::Commit));
    life.crash();
    life.move_clock(-5000);
    burst(&life, 1, 1);
}

#[test]
fn the_promise_holds_for_ids_on_the_floor_after_an_adoption_whose_commit_did_not_wait() {
    for seed in 0..20 {
        let life = Life::new(seed, ALONE);
        let (adopter, other) = (life.backend(0), life.backend(1));
        life.crowded.set(true);
        while life.offers.borrow()[1].is_none() {
            operator::release(&adopter, 1).unwrap();
        }
        // The floor is then far enough ahead that the shard's lease needs no record.
        life.move_clock(500);
        burst(&life, 2, 1);
        assert!(adopter.end(Ending::Commit));
        life.move_clock(-400);

        operator::adopt(&adopter, 1).unwrap();
        adopter.work().asynchronous = true;
        assert!(adopter.end(Ending::Commit));
        other.take(1).unwrap();
        assert!(other.end(Ending::Commit));
        life.crash();
        assert!(!life.relations().fences[1].committed.fenced, "the adoption was lost");
    }
}
