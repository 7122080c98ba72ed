-- IDs for rows that arrive late. Callers for one table take turns until they commit, so each finds the others' IDs in
-- the table. Its own may not be there yet, and so it keeps notes of them until the transaction ends.

-- What id_at knows of a column. Finding it out takes longer than all the rest, so a statement does it once.
--since 0.3.0
CREATE TYPE shardid._late_ids AS (
    asked text,             -- the call's table and column, and the statement
    tbl regclass,           -- the root, if it is a partition
    key name,
    key_number smallint,
    layout text,
    ids_per_ms bigint,      -- of one shard
    ms_width bigint,        -- from an ID to that of the next millisecond
    shard_id bigint,        -- of the last call
    too_recent bigint       -- the first ID that the generator may yet issue for that shard
);

-- Takes the turn of a table, and reads its column.
CREATE FUNCTION shardid._begin_late_ids(tbl regclass, column_name name, OUT target shardid._late_ids)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    isolation CONSTANT text := upper(current_setting('transaction_isolation'));
    described record;
BEGIN
    target.key := shardid._id_column(tbl, column_name);
    target.tbl := coalesce(pg_partition_root(tbl), tbl);
    IF isolation IN ('REPEATABLE READ', 'SERIALIZABLE') THEN
        RAISE feature_not_supported USING MESSAGE = format('id_at cannot run at isolation level %s', isolation),
            DETAIL = 'It would not see the rows that were committed after the transaction began.',
            HINT = 'Call it after BEGIN ISOLATION LEVEL READ COMMITTED.';
    ELSIF row_security_active(target.tbl) THEN
        RAISE insufficient_privilege USING MESSAGE = format('row-level security may hide IDs of %s', target.tbl),
            HINT = 'Call id_at as a role that sees every row, or from a SECURITY DEFINER function of such a role.';
    END IF;
    SELECT * INTO described FROM shardid.describe(shardid.layout_of(tbl, target.key));
    target.layout := described.layout;
    target.ids_per_ms := 1::bigint << described.sequence_bits;
    target.ms_width := target.ids_per_ms << described.shard_bits;
    IF NOT EXISTS (SELECT FROM shardid._read_column(tbl, target.key)) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column %I of %s only refers to IDs', target.key, tbl),
            HINT = 'Name the table that its foreign key refers to.';
    END IF;
    target.key_number := (SELECT attnum FROM pg_attribute WHERE attrelid = target.tbl::oid AND attname = target.key);
    PERFORM pg_advisory_xact_lock(hashtext('shardid.id_at'), target.tbl::oid::int);
END $$;

-- The notes are local settings, which need no privilege, follow savepoints and allow PREPARE TRANSACTION, as no
-- temporary table does. Each write copies a whole setting, so there are 256, each a list of " label=id".
-- These three functions are inlined into _take_late_id, and so have its search_path.
CREATE FUNCTION shardid._notes_of(label text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT 'shardid_id_at.notes_' || (hashtext(label) & 255)::text
$$;

-- The ID that is noted under a label, or null.
CREATE FUNCTION shardid._read_note(label text) RETURNS bigint
LANGUAGE sql AS $$
    SELECT nullif(split_part(split_part(current_setting(shardid._notes_of(label), true), ' ' || label || '=', 2),
                             ' ', 1), '')::bigint
$$;

-- Notes an ID under a label, in place of any other.
CREATE FUNCTION shardid._write_note(label text, id bigint) RETURNS text
LANGUAGE sql AS $$
    SELECT set_config(shardid._notes_of(label), format(' %s=%s%s', label, id, replace(
        current_setting(shardid._notes_of(label), true), format(' %s=%s', label, shardid._read_note(label)), '')), true)
$$;

-- Takes the first free ID of a shard from a millisecond's first on, or gives null if none is old enough.
-- The note on a millisecond says up to which ID, of it or a later one, none is free.
CREATE FUNCTION shardid._take_late_id(target shardid._late_ids, first_ms bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    label CONSTANT text := format('%s.%s:', target.tbl::oid, target.key_number);
    id bigint := first_ms;
    this_ms bigint;
    taken bigint;
    notes text;  -- An assignment is faster than PERFORM.
BEGIN
    WHILE id < target.too_recent LOOP
        this_ms := id - id % target.ids_per_ms;
        taken := shardid._read_note(label || this_ms);
        IF taken >= id THEN
            id := taken + 1;
            IF id % target.ids_per_ms = 0 THEN
                id := id - target.ids_per_ms + target.ms_width;
            END IF;
            CONTINUE WHEN id >= this_ms + target.ids_per_ms;
        END IF;
        FOR taken IN
            EXECUTE format('SELECT %2$I FROM %1$s WHERE %2$I BETWEEN $1 AND $2 ORDER BY 1', target.tbl, target.key)
            USING id, this_ms + target.ids_per_ms - 1
        LOOP
            EXIT WHEN taken > id;
            id := taken + 1;
        END LOOP;
        IF id < this_ms + target.ids_per_ms THEN
            notes := shardid._write_note(label || first_ms, id);
            IF this_ms <> first_ms THEN
                notes := shardid._write_note(label || this_ms, id);
            END IF;
            RETURN id;
        END IF;
        id := this_ms + target.ms_width;
    END LOOP;
    RETURN NULL;
END $$;

--- An ID of a past time that no row of the table has, for a row that this transaction inserts
CREATE FUNCTION shardid.id_at(tbl regclass, created_at timestamptz, shard_id bigint, column_name name DEFAULT NULL)
RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    asked CONSTANT text := format('%s %L %s', tbl::oid, column_name, statement_timestamp());
    target shardid._late_ids := nullif(current_setting('shardid_id_at.target', true), '')::shardid._late_ids;
    layout @extschema@.id_layout;
    issued bigint;
    first_ms bigint;
    id bigint;
BEGIN
    IF created_at IS NULL OR shard_id IS NULL THEN
        RAISE null_value_not_allowed USING
            MESSAGE = format('%s must not be null', CASE WHEN created_at IS NULL THEN 'created_at' ELSE 'shard_id' END);
    ELSIF target.asked IS DISTINCT FROM asked THEN
        target := shardid._begin_late_ids(tbl, column_name);
        target.asked := asked;
    END IF;
    layout := target.layout;
    first_ms := @extschema@.id_make(created_at, shard_id, 0::bigint, layout);
    IF first_ms < 1::bigint << 40 AND @extschema@.id_time(first_ms, layout) IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('created_at %s is among the old keys', created_at),
            DETAIL = format('The IDs at the start of layout %s have no time.', layout), HINT = 'Give a later time.';
    END IF;

    -- Once the counter has issued an ID, it issues none below it, whatever the clock does.
    IF target.shard_id IS DISTINCT FROM shard_id THEN
        issued := CASE target.layout WHEN '41/0/22@1970-01-01' THEN @extschema@.otid_generate()::bigint
                                     ELSE @extschema@.next_id(shard_id, layout) END;
        target.shard_id := shard_id;
        target.too_recent := least(issued - issued % target.ms_width, @extschema@.id_floor(now(), layout));
        PERFORM set_config('shardid_id_at.target', target::text, true);
    END IF;

    id := shardid._take_late_id(target, first_ms);
    IF id IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('created_at %s is too recent', created_at),
            DETAIL = CASE WHEN first_ms < target.too_recent THEN 'Every ID from then until now is taken.'
                          ELSE 'The generator may still issue IDs of that time.' END,
            HINT = 'For the present, leave the ID to the column''s default.';
    END IF;
    RETURN id;
END $$;
