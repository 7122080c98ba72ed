-- What src/planner needs in the catalogs.

CREATE FUNCTION shardid._planner_support(request pg_catalog.internal) RETURNS pg_catalog.internal
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'planner_support_wrapper';
COMMENT ON FUNCTION shardid._planner_support(pg_catalog.internal) IS 'Loads the library while a query is planned, and answers the planner';

ALTER FUNCTION @extschema@.id_time(bigint) SUPPORT shardid._planner_support;
ALTER FUNCTION @extschema@.id_time(bigint, @extschema@.id_layout) SUPPORT shardid._planner_support;
ALTER FUNCTION @extschema@.id_floor(pg_catalog.timestamptz, @extschema@.id_layout) SUPPORT shardid._planner_support;
ALTER FUNCTION @extschema@.id_decode(bigint, @extschema@.id_layout) SUPPORT shardid._planner_support;
ALTER FUNCTION @extschema@.id_json(bigint, @extschema@.id_layout) SUPPORT shardid._planner_support;
ALTER FUNCTION @extschema@.id_shard(bigint, @extschema@.id_layout) SUPPORT shardid._planner_support;
ALTER FUNCTION @extschema@.id_sequence(bigint, @extschema@.id_layout) SUPPORT shardid._planner_support;
ALTER FUNCTION @extschema@.otid_time(bigint) SUPPORT shardid._planner_support;
ALTER FUNCTION @extschema@.otid_floor(pg_catalog.timestamptz) SUPPORT shardid._planner_support;

CREATE FUNCTION shardid._id_bound(bound pg_catalog.timestamptz, comparison pg_catalog.text, layout @extschema@.id_layout)
    RETURNS bigint LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_bound_wrapper';
COMMENT ON FUNCTION shardid._id_bound(pg_catalog.timestamptz, pg_catalog.text, @extschema@.id_layout) IS
    'The first ID whose time is > or >= the bound, or the last whose time is < or <= it; null if there is none';

CREATE FUNCTION shardid._id_bound(bound pg_catalog.timestamp, comparison pg_catalog.text, layout @extschema@.id_layout)
    RETURNS bigint LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_bound_of_timestamp_wrapper';
COMMENT ON FUNCTION shardid._id_bound(pg_catalog.timestamp, pg_catalog.text, @extschema@.id_layout) IS
    'The bound on IDs for a time in the session''s time zone';

CREATE FUNCTION shardid._id_bound(bound pg_catalog.date, comparison pg_catalog.text, layout @extschema@.id_layout)
    RETURNS bigint LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_bound_of_date_wrapper';
COMMENT ON FUNCTION shardid._id_bound(pg_catalog.date, pg_catalog.text, @extschema@.id_layout) IS
    'The bound on IDs for a midnight in the session''s time zone';

CREATE FUNCTION shardid._implied(key pg_catalog.anyelement, condition boolean) RETURNS boolean
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT shardid._planner_support AS 'MODULE_PATHNAME', 'implied_wrapper';
COMMENT ON FUNCTION shardid._implied(pg_catalog.anyelement, boolean) IS
    'The condition, which an index on the key can serve and which row estimates leave out';
