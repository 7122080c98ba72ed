-- Moving a shard between databases. Each edition has its own _check_release, _drain, _write_token,
-- _read_token and _take_over.

-- Fences a shard, and returns the generation of the hand-off. Both steps of a release write the row even when repeated,
-- so that their commits wait for the standbys again.
CREATE FUNCTION shardid._fence(shard integer) RETURNS bigint
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    INSERT INTO shardid.fences AS fence VALUES (shard, 1, true, NULL)
    ON CONFLICT (shard_id) DO UPDATE
    SET generation = fence.generation + CASE WHEN fence.fenced THEN 0 ELSE 1 END,
        ceiling_ms = CASE WHEN fence.fenced THEN fence.ceiling_ms END,
        fenced = true
    RETURNING generation
$$;

-- Drains a fenced shard, and records its last ceiling.
CREATE FUNCTION shardid._seal(shard integer, fenced_generation bigint) RETURNS bigint
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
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

-- A procedure that commits can have no SET clause, so this one uses no operator or unqualified name.
--- Fences a shard in this database, and returns the token for shardid.adopt
CREATE PROCEDURE shardid.release(
    shard_id bigint, INOUT token text DEFAULT NULL, layout @extschema@.id_layout DEFAULT shardid.layout())
LANGUAGE plpgsql AS $$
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

--- Takes a shard over, above every ID that it issued before
CREATE FUNCTION shardid.adopt(token text) RETURNS integer LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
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
