--- Increasing IDs for old rows; consults no counter, so give it a shard or a time that has no live IDs
CREATE FUNCTION @extschema@.id_backfill(
    created_at timestamptz, shard_id bigint, layout @extschema@.id_layout DEFAULT shardid.layout()) RETURNS bigint
LANGUAGE c WINDOW IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_backfill_wrapper';
