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

CREATE FUNCTION shardid.advance_all(margin pg_catalog.interval) RETURNS pg_catalog.void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'advance_all_wrapper';
COMMENT ON FUNCTION shardid.advance_all(pg_catalog.interval) IS
    'Puts every counter, known here or not, that far past both the clock and where it is';

CREATE FUNCTION shardid.rewind_all()
    RETURNS TABLE (shard_id integer, kind pg_catalog.text, since pg_catalog.timestamptz, until pg_catalog.timestamptz)
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 100 AS 'MODULE_PATHNAME', 'rewind_all_wrapper';
COMMENT ON FUNCTION shardid.rewind_all() IS
    'Brings every counter back from the future, and returns the times whose IDs could come again';

-- Unlike a query, it keeps no lock on shardid.fences, which a VACUUM FULL would queue behind.
CREATE FUNCTION shardid._read_counters()
    RETURNS TABLE (
        shard_id integer, counter_ms bigint, ceiling_ms bigint, lead_ms bigint,
        clock_behind boolean, listed boolean, fenced boolean, generation bigint)
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 100 AS 'MODULE_PATHNAME', 'read_counters_wrapper';
COMMENT ON FUNCTION shardid._read_counters() IS 'The counters that are in use or have a fence, and that of OTIDs';

CREATE FUNCTION shardid._status()
    RETURNS TABLE (
        shard_id integer, kind pg_catalog.text, state pg_catalog.text, lead interval,
        counter_time pg_catalog.timestamptz, ceiling pg_catalog.timestamptz, generation bigint)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE ROWS 100 SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
    SELECT shard_id,
           CASE WHEN shard_id IS NULL THEN 'otid' ELSE 'shard' END,
           CASE WHEN counter.fenced THEN 'fenced'
                WHEN NOT counter.listed THEN 'not_listed'
                WHEN counter.clock_behind THEN 'clock_behind'
                ELSE 'ok' END,
           justify_hours(counter.lead_ms::float8 * interval '1 ms'),
           -- A sequence that was never written holds 1.
           CASE WHEN counter.counter_ms > 1 THEN timestamptz 'epoch' + counter.counter_ms::float8 * interval '1 ms' END,
           CASE WHEN counter.ceiling_ms > 1 THEN timestamptz 'epoch' + counter.ceiling_ms::float8 * interval '1 ms' END,
           counter.generation
    FROM shardid._read_counters() AS counter
    ORDER BY shard_id
$$;
COMMENT ON FUNCTION shardid._status() IS 'The rows of shardid.status';

CREATE VIEW shardid.status AS SELECT * FROM shardid._status();
COMMENT ON VIEW shardid.status IS 'A row for each shard in use, and one with a null shard_id for OTIDs';
GRANT SELECT ON shardid.status TO PUBLIC;
