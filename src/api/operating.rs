use pgrx::datum::{Interval, Range, RangeBound};
use pgrx::iter::TableIterator;
use pgrx::{name, pg_extern};
use shardid::counter::admin::Rewound;
use shardid::counter::key::CounterKey;
use shardid::counter::rule::tick_past_otid;
use shardid::counter::tick::Tick;
use shardid::internal::{Shard, iso, not_null, out_of_range, span};
use shardid::{Error, Kind, Result, otid};

use crate::counter::admin::Operator;
use crate::pg::call::{IdLayout, Time};
use crate::pg::clock;
use crate::pg::report::or_raise;

/// Two servers' clocks differ by less, and a wrong layout is off by years.
const FAR_FUTURE_MS: i64 = 3_600_000;
/// Every ID is that far in the future until the clock catches up, so a slip of the unit is refused.
const MAX_MARGIN_MS: i64 = 86_400_000;

fn require_near(id: i64, past: Tick, force: Option<bool>) -> Result<()> {
    let ahead_ms = past.unix_ms() - clock::now_ms();
    if not_null("force", force)? || ahead_ms <= FAR_FUTURE_MS {
        return Ok(());
    }
    Err(Error::new(Kind::InvalidParameter, format!("ID {id} is {} in the future", span(ahead_ms)))
        .detail(format!(
            "It reads as {}, and at most an hour ahead is accepted.",
            iso(past.unix_ms())
        ))
        .hint("It was most likely made with another layout. If it is right, add force => true."))
}

#[pg_extern(sql = false)]
fn advance(
    shard_id: Option<i64>,
    past_id: Option<i64>,
    layout: Option<IdLayout>,
    force: Option<bool>,
) {
    or_raise(|| {
        let operator = Operator::enter(c"shardid.advance()")?;
        let (layout, past_id) = (not_null("layout", layout)?.0, not_null("past_id", past_id)?);
        let shard = layout.shard(not_null("shard_id", shard_id)?)?;
        let past = layout.tick_past(shard, past_id)?;
        require_near(past_id, past, force)?;
        operator.advance(shard.into(), past)
    });
}

#[pg_extern(sql = false)]
fn advance_otid(past_otid: Option<i64>, force: Option<bool>) {
    or_raise(|| {
        let operator = Operator::enter(c"shardid.advance_otid()")?;
        let past_otid = not_null("past_otid", past_otid)?;
        let past = tick_past_otid(past_otid)?;
        require_near(past_otid, past, force)?;
        operator.advance(CounterKey::OTID, past)
    });
}

#[pg_extern(sql = false)]
fn advance_all(margin: Option<Interval>) {
    or_raise(|| {
        let operator = Operator::enter(c"shardid.advance_all()")?;
        let margin = not_null("margin", margin)?;
        let margin_ms = i64::try_from(margin.as_micros().div_euclid(1000)).unwrap_or(i64::MAX);
        if !(1..=MAX_MARGIN_MS).contains(&margin_ms) {
            let allowed = "A margin is from a millisecond to a day.".into();
            return Err(out_of_range("margin", margin, allowed));
        }
        operator.advance_all(margin_ms)
    });
}

/// The IDs of the milliseconds that a rewind went back over, given the lowest ID of a millisecond.
fn repeatable(rewound: Option<Rewound>, floor: impl Fn(i64) -> i64) -> Range<i64> {
    let Some(Rewound { now_ms, from }) = rewound else { return Range::empty() };
    let end = floor(from.unix_ms() + 1);
    Range::new(
        floor(now_ms),
        if end == i64::MAX { RangeBound::Infinite } else { RangeBound::Exclusive(end) },
    )
}

#[pg_extern(sql = false)]
fn rewind(shard_id: Option<i64>, layout: Option<IdLayout>) -> Range<i64> {
    or_raise(|| {
        let operator = Operator::enter(c"shardid.rewind()")?;
        let layout = not_null("layout", layout)?.0;
        let shard_id = not_null("shard_id", shard_id)
            .map_err(|error| error.hint("For OTIDs, call shardid.rewind_otid()."))?;
        Ok(repeatable(operator.rewind(layout.shard(shard_id)?.into())?, |unix_ms| {
            layout.floor(unix_ms)
        }))
    })
}

#[pg_extern(sql = false)]
fn rewind_otid() -> Range<i64> {
    or_raise(|| {
        Ok(repeatable(
            Operator::enter(c"shardid.rewind_otid()")?.rewind(CounterKey::OTID)?,
            otid::floor,
        ))
    })
}

#[pg_extern(sql = false)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
fn rewind_all() -> TableIterator<
    'static,
    (
        name!(shard_id, Option<i32>),
        name!(kind, &'static str),
        name!(since, Time),
        name!(until, Time),
    ),
> {
    let rewound = or_raise(|| Operator::enter(c"shardid.rewind_all()")?.rewind_all());
    TableIterator::new(rewound.into_iter().map(|(key, Rewound { now_ms, from })| {
        let shard = key.and_then(CounterKey::shard);
        let kind = match (key, shard) {
            (None, _) => "others",
            (_, None) => "otid",
            _ => "shard",
        };
        let [since, until] = [now_ms, from.unix_ms() + 1].map(|unix_ms| Time { unix_ms });
        (shard.map(Shard::number), kind, since, until)
    }))
}
