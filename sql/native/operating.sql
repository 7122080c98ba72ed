-- These check for the extension's owner themselves, so that no grant has to follow a change of owner.
CREATE FUNCTION shardid.advance(
    shard_id bigint,
    past_id bigint,
    layout @extschema@.id_layout DEFAULT 'instagram',
    force boolean DEFAULT false) RETURNS pg_catalog.void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'advance_wrapper';
COMMENT ON FUNCTION shardid.advance(bigint, bigint, @extschema@.id_layout, boolean) IS
    'Puts every later ID of the shard above past_id';

CREATE FUNCTION shardid.advance_otid(past_otid bigint, force boolean DEFAULT false)
    RETURNS pg_catalog.void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'advance_otid_wrapper';
COMMENT ON FUNCTION shardid.advance_otid(bigint, boolean) IS
    'Puts every later OTID above past_otid';

CREATE FUNCTION shardid.rewind(shard_id bigint, layout @extschema@.id_layout DEFAULT 'instagram')
    RETURNS pg_catalog.int8range
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'rewind_wrapper';
COMMENT ON FUNCTION shardid.rewind(bigint, @extschema@.id_layout) IS
    'Brings a counter back from the future, and returns the IDs that could come again';

CREATE FUNCTION shardid.rewind_otid() RETURNS pg_catalog.int8range
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'rewind_otid_wrapper';
COMMENT ON FUNCTION shardid.rewind_otid() IS
    'Brings the OTID counter back from the future, and returns the OTIDs that could come again';

CREATE FUNCTION shardid._shards_in_use() RETURNS SETOF integer
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 100 AS 'MODULE_PATHNAME', 'shards_in_use_wrapper';
COMMENT ON FUNCTION shardid._shards_in_use() IS 'The shards that have a sequence, or were used since the server started';

CREATE FUNCTION shardid._read_counter(shard_id integer)
    RETURNS TABLE (counter_ms bigint, ceiling_ms bigint, lead_ms bigint, clock_behind boolean, listed boolean)
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 1 AS 'MODULE_PATHNAME', 'read_counter_wrapper';
COMMENT ON FUNCTION shardid._read_counter(integer) IS
    'A shard''s counter, or for null the OTID counter';

CREATE FUNCTION shardid._status()
    RETURNS TABLE (
        shard_id integer, kind pg_catalog.text, state pg_catalog.text, lead interval,
        counter_time pg_catalog.timestamptz, ceiling pg_catalog.timestamptz, generation bigint)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE ROWS 100 SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
    SELECT shard_id,
           CASE WHEN shard_id IS NULL THEN 'otid' ELSE 'shard' END,
           CASE WHEN fence.fenced THEN 'fenced'
                WHEN NOT counter.listed THEN 'not_listed'
                WHEN counter.clock_behind THEN 'clock_behind'
                ELSE 'ok' END,
           justify_hours(counter.lead_ms * interval '1 ms'),
           -- A sequence that was never written holds 1.
           CASE WHEN counter.counter_ms > 1 THEN timestamptz 'epoch' + counter.counter_ms * interval '1 ms' END,
           CASE WHEN counter.ceiling_ms > 1 THEN timestamptz 'epoch' + counter.ceiling_ms * interval '1 ms' END,
           fence.generation
    FROM (SELECT shardid._shards_in_use()
          UNION SELECT shard_id FROM shardid.fences
          UNION SELECT NULL) AS used (shard_id)
    LEFT JOIN shardid.fences AS fence USING (shard_id)
    CROSS JOIN LATERAL shardid._read_counter(shard_id) AS counter
    ORDER BY shard_id
$$;
COMMENT ON FUNCTION shardid._status() IS 'The rows of shardid.status';

CREATE VIEW shardid.status AS SELECT * FROM shardid._status();
COMMENT ON VIEW shardid.status IS 'A row for each shard in use, and one with a null shard_id for OTIDs';
GRANT SELECT ON shardid.status TO PUBLIC;
