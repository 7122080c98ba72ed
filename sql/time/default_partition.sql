-- Rows in the default partition keep PostgreSQL from making the partition that they belong in.
--
-- They are deleted, held in a table that no publication can have, and inserted into the new partitions, all in one
-- transaction. A subscriber so sees what it sees of any row that changes partition. To the application the rows have
-- not changed, and so whatever would react to the DELETE or the INSERT is set aside meanwhile.

-- Whether the default partition has keys in a range. Where row security hides rows, any may be.
CREATE FUNCTION shardid._may_hold(default_part regclass, key name, ids int8range, OUT holds boolean)
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF row_security_active(default_part) THEN
        holds := EXISTS (SELECT FROM pg_partition_tree(default_part) WHERE pg_relation_size(relid) > 0);
    ELSE
        EXECUTE format('SELECT EXISTS (SELECT FROM %1$s WHERE %2$I >= $1 AND %2$I < $2)', default_part, key)
        INTO holds USING lower(ids), upper(ids);
    END IF;
END $$;

-- The starts of the past periods that the default partition has rows of. Rows from before the first whole partition
-- were never upkeep's to place: they may be a whole table that was attached as the default.
CREATE FUNCTION shardid._missed_periods(tbl regclass, default_part regclass, period text, layout @extschema@.id_layout)
RETURNS SETOF timestamptz
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' AS $$
BEGIN
    RETURN QUERY EXECUTE format(
        'SELECT DISTINCT date_trunc($1, @extschema@.id_time(%2$I::bigint, $2)) '
        'FROM %1$s WHERE %2$I >= $3 AND %2$I < $4', default_part, shardid._range_key(tbl))
    USING period, layout,
          (SELECT @extschema@.id_floor(min(since), layout) FROM shardid._whole_periods(tbl, period, layout)),
          @extschema@.id_floor(date_trunc(period, now()), layout);
END $$;

-- Whether another transaction holds a snapshot for two more seconds. It would see moved rows in their old partition,
-- and look for them in the new one. A statement's snapshot is soon gone, and one who waits for us has read no row.
CREATE FUNCTION shardid._snapshot_lingers() RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    holders text[];
BEGIN
    FOR attempt IN 1..40 LOOP
        PERFORM pg_stat_clear_snapshot();
        holders := ARRAY(
            SELECT virtualxid FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE virtualxid = virtualtransaction AND (holders IS NULL OR virtualxid = ANY (holders))
              AND datname = current_database() AND usesysid IS NOT NULL AND backend_xmin IS NOT NULL
              AND pid <> pg_backend_pid() AND pg_backend_pid() <> ALL (pg_blocking_pids(pid)));
        EXIT WHEN holders = '{}';
        PERFORM pg_sleep(0.05);
    END LOOP;
    RETURN holders <> '{}';
END $$;

-- Why rows cannot safely be moved out of the default partition, with the cure, or null.
CREATE FUNCTION shardid._why_rows_stay(tbl regclass, default_part regclass) RETURNS text
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('A move would run the table''s checks and index expressions with your rights. Connect as %s.',
                  relowner::regrole)
    FROM pg_class WHERE oid = tbl::oid AND NOT pg_has_role(relowner, current_user, 'MEMBER')
    UNION ALL
    SELECT 'Above READ COMMITTED, a new foreign key could go unseen. Run it at that level.'
    WHERE current_setting('transaction_isolation') IN ('repeatable read', 'serializable')
    UNION ALL
    SELECT format('%s is a foreign table. Move them yourself.', relid)
    FROM pg_partition_tree(default_part) JOIN pg_class ON oid = relid WHERE relkind = 'f'
    UNION ALL
    SELECT format('Publication %I would send only half of their move. Have it publish both inserts and deletes of %s, '
                  'with publish_via_partition_root, or move them yourself.', pubname, tbl)
    FROM pg_publication JOIN pg_publication_tables USING (pubname)
    JOIN pg_namespace n ON nspname = schemaname JOIN pg_class c ON (relnamespace, relname) = (n.oid, tablename)
    WHERE pubdelete AND c.oid IN (SELECT relid FROM pg_partition_tree(default_part))
       OR pubinsert <> pubdelete AND c.oid IN (SELECT pg_partition_ancestors(default_part)
                                               UNION SELECT relid FROM pg_partition_tree(default_part))
    UNION ALL
    SELECT 'A transaction with an older snapshot would miss them. Run it again when that has ended.'
    WHERE shardid._snapshot_lingers()
    LIMIT 1
$$;

-- The action of ALTER TABLE that puts a trigger or a rule into a state.
CREATE FUNCTION shardid._firing(state "char") RETURNS text
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE state WHEN 'O' THEN 'ENABLE' WHEN 'A' THEN 'ENABLE ALWAYS' WHEN 'R' THEN 'ENABLE REPLICA'
                      ELSE 'DISABLE' END
$$;

