-- The views. Each edition has its own _preset_names, describe and _read_counters.

CREATE VIEW shardid.layouts AS
    SELECT name, described.*
    FROM shardid._preset_names() AS name, shardid.describe(name::@extschema@.id_layout) AS described;
COMMENT ON VIEW shardid.layouts IS 'The presets, with their capacities and last dates';
GRANT SELECT ON shardid.layouts TO PUBLIC;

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
