-- Range partitions on an ID, one for each UTC hour, day, week or month.

-- Checks the arguments of keep_partitions, and gives the unit as date_trunc names it.
CREATE FUNCTION shardid._read_period(unit text, ahead integer, keep interval) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' AS $$
DECLARE
    most CONSTANT int := 10000;
    period CONSTANT text := substring(lower(unit) FROM '^\s*(?:1\s+)?(hour|day|week|month)s?\s*$');
    shortest CONSTANT text := CASE period WHEN 'hour' THEN '1 hour' ELSE '1 day' END;
    keep_hint CONSTANT text := 'Give how long rows are kept with its unit spelled out, such as ''30 days'', '
                               'or leave it out to keep them all.';
BEGIN
    IF unit IS NULL OR ahead IS NULL THEN
        RAISE null_value_not_allowed USING
            MESSAGE = format('%s must not be null', CASE WHEN unit IS NULL THEN 'unit' ELSE 'ahead' END);
    ELSIF period IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('unit "%s" is not known', unit),
            HINT = 'Write ''hour'', ''day'', ''week'' or ''month''.';
    ELSIF ahead NOT BETWEEN 0 AND most THEN
        RAISE invalid_parameter_value USING MESSAGE = format('ahead %s is out of range', ahead),
            HINT = format('Give the number of partitions after the present one, from 0 to %s.', most);
    ELSIF now() - keep > now() THEN
        RAISE invalid_parameter_value USING MESSAGE = format('keep %s is out of range', keep), HINT = keep_hint;
    -- The second catches '3650' and '1 year 6m'.
    ELSIF now() - keep > now() - shortest::interval
       OR date_part('day', keep) = 0 AND date_trunc('hour', keep) <> keep THEN
        RAISE invalid_parameter_value USING MESSAGE = format('keep %s was probably meant otherwise', keep),
            DETAIL = format('PostgreSQL reads a bare number as seconds, and ''m'' as minutes. For partitions of one '
                            '%s, keep is at least %s, and has minutes or seconds only beside days.', period, shortest),
            HINT = keep_hint;
    END IF;
    RETURN period;
END $$;