-- The statements that set each such thing aside, and those that bring it back.
CREATE FUNCTION shardid._reactions(default_part regclass) RETURNS TABLE (suspend text, resume text)
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH below AS (SELECT relid::oid FROM pg_partition_tree(default_part)),
    related AS (TABLE below UNION SELECT pg_partition_ancestors(default_part)::oid)
    -- Only a superuser may disable the triggers of a foreign key.
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
           concat_ws('; ', format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname,
                                  pg_get_constraintdef(oid)),
                     format('COMMENT ON CONSTRAINT %I ON %s IS ', conname, conrelid::regclass)
                         || quote_literal(obj_description(oid, 'pg_constraint')))
    FROM pg_constraint WHERE confrelid IN (TABLE related) AND conparentid = 0
    UNION ALL
    -- Before PostgreSQL 15, the same holds for a partition's copy of a trigger.
    SELECT format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass),
           concat_ws('; ', pg_get_triggerdef(oid),
                     format('COMMENT ON TRIGGER %I ON %s IS ', tgname, tgrelid::regclass)
                         || quote_literal(obj_description(oid, 'pg_trigger')),
                     (SELECT string_agg(format('ALTER TABLE %s %s TRIGGER %I', relid, shardid._firing(own.tgenabled),
                                               own.tgname), '; ' ORDER BY level)
                      FROM pg_partition_tree(t.tgrelid::regclass)
                      JOIN pg_trigger own ON (own.tgrelid, own.tgname) = (relid::oid, t.tgname)
                      LEFT JOIN pg_trigger above ON above.oid = own.tgparentid
                      WHERE own.tgenabled <> coalesce(above.tgenabled, 'O')))
    FROM pg_trigger t
    WHERE tgparentid = 0 AND NOT tgisinternal
      AND (tgrelid IN (TABLE below) OR tgrelid IN (TABLE related) AND tgtype & 1 = 1)
    UNION ALL
    SELECT format('ALTER TABLE %s DISABLE RULE %I', default_part, rulename),
           format('ALTER TABLE %s %s RULE %I', default_part, shardid._firing(ev_enabled), rulename)
    FROM pg_rewrite WHERE ev_class = default_part::oid
$$;

-- The statements that make partitions for some ranges and move their rows into them, as one text.
CREATE FUNCTION shardid._moving_rows(tbl regclass, default_part regclass, names text[], ranges int8range[]) RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH reactions AS (SELECT * FROM shardid._reactions(default_part) ORDER BY suspend),
    -- Forced row security would hide rows from the DELETE, and from the check of a foreign key that is made again.
    forced AS (
        SELECT oid::regclass FROM pg_class
        WHERE relforcerowsecurity AND oid IN (SELECT pg_partition_ancestors(default_part)) ORDER BY 1
    ),
    above AS (SELECT pg_partition_ancestors(tbl)::oid),
    parts AS (
        SELECT name, ids,
               format('%1$I OPERATOR(pg_catalog.>=) %2$s AND %1$I OPERATOR(pg_catalog.<) %3$s',
                      shardid._range_key(tbl), lower(ids), upper(ids)) AS rows
        FROM unnest(names, ranges) parts (name, ids)
    )
    SELECT concat_ws('; ',
        format('LOCK TABLE %s', tbl),
        (SELECT string_agg(suspend, '; ') FROM reactions),
        (SELECT string_agg(format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY', oid), '; ') FROM forced),
        format('CREATE UNLOGGED TABLE %s AS WITH moved AS (DELETE FROM %s WHERE %s RETURNING %s) TABLE moved',
               holder, default_part, (SELECT string_agg(rows, ' OR ') FROM parts), columns),
        (SELECT string_agg(shardid._new_partition(tbl, name, ids), '; ') FROM parts),
        -- The table's checks may call functions that rely on it.
        'SET LOCAL search_path TO DEFAULT',
        (SELECT string_agg(format('INSERT INTO %1$s (%2$s) OVERRIDING SYSTEM VALUE SELECT %2$s FROM %3$s WHERE %4$s',
                                  name, columns, holder, rows), '; ') FROM parts),
        'SET LOCAL search_path = pg_catalog, pg_temp',
        -- A table cannot be altered while checks of its rows are waiting.
        (SELECT string_agg(format('SET CONSTRAINTS %1$s.%2$I IMMEDIATE; SET CONSTRAINTS %1$s.%2$I DEFERRED',
                                  connamespace::regnamespace, conname), '; ' ORDER BY conname)
         FROM pg_constraint
         WHERE conrelid IN (TABLE above) AND confrelid NOT IN (TABLE above)
           AND contype = 'f' AND condeferred AND conparentid = 0),
        format('DROP TABLE %s', holder),
        (SELECT string_agg(resume, '; ') FROM reactions),
        (SELECT string_agg(format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', oid), '; ') FROM forced),
        (SELECT string_agg(shardid._protection(tbl, NULL::regclass, name), '; ') FROM parts))
    FROM shardid._partition_name(tbl, '_moving'::text, names) holder,
         (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
          WHERE attrelid = tbl::oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '') stored (columns)
$$;
