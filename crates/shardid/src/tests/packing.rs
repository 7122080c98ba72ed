//! Fields into IDs and back, for any layout.

use proptest::prelude::*;

use super::{assert_refused, seeded, up_to};
use crate::counter::rule::{Draw, Rule, tick_past_otid};
use crate::counter::tick::Tick;
use crate::error::Kind;
use crate::layout::{Layout, Parts};
use crate::otid;
use crate::text::layout::parse;

fn layouts() -> impl Strategy<Value = Layout> {
    (up_to(31), up_to(31), up_to(51), up_to(Layout::MAX_EPOCH_MS)).prop_map(
        |(shard, sequence, time, epoch_ms)| {
            Layout::new(
                (time + 1).min(64 - shard - sequence) as u32,
                shard as u32,
                sequence as u32,
                epoch_ms,
            )
            .unwrap()
        },
    )
}

type Fields = (i64, i64, i64);

/// A layout and two sets of fields. The ranges come from the widths alone.
fn cases() -> impl Strategy<Value = (Layout, Fields, Fields)> {
    layouts().prop_flat_map(|layout| {
        let (shard_bits, sequence_bits) = (layout.shard_bits(), layout.sequence_bits());
        let time_bits = layout.time_bits().min(63 - shard_bits - sequence_bits);
        let field = |bits: u32| up_to((1 << bits) - 1);
        let fields = || {
            (
                field(time_bits).prop_map(move |ms| layout.epoch_ms() + ms),
                field(shard_bits),
                field(sequence_bits),
            )
        };
        (Just(layout), fields(), fields())
    })
}

fn make(layout: Layout, (unix_ms, shard, sequence): Fields) -> i64 {
    layout.make(unix_ms, shard, sequence).unwrap()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn fields_round_trip_and_sort_as_their_ids((layout, a, b) in cases()) {
        let id = make(layout, a);
        prop_assert!(id >= 0);
        prop_assert_eq!(layout.decode(id), Ok(Parts { unix_ms: a.0, shard: a.1 as i32, sequence: a.2 as i32 }));
        prop_assert_eq!(id.cmp(&make(layout, b)), a.cmp(&b));
    }

    #[test]
    fn one_past_either_end_of_a_field_is_refused((layout, (unix_ms, shard, sequence), _) in cases()) {
        for bad in [layout.epoch_ms() - 1, layout.last_ms() + 1, i64::MIN, i64::MAX] {
            assert_refused(layout.make(bad, shard, sequence), Kind::InvalidParameter, "has times from");
        }
        for bad in [-1, 1 << layout.shard_bits(), 1 << 32] {
            assert_refused(layout.make(unix_ms, bad, sequence), Kind::InvalidParameter, "has shards 0 to");
        }
        for bad in [-1, 1 << layout.sequence_bits(), 1 << 32] {
            assert_refused(layout.make(unix_ms, shard, bad), Kind::InvalidParameter, "has sequence numbers 0 to");
        }
        let last = make(layout, (layout.last_ms(), layout.max_shard(), layout.max_sequence().into()));
        prop_assert_eq!(last, layout.max_id());
        prop_assert!(layout.decode(last.wrapping_add(1)).is_err() && layout.decode(-1).is_err());
    }

    #[test]
    fn a_floor_parts_earlier_ids_from_the_rest((layout, a, b) in cases()) {
        prop_assert_eq!(make(layout, a) >= layout.floor(b.0), a.0 >= b.0);
        prop_assert_eq!(layout.floor(i64::MIN), 0);
        prop_assert!(layout.floor(i64::MAX) > layout.max_id().min(i64::MAX - 1));
    }

    #[test]
    fn the_tick_after_an_advance_makes_a_higher_id((layout, past, (now_ms, shard, _)) in cases()) {
        let (past, shard) = (make(layout, past), layout.shard(shard).unwrap());
        let tick = layout.after(layout.tick_past(shard, past).unwrap(), now_ms);
        if tick.unix_ms() <= layout.lifetime_ms().1 {
            prop_assert!(layout.make(tick.unix_ms(), shard.number().into(), tick.number().into()).unwrap() > past);
        }
    }

    #[test]
    fn a_printed_layout_reads_back(layout in layouts()) {
        prop_assert_eq!(parse(layout.to_string().as_bytes()), Ok(layout));
    }

    #[test]
    fn the_next_otid_is_higher_whatever_is_drawn(past in up_to(i64::MAX), now_ms in up_to(otid::LAST_MS), bits: u32) {
        let tick = Draw(bits).after(tick_past_otid(past).unwrap(), now_ms);
        if tick.unix_ms() <= otid::LAST_MS {
            prop_assert!(Draw(bits).otid(tick) > past);
            prop_assert_eq!(otid::unix_ms(Draw(bits).otid(tick)), Ok(tick.unix_ms()));
        }
    }
}

#[test]
fn the_first_otid_of_a_millisecond_has_all_22_drawn_bits() {
    for bits in (0..22).map(|bit| 1 << bit) {
        assert_eq!(
            Ok(Draw(bits).otid(Draw(bits).after(Tick::new(1, 7), 2))),
            otid::make(2, bits.into())
        );
    }
}
