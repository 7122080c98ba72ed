-- Which column a conversion is about, and whether it can hold IDs at all.

-- A table with its partitions or children.
CREATE FUNCTION shardid._table_tree(tbl regclass) RETURNS SETOF regclass
LANGUAGE plpgsql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE tree (relid) AS (
        SELECT tbl::oid UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = relid)
    SELECT relid::regclass FROM tree;
END $$;

-- Whether the caller may lock a table. An owner can revoke that from itself, as for a table that only grows.
CREATE FUNCTION shardid._may_lock(tbl regclass) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT has_table_privilege(tbl, concat(
        'UPDATE, DELETE, TRUNCATE',
        CASE WHEN current_setting('server_version_num')::int >= 170000 THEN ', MAINTAIN' END))
$$;

-- Refuses anything but a whole table that the caller owns and sees.
CREATE FUNCTION shardid._check_convertible(tbl regclass) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    class pg_class;
BEGIN
    IF tbl IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'the table to convert must not be null';
    END IF;
    SELECT * INTO class FROM pg_class WHERE oid = tbl;
    IF NOT FOUND THEN
        RAISE undefined_table USING MESSAGE = format('relation with OID %s does not exist', tbl::oid);
    ELSIF class.relkind NOT IN ('r', 'p') THEN
        RAISE wrong_object_type USING
            MESSAGE = format('cannot convert %s, which is not a table',
                             pg_describe_object('pg_class'::regclass, tbl, 0)),
            HINT = 'Convert the table that holds the rows.';
    ELSIF class.relispartition THEN
        RAISE wrong_object_type USING
            MESSAGE = format('cannot convert %s, which is a partition', tbl),
            HINT = format('Convert %s, and its partitions follow.', pg_partition_root(tbl));
    ELSIF NOT pg_has_role(class.relowner, 'USAGE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s to convert it', tbl),
            HINT = format('Convert it as %s.', class.relowner::regrole);
    ELSIF NOT shardid._may_lock(tbl) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('cannot convert %s without a privilege that lets %I lock it', tbl, current_user),
            HINT = format('Run GRANT UPDATE ON %s TO %I before, and revoke it after, in one transaction.',
                          tbl, current_user);
    ELSIF row_security_active(tbl) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('row-level security may hide the highest key of %s', tbl),
            HINT = format('Convert it as a role with BYPASSRLS, or run ALTER TABLE %s NO FORCE ROW LEVEL SECURITY '
                          'before and FORCE after, in one transaction.', tbl);
    END IF;
END $$;

-- The type under any number of domains.
CREATE FUNCTION shardid._base_type(type_id oid) RETURNS regtype
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    base CONSTANT oid := (SELECT typbasetype FROM pg_type WHERE oid = type_id);
BEGIN
    RETURN CASE base WHEN 0 THEN type_id::regtype ELSE shardid._base_type(base) END;
END $$;

-- Whether a type is an integer too small for an ID, or an array of such.
CREATE FUNCTION shardid._is_narrow(type_id oid) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN shardid._base_type(type_id) = ANY ('{int2,int4,int2[],int4[]}'::regtype[]);
END $$;

-- The type that takes the place of a narrow one.
CREATE FUNCTION shardid._wide_type(type_id oid) RETURNS regtype
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE typcategory WHEN 'A' THEN 'int8[]' ELSE 'int8' END::regtype FROM pg_type WHERE oid = type_id
$$;

-- A table that a column refers to by a foreign key, or null.
CREATE FUNCTION shardid._referred_table(tbl regclass, number smallint) RETURNS regclass
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT min(confrelid)::regclass FROM pg_constraint
        WHERE conrelid = tbl AND contype = 'f' AND number = ANY (conkey));
END $$;

-- The named column or else the primary key, if it can hold IDs.
CREATE FUNCTION shardid._key_column(tbl regclass, column_name name) RETURNS name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    primary_key int2[] := (SELECT conkey FROM pg_constraint WHERE conrelid = tbl AND contype = 'p');
    own text := (SELECT string_agg(quote_literal(attname), ' or ' ORDER BY attnum) FROM pg_attribute
                 WHERE attrelid = tbl AND attnum = ANY (primary_key) AND shardid._referred_table(tbl, attnum) IS NULL);
    key pg_attribute;
BEGIN
    IF column_name IS NULL AND primary_key IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('table %s has no primary key', tbl),
            HINT = 'Name the column to convert with column_name.';
    ELSIF column_name IS NULL AND cardinality(primary_key) > 1 THEN
        RAISE feature_not_supported USING
            MESSAGE = format('table %s has a composite primary key', tbl),
            DETAIL = format('Its columns are %s.', (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum)
                                                    FROM pg_attribute
                                                    WHERE attrelid = tbl AND attnum = ANY (primary_key))),
            HINT = CASE WHEN own IS NULL THEN 'Each is a foreign key. '
                                                'Convert the tables that they refer to, and they are widened too.'
                        ELSE format('Name the one that is to hold the IDs with column_name: %s. '
                                    'A foreign key needs none.', own) END;
    END IF;

    SELECT * INTO key FROM pg_attribute
    WHERE attrelid = tbl AND attnum > 0 AND NOT attisdropped
      AND coalesce(attname = column_name, attnum = primary_key[1]);
    IF NOT FOUND THEN
        RAISE undefined_column USING
            MESSAGE = format('column "%s" of table %s does not exist', column_name, tbl),
            HINT = 'Give the name as it is stored, without double quotes. '
                   'A layout goes fourth, or as layout => ''twitter''.';
    ELSIF shardid._base_type(key.atttypid) NOT IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
       OR key.atttypid = '@extschema@.otid'::regtype THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('cannot convert column %I of %s, which is of type %s',
                             key.attname, tbl, key.atttypid::regtype),
            DETAIL = 'Existing keys are kept, so they must be smallint, integer or bigint.',
            HINT = 'Add a bigint column, fill it with next_id or the native edition''s id_backfill, '
                   'and name it with column_name.';
    ELSIF key.attgenerated <> '' THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot convert column %I of %s, which is a generated column', key.attname, tbl),
            HINT = format('Run ALTER TABLE %s ALTER COLUMN %I DROP EXPRESSION first.', tbl, key.attname);
    END IF;
    RETURN key.attname;
END $$;
