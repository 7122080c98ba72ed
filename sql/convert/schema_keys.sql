-- Which keys of a schema convert, and why the other tables are passed over.

-- Whether an identity or a default makes a key column's values. A function in the default counts only for a key that
-- stands alone. Beside another column, it is more likely to give a tenant or a partition.
CREATE FUNCTION shardid._is_generated(tbl regclass, number smallint, alone boolean) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    a CONSTANT pg_attribute := (SELECT stored FROM pg_attribute stored WHERE attrelid = tbl AND attnum = number);
    def pg_attrdef;
BEGIN
    IF NOT a.atthasdef OR a.attgenerated <> '' THEN
        RETURN a.attidentity <> '';
    END IF;
    SELECT * INTO def FROM pg_attrdef WHERE adrelid = tbl AND adnum = number;
    RETURN pg_get_expr(def.adbin, tbl) ~ '\m(nextval|next_id)[(]' OR alone AND EXISTS (
        SELECT FROM pg_depend
        WHERE (classid, objid, refclassid) = ('pg_attrdef'::regclass, def.oid, 'pg_proc'::regclass)
          AND (SELECT provolatile FROM pg_proc WHERE oid = refobjid) = 'v');
END $$;

-- Each table of a schema, with its generated integer key or the reason why it has none.
CREATE FUNCTION shardid._schema_keys(schema regnamespace, skip regclass[])
RETURNS TABLE (tbl regclass, key name, problem text, cure text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    naming CONSTANT text := 'If one of its columns is to hold IDs, name it in a call of shardid.convert.';
    primary_key int2[];
    generated int2[];
    candidate record;
    referred regclass;
    framework text;
BEGIN
    IF schema IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'the schema to convert must not be null';
    ELSIF NOT EXISTS (SELECT FROM pg_namespace WHERE oid = schema) THEN
        RAISE invalid_schema_name USING MESSAGE = format('schema with OID %s does not exist', schema::oid);
    END IF;
    FOR tbl IN
        SELECT unnest(array_remove(skip, NULL))
        EXCEPT SELECT oid FROM pg_class WHERE relnamespace = schema AND relkind IN ('r', 'p') AND NOT relispartition
    LOOP
        RAISE invalid_parameter_value USING
            MESSAGE = format('skip names %s, which is not a whole table of schema %s', tbl, schema),
            HINT = 'Name a table with its schema, and a partition by its parent.';
    END LOOP;
    FOR tbl, framework IN
        WITH frameworks AS MATERIALIZED (SELECT * FROM shardid._frameworks())
        SELECT oid, (SELECT min(f.framework) FROM frameworks f WHERE relname ~ tables) FROM pg_class
        WHERE relnamespace = schema AND relkind IN ('r', 'p') AND NOT relispartition ORDER BY relname
    LOOP
        primary_key := (SELECT conkey FROM pg_constraint WHERE conrelid = tbl AND contype = 'p');
        generated := ARRAY(SELECT n FROM unnest(primary_key) n
                           WHERE shardid._is_generated(tbl, n, cardinality(primary_key) = 1));
        SELECT attname, atttypid INTO candidate FROM pg_attribute WHERE attrelid = tbl AND attnum = generated[1];
        referred := shardid._referred_table(tbl, coalesce(generated[1], primary_key[1]));
        key := NULL;
        IF tbl = ANY (skip) THEN
            problem := 'skip names it';
            cure := 'It keeps its key. Its columns that refer to converted keys are widened all the same.';
        ELSIF framework IS NOT NULL THEN
            problem := format('it belongs to %s', framework);
            cure := 'Leave it to that framework, whose own model you cannot change.';
        ELSIF EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, tbl, 'e')) THEN
            problem := 'it belongs to an extension';
            cure := 'Leave it to that extension.';
        ELSIF EXISTS (
            SELECT FROM pg_inherits LEFT JOIN pg_attribute ON (attrelid, attname) = (inhparent, candidate.attname)
            WHERE inhrelid = tbl AND (primary_key IS NULL OR atthasdef OR attidentity <> '')
        ) THEN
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
            cure := 'To give it IDs, add a bigint column, fill it with next_id or the native edition''s '
                    'id_backfill, and name it in a call of shardid.convert.';
        ELSE
            SELECT candidate.attname, NULL, NULL INTO key, problem, cure;
        END IF;
        problem := format('table %s is passed over, because ', tbl) || problem;
        RETURN NEXT;
    END LOOP;
END $$;
