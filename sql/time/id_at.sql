-- IDs for rows that arrive late. Callers for one table take turns until they commit, so each finds
-- the others' IDs in the table. Its own may not be there yet, and so it notes them in local settings.

-- Takes the turn of a table, and returns what id_at needs to know of its column.
CREATE FUNCTION shardid._begin_late_ids(tbl regclass, column_name name) RETURNS text[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key CONSTANT name := shardid._id_column(tbl, column_name);
    whole CONSTANT regclass := coalesce(pg_partition_root(tbl), tbl);
BEGIN
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE feature_not_supported USING
            MESSAGE = format('id_at cannot run at isolation level %s', upper(current_setting('transaction_isolation'))),
            DETAIL = 'It would not see the rows that were committed after the transaction began.',
            HINT = 'Call it after BEGIN ISOLATION LEVEL READ COMMITTED.';
    ELSIF row_security_active(whole) THEN
        RAISE insufficient_privilege USING MESSAGE = format('row-level security may hide IDs of %s', whole),
            HINT = 'Call id_at as a role that sees every row, or from a SECURITY DEFINER function of such a role.';
    END IF;
    PERFORM pg_advisory_xact_lock(hashtext('shardid.id_at'), whole::oid::int);
    RETURN (
        SELECT ARRAY[whole::oid::text, key::text, d.layout::text, d.shard_bits::text, d.sequence_bits::text,
                     format('%s.%s', attrelid, attnum)]
        FROM shardid.describe(shardid.layout_of(tbl, key)) d, pg_attribute WHERE attrelid = whole::oid AND attname = key);
END $$;

--- An ID of a past time that no row of the table has, for a row that this transaction inserts
CREATE FUNCTION shardid.id_at(tbl regclass, created_at timestamptz, shard_id bigint, column_name name DEFAULT NULL)
RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- Reading the catalogs takes longer than all the rest, so a statement does it once. The facts are: 1 the
    -- table, 2 the column, 3 its layout, 4 and 5 the bits of shard and sequence, 6 its label in the notes,
    -- 7 what was asked, 8 the last shard, and 9 that shard's first ID that is too recent.
    asked CONSTANT text := format('%s %L %s', tbl::oid, column_name, statement_timestamp());
    facts text[] := nullif(current_setting('shardid_id_at.facts', true), '');
    layout @extschema@.id_layout;
    per_ms bigint;
    next_ms bigint;
    issued bigint;
    too_recent bigint;
    first_ms bigint;
    this_ms bigint;
    id bigint;
    taken bigint;
    setting text;
    label text;
    notes text;
BEGIN
    IF created_at IS NULL OR shard_id IS NULL THEN
        RAISE null_value_not_allowed USING
            MESSAGE = format('%s must not be null', CASE WHEN created_at IS NULL THEN 'created_at' ELSE 'shard_id' END);
    ELSIF facts[7] IS DISTINCT FROM asked THEN
        facts := shardid._begin_late_ids(tbl, column_name) || asked;
    END IF;
    layout := facts[3];
    per_ms := 1::bigint << facts[5]::int;
    next_ms := per_ms << facts[4]::int;
    first_ms := @extschema@.id_make(created_at, shard_id, 0::bigint, layout);

    -- Once the counter has issued an ID, it issues none below it, whatever the clock does.
    IF facts[8] IS DISTINCT FROM shard_id::text THEN
        issued := CASE facts[3] WHEN '41/0/22@1970-01-01' THEN @extschema@.otid_generate()::bigint
                                ELSE @extschema@.next_id(shard_id, layout) END;
        facts[8] := shard_id;
        facts[9] := least(issued - issued % next_ms, @extschema@.id_floor(now(), layout));
        PERFORM set_config('shardid_id_at.facts', facts::text, true);
    END IF;
    too_recent := facts[9];

    -- A note on a millisecond says up to which ID, of it or a later one, none is free. They are
    -- spread over 256 settings, which keeps each short.
    id := first_ms;
    LOOP
        IF id >= too_recent THEN
            RAISE invalid_parameter_value USING MESSAGE = format('created_at %s is too recent', created_at),
                DETAIL = CASE WHEN id > first_ms THEN 'Every ID from then until now is taken.'
                              ELSE 'The generator may still issue IDs of that time.' END,
                HINT = 'For the present, leave the ID to the column''s default.';
        END IF;
        this_ms := id - id % per_ms;
        notes := current_setting('shardid_id_at.notes_' || (hashint8(this_ms) & 255), true);
        taken := nullif(split_part(split_part(notes, format(' %s:%s=', facts[6], this_ms), 2), ' ', 1), '');
        IF taken >= id THEN
            id := taken + 1 + CASE (taken + 1) % per_ms WHEN 0 THEN next_ms - per_ms ELSE 0 END;
            CONTINUE WHEN id >= this_ms + per_ms;
        END IF;
        FOR taken IN EXECUTE format('SELECT %2$I FROM %1$s WHERE %2$I BETWEEN $1 AND $2 ORDER BY 1', facts[1]::oid::regclass, facts[2])
            USING id, this_ms + per_ms - 1
        LOOP
            EXIT WHEN taken > id;
            id := taken + 1;
        END LOOP;
        EXIT WHEN id < this_ms + per_ms;
        id := this_ms + next_ms;
    END LOOP;

    FOREACH this_ms IN ARRAY CASE this_ms WHEN first_ms THEN ARRAY[this_ms] ELSE ARRAY[first_ms, this_ms] END LOOP
        setting := 'shardid_id_at.notes_' || (hashint8(this_ms) & 255);
        label := format(' %s:%s=', facts[6], this_ms);
        notes := coalesce(current_setting(setting, true), '');
        notes := replace(notes, label || split_part(split_part(notes, label, 2), ' ', 1), '');
        notes := set_config(setting, label || id || notes, true);
    END LOOP;
    RETURN id;
END $$;
