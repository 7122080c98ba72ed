-- Moving a shard between databases. The fences and the tokens are the native edition's.

CREATE FUNCTION shardid._crc32(body text) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    crc bigint := 4294967295;
BEGIN
    FOR place IN 1 .. length(body) LOOP
        crc := crc # ascii(substr(body, place, 1));
        FOR bit IN 1 .. 8 LOOP
            crc := (crc >> 1) # (3988292384 * (crc & 1));
        END LOOP;
    END LOOP;
    RETURN lpad(to_hex(crc # 4294967295), 8, '0');
END $$;
COMMENT ON FUNCTION shardid._crc32 IS 'The checksum of ASCII text, in hexadecimal';

CREATE FUNCTION shardid._read_token(token text, OUT shard_id integer, OUT generation bigint, OUT ceiling_ms bigint)
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    typed text COLLATE "C" := shardid._input('hand-off token', shardid._not_null('token', token));
    body text := substring(lower(typed) FROM '^(.*)[.]');
    fields text[] := string_to_array(lower(typed), '.');
    cause text;
BEGIN
    shard_id := shardid._whole_number(fields[2], 2147483647);
    generation := nullif(shardid._whole_number(fields[3]), 0);
    ceiling_ms := shardid._whole_number(fields[4], 281474976710655);
    cause := CASE WHEN fields[1] <> 'shardid1' THEN 'It does not begin with "shardid1.": it is no token, or one from a later release.'
                  WHEN shardid._crc32(body) IS DISTINCT FROM fields[cardinality(fields)] THEN 'It is damaged: its checksum does not match.'
                  WHEN cardinality(fields) <> 5 OR num_nulls(shard_id, generation, ceiling_ms) > 0
                  THEN 'Its fields are not a shard, a generation and a time.' END;
    IF cause IS NOT NULL THEN
        PERFORM shardid._invalid('hand-off token', typed, cause, 'Call shardid.release again on the old server: it returns the same token.');
    END IF;
END $$;
COMMENT ON FUNCTION shardid._read_token IS 'The fields of a hand-off token';

CREATE FUNCTION shardid._issuers() RETURNS TABLE (transaction text, prepared boolean)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT virtualtransaction, pid IS NULL FROM pg_locks
    WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND relation = 'shardid.issuers'::regclass
      AND mode = 'RowExclusiveLock' AND pid IS DISTINCT FROM pg_backend_pid()
$$;
COMMENT ON FUNCTION shardid._issuers IS 'The other transactions that may hold IDs';

-- A transaction that enters after the fence's commit sees the fence. Those before it are waited for, by
-- polling, since a request for their lock would hold up every other shard.
CREATE FUNCTION shardid._seal(shard bigint, fenced_generation bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    only_prepared boolean;
    awaited text[];
    drained_ms bigint;
BEGIN
    -- One that prepares meanwhile may change its name.
    FOREACH only_prepared IN ARRAY ARRAY[false, true] LOOP
        awaited := ARRAY(SELECT transaction FROM shardid._issuers() WHERE prepared OR NOT only_prepared);
        WHILE EXISTS (SELECT FROM shardid._issuers() WHERE transaction = ANY (awaited)) LOOP
            PERFORM pg_sleep(0.01);
        END LOOP;
    END LOOP;
    UPDATE shardid.fences SET ceiling_ms = coalesce(ceiling_ms, shardid._counter_ms(shardid._counter(shard)) + 1)
    WHERE shard_id = shard AND generation = fenced_generation AND fenced
    RETURNING ceiling_ms INTO drained_ms;
    IF NOT FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('shard %s was adopted while it was being released', shard),
            HINT = 'Call shardid.release again.';
    END IF;
    RETURN drained_ms;
END $$;
COMMENT ON FUNCTION shardid._seal IS 'Drains a fenced shard, and records its last ceiling';

-- A cancel ends a commit's wait for the standbys with no more than a warning. A role without
-- pg_read_all_stats sees that a standby is connected, and not how far it has got.
CREATE FUNCTION shardid._write_token(shard bigint, generation bigint, ceiling_ms bigint, fenced_at pg_lsn) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    body text := concat_ws('.', 'shardid1', shard, generation, ceiling_ms);
BEGIN
    IF current_setting('synchronous_standby_names') <> '' AND NOT EXISTS (
        SELECT FROM pg_stat_replication WHERE state IS NULL OR sync_state <> 'async' AND flush_lsn >= fenced_at
    ) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('no synchronous standby has confirmed the fence of shard %s', shard),
            HINT = 'Call shardid.release again when one is connected.';
    END IF;
    RETURN body || '.' || shardid._crc32(body);
END $$;
COMMENT ON FUNCTION shardid._write_token IS 'A hand-off token, once the fence is replicated';

-- A procedure that commits can have no SET clause, so this one uses no operator or unqualified name.
CREATE PROCEDURE shardid.release(shard_id bigint, INOUT token text DEFAULT NULL, layout @extschema@.id_layout DEFAULT 'instagram')
LANGUAGE plpgsql AS $$
DECLARE
    generation bigint;
    ceiling_ms bigint;
    fenced_at pg_catalog.pg_lsn;
BEGIN
    PERFORM shardid._operate('shardid.release()');
    generation := shardid._fence(shardid._valid_shard(shard_id, shardid._read_layout(layout)));
    SET LOCAL synchronous_commit = on;
    COMMIT;
    fenced_at := pg_catalog.pg_current_wal_flush_lsn();
    ceiling_ms := shardid._seal(shard_id, generation);
    SET LOCAL synchronous_commit = on;
    COMMIT;
    token := shardid._write_token(shard_id, generation, ceiling_ms, fenced_at);
END $$;
COMMENT ON PROCEDURE shardid.release IS 'Fences a shard in this database, and returns the token for shardid.adopt';

CREATE FUNCTION shardid.adopt(token text) RETURNS integer LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    offer record;
    writer xid;
BEGIN
    PERFORM shardid._operate('shardid.adopt()');
    offer := shardid._read_token(token);
    -- The row comes first so that a stale token moves no counter. Others see the fence lifted
    -- only at commit, when the counter has been raised.
    INSERT INTO shardid.fences AS fence VALUES (offer.shard_id, offer.generation, false, offer.ceiling_ms)
    ON CONFLICT (shard_id) DO UPDATE
    SET generation = excluded.generation, fenced = false, ceiling_ms = excluded.ceiling_ms
    WHERE fence.generation <= excluded.generation
    RETURNING xmin INTO writer;
    IF NOT FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the token for shard %s is stale', offer.shard_id),
            DETAIL = format('It is of hand-off %s, and this database has seen hand-off %s.', offer.generation,
                            (SELECT generation FROM shardid.fences WHERE shard_id = offer.shard_id)),
            HINT = 'Call shardid.release on the server that owns the shard now, and adopt that token.';
    END IF;
    PERFORM shardid._advance(shardid._counter(offer.shard_id::bigint), offer.ceiling_ms);

    -- A savepoint could undo the adoption and leave the IDs that it allowed, and SQL has no way to check at commit.
    IF writer <> pg_current_xact_id()::xid THEN
        PERFORM set_config('pg_shardid.adopting', concat(current_setting('pg_shardid.adopting', true), ',', offer.shard_id), true),
                set_config('pg_shardid.issuer', '', true);
    END IF;
    IF NOT shardid._is_open(offer.shard_id::bigint) THEN
        RAISE NOTICE 'shard % is not in shardid.shards', offer.shard_id USING HINT = 'Add it to the list with shardid.configure.';
    END IF;
    RETURN offer.shard_id;
END $$;
COMMENT ON FUNCTION shardid.adopt IS 'Takes a shard over, above every ID that it issued before';
