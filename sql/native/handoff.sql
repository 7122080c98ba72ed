CREATE FUNCTION shardid._check_release(shard_id bigint, layout @extschema@.id_layout)
    RETURNS integer
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'check_release_wrapper';
COMMENT ON FUNCTION shardid._check_release(bigint, @extschema@.id_layout) IS
    'Checks the caller and the shard of shardid.release';

CREATE FUNCTION shardid._drain(shard_id integer) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'drain_wrapper';
COMMENT ON FUNCTION shardid._drain(integer) IS
    'Stops a fenced shard, and returns a millisecond above all its IDs';

CREATE FUNCTION shardid._write_token(shard_id integer, generation bigint, ceiling_ms bigint)
    RETURNS pg_catalog.text
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'write_token_wrapper';
COMMENT ON FUNCTION shardid._write_token(integer, bigint, bigint) IS
    'A hand-off token, once the fence is replicated';

CREATE FUNCTION shardid._read_token(token pg_catalog.text)
    RETURNS TABLE (shard_id integer, generation bigint, ceiling_ms bigint)
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 1 AS 'MODULE_PATHNAME', 'read_token_wrapper';
COMMENT ON FUNCTION shardid._read_token(pg_catalog.text) IS 'The fields of a hand-off token';

CREATE FUNCTION shardid._take_over(shard_id integer, ceiling_ms bigint) RETURNS pg_catalog.void
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'take_over_wrapper';
COMMENT ON FUNCTION shardid._take_over(integer, bigint) IS
    'Raises a shard''s counter to a token''s ceiling';
