//! The steps of `shardid.release` and `shardid.adopt` that SQL cannot do. See `sql/native/handoff.sql`.

use pgrx::iter::TableIterator;
use pgrx::{name, pg_extern};
use shardid::Result;
use shardid::counter::tick::Tick;
use shardid::counter::token::Token;
use shardid::internal::{Shard, not_null, out_of_range};

use crate::backend::shard_list;
use crate::counter::admin::Operator;
use crate::pg::call::IdLayout;
use crate::pg::report::{notify, or_raise};
use crate::pg::wal;

fn any_shard(number: i32) -> Result<Shard> {
    Shard::new(number.into())
        .ok_or_else(|| out_of_range("shard_id", number, "A shard is never negative.".into()))
}

#[pg_extern(sql = false)]
fn check_release(shard_id: Option<i64>, layout: Option<IdLayout>) -> i32 {
    or_raise(|| {
        Operator::enter(c"shardid.release()")?;
        Ok(not_null("layout", layout)?.0.shard(not_null("shard_id", shard_id)?)?.number())
    })
}

#[pg_extern(sql = false)]
fn drain(shard_id: i32) -> i64 {
    or_raise(|| Operator::enter(c"shardid.release()")?.drain(any_shard(shard_id)?))
}

#[pg_extern(sql = false)]
fn write_token(shard_id: i32, generation: i64, ceiling_ms: i64) -> String {
    or_raise(|| {
        Operator::enter(c"shardid.release()")?;
        wal::require_last_commit_replicated()?;
        Ok(Token { shard: any_shard(shard_id)?, generation, ceiling_ms }.to_string())
    })
}

#[pg_extern(sql = false)]
fn read_token(
    token: Option<&[u8]>,
) -> TableIterator<'static, (name!(shard_id, i32), name!(generation, i64), name!(ceiling_ms, i64))>
{
    let token = or_raise(|| {
        Operator::enter(c"shardid.adopt()")?;
        Token::parse(not_null("token", token)?)
    });
    TableIterator::once((token.shard.number(), token.generation, token.ceiling_ms))
}

#[pg_extern(sql = false)]
fn take_over(shard_id: i32, ceiling_ms: i64) {
    or_raise(|| {
        let shard = any_shard(shard_id)?;
        Operator::enter(c"shardid.adopt()")?.advance(shard.into(), Tick::new(ceiling_ms, 0))?;
        if let Err(unlisted) = shard_list::require_listed(shard) {
            notify(unlisted.hint("Add the shard to shardid.shards once this has committed."));
        }
        Ok(())
    });
}
