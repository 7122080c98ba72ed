-- The views. Each edition has its own _preset_names, describe and _read_counters.

--- The presets, with their capacities and last dates
CREATE VIEW shardid.layouts AS
    SELECT name, described.*
    FROM shardid._preset_names() AS name, shardid.describe(name::@extschema@.id_layout) AS described;

-- The rows of shardid.status. A negative shard_id is a counter of the SQL edition that names none of its shards.
CREATE FUNCTION shardid._status()
RETURNS TABLE (
    shard_id integer, kind text, state text, lead interval, counter_time timestamptz, ceiling timestamptz,
    generation bigint)
LANGUAGE sql ROWS 100 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT CASE WHEN shard_id >= 0 THEN shard_id END,
           CASE WHEN shard_id >= 0 THEN 'shard' WHEN shard_id < 0 THEN format('%s mod 64', shard_id + 64)
                ELSE 'otid' END,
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
    ORDER BY 1, counter.shard_id
$$;

--- A row for each shard in use, and one with a null shard_id for OTIDs
CREATE VIEW shardid.status AS SELECT * FROM shardid._status();
