-- These check for the extension's owner themselves, so that no grant has to follow a change of owner.
CREATE FUNCTION shardid.advance(
    shard_id bigint,
    past_id bigint,
    layout @extschema@.id_layout DEFAULT 'instagram',
    force boolean DEFAULT false) RETURNS pg_catalog.void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'advance_wrapper';

CREATE FUNCTION shardid.advance_otid(past_otid bigint, force boolean DEFAULT false)
    RETURNS pg_catalog.void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'advance_otid_wrapper';

CREATE FUNCTION shardid.rewind(shard_id bigint, layout @extschema@.id_layout DEFAULT 'instagram')
    RETURNS pg_catalog.int8range
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'rewind_wrapper';

CREATE FUNCTION shardid.rewind_otid() RETURNS pg_catalog.int8range
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'rewind_otid_wrapper';

CREATE FUNCTION shardid.advance_all(margin pg_catalog.interval) RETURNS pg_catalog.void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'advance_all_wrapper';

CREATE FUNCTION shardid.rewind_all()
    RETURNS TABLE (shard_id integer, kind pg_catalog.text, since pg_catalog.timestamptz, until pg_catalog.timestamptz)
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 100 AS 'MODULE_PATHNAME', 'rewind_all_wrapper';

-- Unlike a query, it keeps no lock on shardid.fences, which a VACUUM FULL would queue behind.
CREATE FUNCTION shardid._read_counters()
    RETURNS TABLE (
        shard_id integer, counter_ms bigint, ceiling_ms bigint, lead_ms bigint,
        clock_behind boolean, listed boolean, fenced boolean, generation bigint)
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 100 AS 'MODULE_PATHNAME', 'read_counters_wrapper';
COMMENT ON FUNCTION shardid._read_counters() IS 'The counters that are in use or have a fence, and that of OTIDs';
