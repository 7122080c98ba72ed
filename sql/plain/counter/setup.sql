-- Making the counters, and taking over from the native edition's.

-- The native edition's sequences, and the counter that takes over from each.
CREATE FUNCTION shardid._native_sequences() RETURNS TABLE (sequence regclass, counter integer)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid::regclass, coalesce(shardid._counter(substring(relname::text FROM '[0-9]+')::bigint), 64)
    FROM pg_class WHERE relnamespace = 'shardid'::regnamespace AND relkind = 'S'
                    AND relname::text ~ '^(shard_[0-9]{1,10}|otid_counter)$'
                    -- Each new connection asks, so this lets it use the index.
                    AND (relname = 'otid_counter' OR relname BETWEEN 'shard_0' AND 'shard_:')
$$;

-- Whether the schema tells of IDs that the counters may not be above. A floor that only these counters have written is
-- at most 100 ms past the furthest of them.
CREATE FUNCTION shardid._has_native_state() RETURNS boolean LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT (pg_sequence_last_value('shardid.all_shards') > 2 OR EXISTS (SELECT FROM shardid._native_sequences())
            OR pg_sequence_last_value('shardid.all_shards_copy') > max(shardid._counter_ms(counter)) + 100) IS TRUE
    FROM generate_series(0, 64) AS counter
$$;

-- After a recovery, moves every counter past all that the lost server can have made.
CREATE FUNCTION shardid._add_margin() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF shardid._lock(-1) AND pg_relation_size('shardid.recovery_marker') = 0 THEN
        PERFORM shardid._advance(counter, shardid._margin_ms(counter_ms, now_ms))
        FROM shardid._clock_ms() AS now_ms, generate_series(0, 64) AS counter,
             shardid._counter_ms(counter) AS counter_ms;
        INSERT INTO shardid.recovery_marker DEFAULT VALUES;
    END IF;
    RAISE SQLSTATE 'SHID0';
EXCEPTION WHEN SQLSTATE 'SHID0' THEN
    -- That row has just been undone, and VACUUM FULL would leave the table empty.
    INSERT INTO shardid.recovery_marker DEFAULT VALUES;
END $$;

-- Repairs all the counters, before anything takes a doubled one for a time.
CREATE FUNCTION shardid._mend_all() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sequence regclass;
BEGIN
    PERFORM shardid._lock(counter) FROM generate_series(0, 65) AS counter;
    -- After RESTART WITH, or setval with false, a sequence reads as unused until its next draw.
    FOR sequence IN SELECT shardid._sequence(counter) FROM generate_series(0, 64) AS counter
                    UNION ALL SELECT 'shardid.all_shards_copy'::regclass
    LOOP
        EXECUTE format('SELECT nextval($1) FROM %s WHERE NOT is_called AND last_value > 1', sequence) USING sequence;
    END LOOP;
    PERFORM shardid._mend(counter, pg_sequence_last_value(shardid._sequence(counter)))
    FROM generate_series(0, 64) AS counter;
    RAISE SQLSTATE 'SHID0';
EXCEPTION WHEN SQLSTATE 'SHID0' THEN
END $$;

-- Refuses to go on until shardid.setup() has run, if it must, and adds the margin if that is due. A script over every
-- sequence changes all_shards too, to far less than a time, and what it did is put right here.
CREATE FUNCTION shardid._require_setup() RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pg_sequence_last_value('shardid.all_shards') IS DISTINCT FROM 2
       OR EXISTS (SELECT FROM shardid._native_sequences())
    THEN
        IF to_regclass(shardid._counter_name(0)) IS NULL
           OR shardid._has_native_state() AND (pg_sequence_last_value('shardid.all_shards') BETWEEN 3 AND 1e12
                                               AND NOT EXISTS (SELECT FROM shardid._native_sequences())) IS NOT TRUE
        THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = 'the counters of pg_shardid are not set up',
                DETAIL = 'Schema shardid lacks them, or holds those of the native edition.',
                HINT = 'Once any restore has finished, run SELECT shardid.setup() as the schema''s owner.';
        END IF;
        PERFORM shardid._mend_all(), setval('shardid.all_shards', 2);
    END IF;
    IF pg_relation_size('shardid.recovery_marker') = 0 THEN
        PERFORM shardid._add_margin();
    END IF;
    -- Rows that were loaded with the triggers disabled have not been compiled.
    PERFORM shardid._require_trigger('shardid.fences'::regclass) FROM shardid.fences
    WHERE fenced AND NOT shardid._is_fenced(shard_id::bigint);
    PERFORM shardid._require_trigger('shardid.settings'::regclass) FROM shardid.settings
    WHERE name = 'shards' AND shardid._from_ascii(shardid._to_ascii(value)) <> (shardid._stored()).shards;
    RETURN true;
