-- The counters that are in use or have a fence, and that of OTIDs. Unlike a query, it keeps no lock on shardid.fences,
-- which a VACUUM FULL would queue behind.
CREATE FUNCTION shardid._read_counters()
RETURNS TABLE (
    shard_id integer, counter_ms bigint, ceiling_ms bigint, lead_ms bigint, clock_behind boolean, listed boolean,
    fenced boolean, generation bigint)
LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME', 'read_counters_wrapper';
