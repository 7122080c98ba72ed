-- Checks the caller and the shard of shardid.release.
CREATE FUNCTION shardid._check_release(shard_id bigint, layout @extschema@.id_layout) RETURNS integer
LANGUAGE c AS 'MODULE_PATHNAME', 'check_release_wrapper';

-- Stops a fenced shard, and returns a millisecond above all its IDs.
CREATE FUNCTION shardid._drain(shard_id integer) RETURNS bigint LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'drain_wrapper';

-- A hand-off token, once the fence is replicated.
CREATE FUNCTION shardid._write_token(shard_id integer, generation bigint, ceiling_ms bigint) RETURNS text
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'write_token_wrapper';

-- The fields of a hand-off token.
CREATE FUNCTION shardid._read_token(token text) RETURNS TABLE (shard_id integer, generation bigint, ceiling_ms bigint)
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'read_token_wrapper';

-- Raises a shard's counter to a token's ceiling.
CREATE FUNCTION shardid._take_over(shard_id integer, ceiling_ms bigint) RETURNS void
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'take_over_wrapper';