END $$;

-- Whether the transaction may write. One on a standby may not.
CREATE FUNCTION shardid._is_writable() RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT pg_catalog.current_setting('transaction_read_only') OPERATOR(pg_catalog.=) 'off'
$$;

-- Refuses a read-only transaction.
CREATE FUNCTION shardid._require_writable(command text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT shardid._is_writable() THEN
        RAISE read_only_sql_transaction USING MESSAGE = format('cannot execute %s in a read-only transaction', command);
    END IF;
    RETURN true;
END $$;

-- Gives every role what it needs to take IDs and to dump, and no more. A restore may have left these out, and whatever
-- default privileges have given, others must not write here.
CREATE FUNCTION shardid._set_privileges() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statement text;
BEGIN
    GRANT USAGE ON SCHEMA shardid TO PUBLIC;
    FOR statement IN
        WITH wanted (relation, privileges, owner, acl) AS (
            SELECT oid::regclass, CASE WHEN relname = 'issuers' THEN '{SELECT,UPDATE}'
                                       WHEN relname::text ^@ 'ticks_' THEN '{SELECT,USAGE}'
                                       ELSE '{SELECT}'::text[] END, relowner, relacl
            FROM pg_class WHERE relnamespace = 'shardid'::regnamespace AND relkind IN ('r', 'S', 'v')
              AND (relkind = 'v'
                   OR relname::text ~ '^(fences|settings|issuers|recovery_marker|all_shards(_copy)?|ticks_.*)$'))
        SELECT format('REVOKE %s ON %s FROM %s CASCADE', privilege_type, relation,
                      coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
        FROM wanted, aclexplode(acl) WHERE grantee <> owner AND privilege_type <> ALL (privileges)
        UNION ALL
        SELECT format('REVOKE CREATE ON SCHEMA shardid FROM %s CASCADE',
                      coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
        FROM pg_namespace, aclexplode(nspacl)
        WHERE nspname = 'shardid' AND grantee <> nspowner AND privilege_type = 'CREATE'
        UNION ALL
        SELECT format('GRANT %s ON %s TO PUBLIC', array_to_string(privileges, ', '), relation) FROM wanted
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;

-- Makes the counters and the floor that are missing, for the schema's owner. Returns how many.
CREATE FUNCTION shardid._create_counters() RETURNS integer LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    missing CONSTANT text[] := ARRAY(
        SELECT name FROM (SELECT shardid._counter_name(counter) FROM generate_series(0, 64) AS counter
                          UNION ALL SELECT 'shardid.all_shards_copy') AS names (name)
        WHERE to_regclass(name) IS NULL);
    sequence text;
BEGIN
    FOREACH sequence IN ARRAY missing LOOP
        EXECUTE format('CREATE SEQUENCE %1$s; ALTER SEQUENCE %1$s OWNER TO %2$s', sequence,
                       (SELECT nspowner::regrole FROM pg_namespace WHERE nspname = 'shardid'));
    END LOOP;
    RETURN cardinality(missing);
END $$;

-- Puts every later tick of a counter in that millisecond or above.
CREATE FUNCTION shardid._advance(counter integer, unix_ms bigint) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tick bigint;
BEGIN
    PERFORM shardid._lock(counter);
    tick := coalesce(pg_sequence_last_value(shardid._sequence(counter)), 0);
    IF (tick + 1) >> 20 < least(unix_ms, shardid._end_ms()) THEN
        unix_ms := greatest(least(unix_ms, shardid._end_ms()), shardid._safe_ms(tick));
        PERFORM shardid._raise_floor(unix_ms);
        PERFORM setval(shardid._sequence(counter), (unix_ms << 20) - (NOT shardid._is_used(tick))::integer);
    END IF;
    RAISE SQLSTATE 'SHID0';
EXCEPTION WHEN SQLSTATE 'SHID0' THEN
END $$;

-- Puts counters that were lost above the IDs that the tables hold. Only those of the future can come again. An OTID
-- that is more than an hour ahead is a client's. A table that cannot be read whole is an error.
CREATE FUNCTION shardid._advance_past_stored() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    filled record;
BEGIN
    FOR filled IN
        SELECT tbl, column_name, packing, packing.name = '41/0/22@1970-01-01' AS is_otid
        FROM shardid.id_columns, shardid._read_layout(coalesce(layout, shardid.layout())::text) AS packing
    LOOP
        EXECUTE format('SELECT shardid._advance_for_use(CASE WHEN $2 THEN 64 ELSE counter END, unix_ms + 1) FROM ('
                       'SELECT shardid._id_shard(id, $1) & 63 AS counter, max(shardid._id_ms(id, $1)) AS unix_ms '
                       'FROM (SELECT %I::bigint AS id FROM %s) AS ids WHERE id BETWEEN $3 AND $4 GROUP BY 1) AS latest',
                       filled.column_name, filled.tbl)
        USING filled.packing, filled.is_otid, shardid._id_floor(shardid._clock_ms(), filled.packing),
              CASE WHEN filled.is_otid THEN (shardid._clock_ms() + 3600000) << 22 ELSE (filled.packing).max_id END;
    END LOOP;
END $$;

--- After a restore, sets the privileges, applies the fences, and starts the counters above a native database's; safe to
--- repeat
CREATE FUNCTION shardid.setup() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    native record;
    floor_ms bigint;
    created integer;
BEGIN
    PERFORM shardid._require_writable('shardid.setup()'), shardid._require_owner();
    created := shardid._create_counters();
    PERFORM shardid._set_privileges(), shardid._enable_triggers(), shardid._compile();

    PERFORM shardid._mend_all() WHERE pg_sequence_last_value('shardid.all_shards') IS DISTINCT FROM 2;
    floor_ms := greatest(shardid._stored_ms('shardid.all_shards'), shardid._stored_ms('shardid.all_shards_copy'));
    IF shardid._has_native_state() THEN
        PERFORM shardid._advance(counter, floor_ms) FROM generate_series(0, 64) AS counter WHERE floor_ms > 2;
    END IF;
    -- Left here, they would undo a later rewind. Reading one locks it until the transaction ends, and a
    -- default server has room for as many as the native edition makes.
    FOR native IN SELECT * FROM shardid._native_sequences() LOOP
        PERFORM shardid._advance(native.counter, shardid._stored_ms(native.sequence));
        EXECUTE format('DROP SEQUENCE %s', native.sequence);
    END LOOP;
    IF pg_sequence_last_value('shardid.all_shards') IS DISTINCT FROM 2 THEN
        -- The restart gives the sequence a new file, so that a rollback, which takes new counters away, undoes it.
        ALTER SEQUENCE shardid.all_shards RESTART;
        PERFORM setval('shardid.all_shards', 2);
    END IF;

    IF created > 0 AND EXISTS (SELECT FROM pg_proc JOIN pg_depend ON (refclassid, refobjid) = (pg_proc.tableoid, oid)
                               WHERE proname IN ('next_id', 'next_id_trigger', 'next_id_parent_trigger',
                                                 'otid_generate')
                                 AND pronamespace = '@extschema@'::regnamespace::oid) THEN
        -- The margin covers the IDs that were handed out and not stored.
        TRUNCATE shardid.recovery_marker;
        PERFORM shardid._add_margin(), shardid._advance_past_stored();
    ELSIF created = 66 THEN
        INSERT INTO shardid.recovery_marker DEFAULT VALUES;
    END IF;
END $$;
