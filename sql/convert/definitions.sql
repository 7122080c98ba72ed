-- The statements that drop a dependent object, and that make it again as it was.

-- The statement that creates a view or a materialized view.
CREATE FUNCTION shardid._view_definition(view regclass) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT concat('CREATE ', shardid._object_name('pg_class'::regclass, c.oid, 0),
                      (SELECT ' USING ' || quote_ident(amname) FROM pg_am WHERE oid = c.relam),
                      ' WITH (' || shardid._option_list(c.reloptions || ARRAY(
                          SELECT 'toast.' || unnest(reloptions) FROM pg_class WHERE oid = c.reltoastrelid)) || ')',
                      (SELECT ' TABLESPACE ' || quote_ident(spcname) FROM pg_tablespace WHERE oid = c.reltablespace),
                      ' AS', rtrim(pg_get_viewdef(c.oid), ';'),
                      -- Its query must not run until it has its owner again.
                      CASE WHEN c.relkind = 'm' THEN ' WITH NO DATA' END)
        FROM pg_class c WHERE c.oid = view);
END $$;

-- The statement that creates a policy.
CREATE FUNCTION shardid._policy_definition(policy oid) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat(format('CREATE POLICY %I ON %s', polname, polrelid::regclass),
                  CASE WHEN NOT polpermissive THEN ' AS RESTRICTIVE' END,
                  ' FOR ', CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                                       WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
                  ' TO ', (SELECT string_agg(CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END, ', ')
                           FROM unnest(polroles) role),
                  ' USING (' || pg_get_expr(polqual, polrelid) || ')',
                  ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
    FROM pg_policy WHERE oid = policy
$$;

-- The statement that creates an object, or null for a kind that a conversion does not know. The settings make each
-- constant print in a form that reads back as the same value.
CREATE FUNCTION shardid._definition(catalog regclass, object oid) RETURNS text
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
BEGIN
    IF catalog = 'pg_publication_rel'::regclass AND current_setting('server_version_num')::int < 150000 THEN
        RETURN (SELECT format('ALTER PUBLICATION %I ADD TABLE ONLY %s', pubname, prrelid::regclass)
                FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid WHERE r.oid = object);
    ELSIF catalog = 'pg_publication_rel'::regclass THEN
        RETURN (SELECT concat(format('ALTER PUBLICATION %I ADD TABLE ONLY %s', pubname, prrelid::regclass),
                              (SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')'
                               FROM pg_attribute WHERE attrelid = prrelid AND attnum = ANY (prattrs)),
                              ' WHERE (' || pg_get_expr(prqual, prrelid) || ')')
                FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid WHERE r.oid = object);
    END IF;
    RETURN CASE (pg_identify_object(catalog, object, 0)).type
        WHEN 'view' THEN shardid._view_definition(object::regclass)
        WHEN 'materialized view' THEN shardid._view_definition(object::regclass)
        WHEN 'index' THEN pg_get_indexdef(object)
        WHEN 'function' THEN pg_get_functiondef(object)
        WHEN 'procedure' THEN pg_get_functiondef(object)
        WHEN 'rule' THEN rtrim(pg_get_ruledef(object), ';')
        WHEN 'trigger' THEN pg_get_triggerdef(object)
        WHEN 'policy' THEN shardid._policy_definition(object)
        WHEN 'statistics object' THEN pg_get_statisticsobjdef(object)
        WHEN 'table constraint' THEN (
            SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
            FROM pg_constraint WHERE oid = object)
        WHEN 'default value' THEN (
            SELECT format('ALTER TABLE ONLY %s ALTER COLUMN %I SET DEFAULT %s',
                          adrelid::regclass, attname, pg_get_expr(adbin, adrelid))
            FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE d.oid = object)
    END;
END $$;

-- Whether an object is a partition's trigger that comes and goes with its parent's.
CREATE FUNCTION shardid._is_cloned_trigger(catalog regclass, object oid) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN catalog = 'pg_trigger'::regclass AND EXISTS (SELECT FROM pg_trigger WHERE oid = object AND tgparentid <> 0);
END $$;

-- The statement, if one is needed, that drops an object.
CREATE FUNCTION shardid._removal(catalog regclass, object oid) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE catalog
        WHEN 'pg_publication_rel'::regclass THEN (
            SELECT format('ALTER PUBLICATION %I DROP TABLE ONLY %s', pubname, prrelid::regclass)
            FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid WHERE r.oid = object)
        WHEN 'pg_attrdef'::regclass THEN (
            SELECT format('ALTER TABLE ONLY %s ALTER COLUMN %I DROP DEFAULT', adrelid::regclass, attname)
            FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE d.oid = object)
        ELSE 'DROP ' || shardid._object_name(catalog, object, 0)
    END WHERE NOT shardid._is_cloned_trigger(catalog, object)
$$;

-- When a trigger or a rule fires, as ALTER TABLE says it.
CREATE FUNCTION shardid._firing_mode(mode "char") RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE mode WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS'
                     ELSE 'ENABLE' END
$$;

-- The statements that make an object again, with its owner, grants, comments and options.
CREATE FUNCTION shardid._recreation(catalog regclass, object oid, kind text) RETURNS SETOF text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    named CONSTANT text := shardid._object_name(catalog, object, 0);
    owner CONSTANT regrole := shardid._owner_of(catalog, object);
BEGIN
    IF NOT shardid._is_cloned_trigger(catalog, object) THEN
        RETURN NEXT shardid._definition(catalog, object);
    END IF;
    IF kind IN ('view', 'materialized view', 'function', 'procedure', 'statistics object')
       AND pg_get_userbyid(owner) <> current_user THEN
        RETURN NEXT format('ALTER %s OWNER TO %s', named, owner);
    END IF;

    IF kind IN ('view', 'materialized view') THEN
        RETURN QUERY SELECT shardid._privileges('TABLE ' || oid::regclass, relacl, acldefault('r', owner), owner)
        FROM pg_class WHERE oid = object;
        RETURN QUERY SELECT shardid._column_properties(object::regclass, attnum)
        FROM pg_attribute WHERE attrelid = object AND attnum > 0;
    ELSIF kind IN ('function', 'procedure') THEN
        RETURN QUERY SELECT shardid._privileges(named, proacl, acldefault('f', owner), owner)
        FROM pg_proc WHERE oid = object;
    ELSIF kind = 'trigger' THEN
        RETURN QUERY SELECT format('ALTER TABLE ONLY %s %s TRIGGER %I',
                                   tgrelid::regclass, shardid._firing_mode(tgenabled), tgname)
        FROM pg_trigger WHERE oid = object AND tgenabled <> 'O';
    ELSIF kind = 'rule' THEN
        RETURN QUERY SELECT format('ALTER TABLE %s %s RULE %I',
                                   ev_class::regclass, shardid._firing_mode(ev_enabled), rulename)
        FROM pg_rewrite WHERE oid = object AND ev_enabled <> 'O';
    ELSIF kind = 'statistics object' THEN
        RETURN QUERY SELECT format('ALTER %s SET STATISTICS %s', named, stxstattarget)
        FROM pg_statistic_ext WHERE oid = object AND stxstattarget >= 0;
    ELSIF kind = 'index' THEN
        RETURN QUERY SELECT shardid._index_properties(object::regclass);
        RETURN;
    END IF;
    RETURN QUERY SELECT shardid._comments(catalog, object, 0);
END $$;
