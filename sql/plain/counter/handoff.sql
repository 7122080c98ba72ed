-- What shardid.release and shardid.adopt need of this edition. The tokens are the native edition's.

-- The checksum of ASCII text, in hexadecimal.
CREATE FUNCTION shardid._crc32(body text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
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

-- Checks the caller of shardid.adopt, and returns the fields of its token.
CREATE FUNCTION shardid._read_token(token text, OUT shard_id integer, OUT generation bigint, OUT ceiling_ms bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    typed text COLLATE "C";
    body text;
    fields text[];
    cause text;
BEGIN
    PERFORM shardid._operate('shardid.adopt()'), shardid._require_trigger('shardid.fences'::regclass);
    typed := shardid._input('hand-off token', shardid._not_null('token', token));
    body := substring(lower(typed) FROM '^(.*)[.]');
    fields := string_to_array(lower(typed), '.');
    shard_id := shardid._whole_number(fields[2], 2147483647);
    generation := nullif(shardid._whole_number(fields[3]), 0);
    ceiling_ms := shardid._whole_number(fields[4], 281474976710655);
    cause := CASE WHEN fields[1] <> 'shardid1'
                  THEN 'It does not begin with "shardid1.": it is no token, or one from a later release.'
                  WHEN shardid._crc32(body) IS DISTINCT FROM fields[cardinality(fields)]
                  THEN 'It is damaged: its checksum does not match.'
                  WHEN cardinality(fields) <> 5 OR num_nulls(shard_id, generation, ceiling_ms) > 0
                  THEN 'Its fields are not a shard, a generation and a time.' END;
    IF cause IS NOT NULL THEN
        PERFORM shardid._invalid('hand-off token', typed, cause,
                                 'Call shardid.release again on the old server: it returns the same token.');
    END IF;
END $$;

-- The other transactions that have locked shardid.issuers.
CREATE FUNCTION shardid._lock_holders() RETURNS TABLE (transaction text, pid integer)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT virtualtransaction, pid FROM pg_locks
    WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND relation = 'shardid.issuers'::regclass AND mode = 'RowExclusiveLock' AND pid IS DISTINCT FROM pg_backend_pid()
$$;

-- Notes how far the log is flushed, for _write_token. Some services refuse the function, and have no such standbys.
CREATE FUNCTION shardid._note_flush() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('synchronous_standby_names') <> '' THEN
        PERFORM set_config('pg_shardid.fenced_at', pg_current_wal_flush_lsn()::text, false);
    END IF;
END $$;

-- Checks the caller and the shard of shardid.release.
CREATE FUNCTION shardid._check_release(shard_id bigint, layout @extschema@.id_layout) RETURNS integer
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._operate('shardid.release()'), shardid._require_trigger('shardid.fences'::regclass);
    -- If it is refused, then before the fence.
    PERFORM shardid._note_flush();
    RETURN shardid._valid_shard(shard_id, shardid._read_layout(layout));
END $$;

-- Waits for the last IDs of a fenced shard, and returns a millisecond above them all. A transaction that enters after
-- the fence's commit sees the fence. Those before it are waited for, by polling, since a request for their lock would
-- hold up every other shard.
CREATE FUNCTION shardid._drain(shard_id integer) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- Reading pg_sequences takes the lock too, but no transaction ID. One that gets its ID after this sees the fence.
    writers integer[] := ARRAY(SELECT pid FROM pg_stat_activity WHERE backend_xid IS NOT NULL);
    awaited text[];
    patience CONSTANT interval := nullif(current_setting('lock_timeout'), '0');
    since CONSTANT timestamptz := clock_timestamp();
BEGIN
    PERFORM shardid._note_flush();
    -- One that prepares meanwhile may change its name. It then has no process.
    FOR round IN 1 .. 2 LOOP
        awaited := ARRAY(SELECT transaction FROM shardid._lock_holders()
                         WHERE pid IS NULL OR round = 1 AND pid = ANY (writers));
        WHILE EXISTS (SELECT FROM shardid._lock_holders() WHERE transaction = ANY (awaited)) LOOP
            IF clock_timestamp() > since + patience THEN
                RAISE lock_not_available USING MESSAGE = 'canceling statement due to lock timeout',
                    DETAIL = format('Shard %s is fenced, and a transaction that may hold its IDs is open.', shard_id),
                    HINT = 'Call shardid.release again.';
            END IF;
            PERFORM pg_sleep(0.01);
        END LOOP;
    END LOOP;
    RETURN shardid._counter_ms(shardid._counter(shard_id::bigint)) + 1;
END $$;

-- A hand-off token, once the fence is replicated. A cancel ends a commit's wait for the standbys with no more than a
-- warning. A role without pg_read_all_stats sees that a standby is connected, and not which it is or how far it has
-- got.
CREATE FUNCTION shardid._write_token(shard_id integer, generation bigint, ceiling_ms bigint) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    body text := concat_ws('.', 'shardid1', shard_id, generation, ceiling_ms);
    names text COLLATE "C" := current_setting('synchronous_standby_names');
    needed bigint := coalesce(substring(names FROM E'(?i)^\\s*(?:any|first)?\\s*([0-9]+)\\s*[(]')::bigint, 1);
BEGIN
    IF names = '' THEN
        NULL;
    ELSIF needed > (SELECT count(*) FROM pg_stat_replication
                    WHERE state IS NULL OR sync_state IN ('sync', 'quorum')
                      AND flush_lsn >= current_setting('pg_shardid.fenced_at')::pg_lsn) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the synchronous standbys have not confirmed the fence of shard %s', shard_id),
            DETAIL = 'The shard is fenced here, but a failover could lift the fence.',
            HINT = 'Call shardid.release again.';
    END IF;
    RETURN body || '.' || shardid._crc32(body);
END $$;

-- Raises a shard's counter to a token's ceiling.
CREATE FUNCTION shardid._take_over(shard_id integer, ceiling_ms bigint) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._advance_for_use(shardid._counter(shard_id::bigint), ceiling_ms);
    -- A savepoint could undo the adoption and leave the IDs that it allowed, and SQL has no way to check at commit.
    IF (SELECT xmin FROM shardid.fences WHERE fences.shard_id = _take_over.shard_id) <> pg_current_xact_id()::xid THEN
        PERFORM set_config('pg_shardid.adopting',
                           concat(current_setting('pg_shardid.adopting', true), ',', shard_id), true),
                set_config('pg_shardid.issuer', '', true);
    END IF;
    IF shardid._list_without(shard_id::bigint) IS NOT NULL THEN
        RAISE NOTICE 'shard % is not in shardid.shards', shard_id
            USING HINT = 'Add it to the list once this has committed.';
    END IF;
END $$;
