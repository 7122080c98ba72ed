-- What lets COPY insert in batches though a default calls a generator. See src/pg/copy.rs.

-- The twin of next_id(). Each twin's cost keeps an inlined function from calling it once for each use of a parameter.
CREATE FUNCTION shardid._stable_next_id(unused internal) RETURNS bigint
LANGUAGE c STABLE STRICT COST 100 AS 'MODULE_PATHNAME', 'next_id_of_setting_wrapper';

-- The twin of next_id(shard_id).
CREATE FUNCTION shardid._stable_next_id(shard_id bigint, unused internal) RETURNS bigint
LANGUAGE c STABLE STRICT COST 100 AS 'MODULE_PATHNAME', 'next_id_wrapper';

-- The twin of next_id(shard_id, layout).
CREATE FUNCTION shardid._stable_next_id(shard_id bigint, layout @extschema@.id_layout, unused internal) RETURNS bigint
LANGUAGE c STABLE STRICT COST 100 AS 'MODULE_PATHNAME', 'next_id_in_layout_wrapper';

-- The twin of otid_generate().
CREATE FUNCTION shardid._stable_otid_generate(unused internal) RETURNS @extschema@.otid
LANGUAGE c STABLE STRICT COST 100 AS 'MODULE_PATHNAME', 'otid_generate_wrapper';
