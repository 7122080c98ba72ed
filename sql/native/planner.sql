-- What src/planner needs in the catalogs.

-- Loads the library while a query is planned, and answers the planner.
CREATE FUNCTION shardid._planner_support(request internal) RETURNS internal
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'planner_support_wrapper';

-- The first ID whose time is > or >= the bound, or the last whose time is < or <= it; null if there is none.
CREATE FUNCTION shardid._id_bound(bound timestamptz, comparison text, layout @extschema@.id_layout) RETURNS bigint
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_bound_wrapper';

-- The bound on IDs for a time in the session's time zone.
CREATE FUNCTION shardid._id_bound(bound timestamp, comparison text, layout @extschema@.id_layout) RETURNS bigint
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_bound_of_timestamp_wrapper';

-- The bound on IDs for a midnight in the session's time zone.
CREATE FUNCTION shardid._id_bound(bound date, comparison text, layout @extschema@.id_layout) RETURNS bigint
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_bound_of_date_wrapper';

-- The condition, which an index on the key can serve and which row estimates leave out.
CREATE FUNCTION shardid._implied(key anyelement, condition boolean) RETURNS boolean
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT shardid._planner_support AS 'MODULE_PATHNAME', 'implied_wrapper';