--- The statements that keep_partitions would run
CREATE FUNCTION shardid.keep_partitions_plan(tbl regclass, unit text, ahead integer, keep interval DEFAULT NULL)
RETURNS TABLE (statement text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET jit = off AS $$
DECLARE
    key CONSTANT name := shardid._range_key(tbl);
    layout CONSTANT @extschema@.id_layout := shardid.layout_of(tbl, key);
    period CONSTANT text := shardid._read_period(unit, ahead, keep);
    width CONSTANT interval := '1 ' || period;
    present CONSTANT timestamptz := date_trunc(period, now());
    covered CONSTANT int8range[] := ARRAY(SELECT ids FROM shardid._partition_ranges(tbl));
    default_part CONSTANT regclass :=
        (SELECT nullif(partdefid, 0::oid) FROM pg_partitioned_table WHERE partrelid = tbl::oid);
    stamp CONSTANT text := CASE period WHEN 'hour' THEN '_YYYYMMDD_HH24' ELSE '_YYYYMMDD' END;
    start timestamptz;
    missing int8range;
    occupied boolean;
    name text;
    names text[] := '{}';
    occupied_names text[];
    occupied_ranges int8range[];
    cause text;
    marker regclass;
    expired regclass;
    referrers regclass[];
    hidden regclass;
BEGIN
    FOR start, missing IN
        SELECT since, gap
        FROM (SELECT shardid._missed_periods(tbl, default_part, period, layout)
              UNION SELECT generate_series(present, present + ahead * width, width)) periods (since),
             shardid._uncovered(shardid._ids_of(since, width, layout), covered) gap
        ORDER BY gap
    LOOP
        occupied := shardid._may_hold(default_part, key, missing) IS TRUE;
        CONTINUE WHEN start < present AND NOT occupied;
        name := shardid._partition_name(tbl, to_char(start, stamp), names);
        names := names || name;
        IF occupied THEN
            occupied_names := occupied_names || name;
            occupied_ranges := occupied_ranges || missing;
        ELSE
            statement := concat_ws('; ', shardid._new_partition(tbl, name, missing),
                                   shardid._protection(tbl, NULL::regclass, name));
            RETURN NEXT;
        END IF;
    END LOOP;

    IF occupied_names IS NOT NULL THEN
        -- Until the rows have moved, the partition before them stays: it is what marks their periods as missed.
        marker := (SELECT part FROM shardid._whole_periods(tbl, period, layout)
                   WHERE since <= @extschema@.id_time(lower(occupied_ranges[1]), layout) ORDER BY since DESC LIMIT 1);
        cause := shardid._why_rows_stay(tbl, default_part);
        IF cause IS NULL THEN
            RETURN QUERY SELECT shardid._moving_rows(tbl, default_part, occupied_names, occupied_ranges);
        ELSE
            RAISE WARNING '% holds rows that belong in %, which cannot be made', default_part,
                array_to_string(occupied_names, ', ') USING DETAIL = cause;
        END IF;
    END IF;

    -- The parent may have changed since its partitions were made.
    RETURN QUERY
        SELECT lacking FROM pg_partition_tree(tbl) JOIN pg_class ON oid = relid,
                            shardid._protection(tbl, relid, relid::text) lacking
        WHERE level > 0 AND relkind <> 'f' AND pg_has_role(relowner, 'USAGE') AND lacking IS NOT NULL
        ORDER BY relid::text;

    FOR expired IN
        SELECT part FROM shardid._whole_periods(tbl, period, layout)
        WHERE since + width <= now() - keep AND part IS DISTINCT FROM marker ORDER BY since
    LOOP
        referrers := ARRAY(SELECT conrelid::regclass FROM pg_constraint
                           WHERE confrelid = expired::oid AND conparentid <> 0 AND conrelid <> expired::oid);
        hidden := (SELECT referrer FROM unnest(referrers) referrer WHERE row_security_active(referrer::oid) LIMIT 1);
        IF hidden IS NOT NULL THEN
            RAISE WARNING '% has expired, and stays', expired USING
                DETAIL = format('Row security hides whether rows of %s refer to it. Run it as a role with BYPASSRLS.',
                                hidden);
        ELSIF referrers <> '{}' THEN
            -- Detaching checks that no row refers to one of those that the caller sees.
            RETURN QUERY SELECT format('ALTER TABLE %1$s DISABLE ROW LEVEL SECURITY; '
                                       'ALTER TABLE %2$s DETACH PARTITION %1$s; DROP TABLE %1$s', expired, tbl);
        ELSE
            RETURN QUERY SELECT format('DROP TABLE %s', expired);
        END IF;
    END LOOP;
END $$;

--- Makes the partitions for now and ahead, drops those that ended more than keep ago, and returns the statements
CREATE FUNCTION shardid.keep_partitions(tbl regclass, unit text, ahead integer, keep interval DEFAULT NULL)
RETURNS TABLE (statement text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    default_part regclass;
    cause text;
BEGIN
    PERFORM shardid._range_key(tbl);
    IF NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = tbl::oid), 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s to keep its partitions', tbl);
    END IF;
    -- This makes a second caller wait, or a new trigger or foreign key, and no reader or writer.
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', tbl);
    SELECT oid INTO default_part FROM pg_partitioned_table JOIN pg_class ON oid = partdefid
    WHERE partrelid = tbl::oid AND relkind <> 'f';
    IF FOUND THEN
        EXECUTE format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', default_part);
    END IF;
    -- Unlike a query of the catalogs, pg_partition_tree sees past the transaction's snapshot.
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        IF ARRAY(SELECT relid::oid FROM pg_partition_tree(tbl) WHERE parentrelid = tbl ORDER BY 1)
            <> ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = tbl::oid ORDER BY 1)
        THEN
            RAISE serialization_failure USING
                MESSAGE = format('the partitions of %s changed after this transaction began', tbl),
                HINT = 'Run it again.';
        END IF;
    END IF;

    FOREACH statement IN ARRAY ARRAY(SELECT shardid.keep_partitions_plan(tbl, unit, ahead, keep)) LOOP
        BEGIN
            EXECUTE statement;
            RETURN NEXT;
        EXCEPTION WHEN OTHERS THEN
            -- A partition that is in use must not keep the others from being made. Nor must a move, which begins
            -- with its lock, and may lack the rights to another table.
            IF SQLSTATE NOT IN ('2BP01', '23503', '23514') AND NOT statement ^@ 'LOCK' THEN
                RAISE;
            END IF;
            GET STACKED DIAGNOSTICS cause = PG_EXCEPTION_DETAIL;
            RAISE WARNING 'passed over: %', statement USING DETAIL = concat_ws(': ', SQLERRM, nullif(cause, '')),
                HINT = 'The next run tries it again.';
        END;
    END LOOP;
END $$;
