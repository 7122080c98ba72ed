-- Which keys of a schema convert, and why the other tables are passed over.

-- Whether an identity or a default makes a key column's values. A function in the default counts only for a key that
-- stands alone. Beside another column, it is more likely to give a tenant or a partition.
CREATE FUNCTION shardid._is_generated(tbl regclass, number smallint, alone boolean) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT a.attidentity <> '' OR a.attgenerated = '' AND EXISTS (
            SELECT FROM pg_attrdef def
            LEFT JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = ('pg_attrdef'::regclass, def.oid, 'pg_proc'::regclass)
            LEFT JOIN pg_proc p ON p.oid = d.refobjid
            WHERE (def.adrelid, def.adnum) = (tbl, number)
              AND (pg_get_expr(def.adbin, tbl) ~ '\m(nextval|next_id)[(]' OR alone AND p.provolatile = 'v'))
        FROM pg_attribute a WHERE (a.attrelid, a.attnum) = (tbl, number));
END $$;

-- Each table of a schema, with its generated integer key or the reason why it has none.
CREATE FUNCTION shardid._schema_keys(schema regnamespace)
RETURNS TABLE (tbl regclass, key name, problem text, cure text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    naming CONSTANT text := 'If one of its columns is to hold IDs, name it in a call of shardid.convert.';
    primary_key int2[];
    generated int2[];
    candidate record;
    referred regclass;
BEGIN
    IF schema IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'the schema to convert must not be null';
    ELSIF NOT EXISTS (SELECT FROM pg_namespace WHERE oid = schema) THEN
        RAISE invalid_schema_name USING MESSAGE = format('schema with OID %s does not exist', schema::oid);
    END IF;
    FOR tbl IN SELECT oid FROM pg_class WHERE relnamespace = schema AND relkind IN ('r', 'p') AND NOT relispartition ORDER BY relname LOOP
        primary_key := (SELECT conkey FROM pg_constraint WHERE conrelid = tbl AND contype = 'p');
        generated := ARRAY(SELECT n FROM unnest(primary_key) n WHERE shardid._is_generated(tbl, n, cardinality(primary_key) = 1));
        SELECT attname, atttypid, attinhcount INTO candidate FROM pg_attribute WHERE attrelid = tbl AND attnum = generated[1];
        referred := shardid._referred_table(tbl, coalesce(generated[1], primary_key[1]));
        key := NULL;
        IF EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, tbl, 'e')) THEN
            problem := 'it belongs to an extension';
            cure := 'Leave it to that extension.';
        ELSIF candidate.attinhcount > 0 OR primary_key IS NULL AND EXISTS (SELECT FROM pg_inherits WHERE inhrelid = tbl) THEN
            problem := 'it inherits its columns';
            cure := 'It follows when its parent is converted.';
        ELSIF primary_key IS NULL THEN
            problem := 'it has no primary key';
            cure := naming;
        ELSIF referred IS NOT NULL AND cardinality(generated) <= 1 THEN
            problem := format('its key refers to %s', referred);
            cure := 'It needs no IDs of its own, and is widened with the tables that it refers to.';
        ELSIF cardinality(generated) > 1 THEN
            problem := 'several columns of its key are generated';
            cure := naming;
        ELSIF cardinality(generated) = 0 THEN
            problem := 'no default or identity of the column generates its key';
            cure := naming;
        ELSIF shardid._base_type(candidate.atttypid) NOT IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
           OR candidate.atttypid = '@extschema@.otid'::regtype THEN
            problem := format('its key is of type %s', candidate.atttypid::regtype);
            cure := 'To give it IDs, add a bigint column, fill it with next_id or the native edition''s id_backfill, and name it in a call of shardid.convert.';
        ELSE
            SELECT candidate.attname, NULL, NULL INTO key, problem, cure;
        END IF;
        problem := format('table %s is passed over, because ', tbl) || problem;
        RETURN NEXT;
    END LOOP;
END $$;
