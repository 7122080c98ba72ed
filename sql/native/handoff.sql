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

CREATE FUNCTION shardid._seal(shard integer, fenced_generation bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    drained_ms bigint := shardid._drain(shard);
BEGIN
    UPDATE shardid.fences SET ceiling_ms = coalesce(ceiling_ms, drained_ms)
    WHERE shard_id = shard AND generation = fenced_generation AND fenced
    RETURNING ceiling_ms INTO drained_ms;
    IF NOT FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('shard %s was adopted while it was being released', shard),
            HINT = 'Call shardid.release again.';
    END IF;
    RETURN drained_ms;
END
$$;
COMMENT ON FUNCTION shardid._seal(integer, bigint) IS 'Drains a fenced shard, and records its last ceiling';

-- A procedure that commits can have no SET clause, so this one uses no operator or unqualified name.
CREATE PROCEDURE shardid.release(
    shard_id bigint,
    INOUT token pg_catalog.text DEFAULT NULL,
    layout @extschema@.id_layout DEFAULT 'instagram')
    LANGUAGE plpgsql
AS $$
DECLARE
    shard integer := shardid._check_release(shard_id, layout);
    generation bigint;
    ceiling_ms bigint;
BEGIN
    generation := shardid._fence(shard);
    SET LOCAL synchronous_commit = on;
    COMMIT;
    ceiling_ms := shardid._seal(shard, generation);
    SET LOCAL synchronous_commit = on;
    COMMIT;
    token := shardid._write_token(shard, generation, ceiling_ms);
END
$$;
COMMENT ON PROCEDURE shardid.release(bigint, pg_catalog.text, @extschema@.id_layout) IS
    'Fences a shard in this database, and returns the token for shardid.adopt';

CREATE FUNCTION shardid.adopt(token pg_catalog.text) RETURNS integer
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    offer record;
BEGIN
    SELECT * INTO offer FROM shardid._read_token(token);
    -- The row comes first so that a stale token moves no counter. Others see the fence lifted
    -- only at commit, when the counter has been raised.
    INSERT INTO shardid.fences AS fence VALUES (offer.shard_id, offer.generation, false, offer.ceiling_ms)
    ON CONFLICT (shard_id) DO UPDATE
    SET generation = excluded.generation, fenced = false, ceiling_ms = excluded.ceiling_ms
    WHERE fence.generation <= excluded.generation;
    IF NOT FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the token for shard %s is stale', offer.shard_id),
            DETAIL = format('It is of hand-off %s, and this database has seen hand-off %s.', offer.generation,
                            (SELECT generation FROM shardid.fences WHERE shard_id = offer.shard_id)),
            HINT = 'Call shardid.release on the server that owns the shard now, and adopt that token.';
    END IF;
    PERFORM shardid._take_over(offer.shard_id, offer.ceiling_ms);
    RETURN offer.shard_id;
END
$$;
COMMENT ON FUNCTION shardid.adopt(pg_catalog.text) IS 'Takes a shard over, above every ID that it issued before';
