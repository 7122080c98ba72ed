-- What keeps columns from becoming bigint. All of it is found before anything changes.

-- Why a column cannot become bigint, and the cures.
CREATE FUNCTION shardid._widening_blockers(relation regclass, number smallint) RETURNS TABLE (cause text, cure text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT blocker.* FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid,
    LATERAL (
        SELECT format('is used by generated %s',
                      pg_describe_object('pg_class'::regclass, c.oid, coalesce(def.adnum, d.objsubid))),
               'A generated column cannot be made again in its place. '
               'Drop it, convert, and add it again, all in one transaction.'
        FROM pg_depend d LEFT JOIN pg_attrdef def ON d.classid = 'pg_attrdef'::regclass AND def.oid = d.objid
        WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = c.oid AND d.refobjsubid = number
          -- It depends through itself before PostgreSQL 15, and through its expression since.
          AND (d.classid = 'pg_class'::regclass AND d.objsubid <> 0 OR def.adnum <> number)
        UNION ALL
        SELECT format('is in index %s with the operator class %I, which takes no bigint',
                      indexrelid::regclass, opcname),
               'Drop the index, convert, and create it with a class for bigint, all in one transaction.'
        FROM pg_index, generate_series(1, indnkeyatts) place, pg_opclass class
        WHERE indrelid = c.oid AND class.oid = indclass[place - 1] AND shardid._is_narrow(opcintype)
          AND (indkey[place - 1] = number OR indkey[place - 1] = 0
               AND pg_get_indexdef(indexrelid, place, true) ~ (shardid._name_pattern(ARRAY[a.attname]) || '(?!::)'))
          -- A default class gives way to that of the new type, if there is one.
          AND NOT (opcdefault AND EXISTS (
              SELECT FROM pg_opclass wide WHERE wide.opcmethod = class.opcmethod AND wide.opcdefault
              AND wide.opcintype IN (shardid._wide_type(class.opcintype), 'anyarray'::regtype)))
        UNION ALL
        -- PostgreSQL 18 makes the parent's constraint again first, and then fails on the child's.
        SELECT format('has its own NOT NULL constraint %I, and inherits %I', own.conname, above.conname),
               'PostgreSQL needs one name for both. Run ' || format(
                   CASE WHEN c.relispartition
                        THEN 'ALTER TABLE %1$s DETACH PARTITION %3$s; ALTER TABLE %1$s ATTACH PARTITION %3$s %5$s;'
                        ELSE 'ALTER TABLE %1$s ALTER CONSTRAINT %2$I NO INHERIT; '
                             'ALTER TABLE %3$s RENAME CONSTRAINT %4$I TO %2$I; '
                             'ALTER TABLE %1$s ALTER CONSTRAINT %2$I INHERIT;' END,
                   inhparent::regclass, above.conname, relation, own.conname, pg_get_expr(c.relpartbound, c.oid))
        FROM pg_inherits, shardid._not_null(inhrelid::regclass, a.attname) own,
             shardid._not_null(inhparent::regclass, a.attname) above
        WHERE inhrelid = relation AND own.conislocal AND own.coninhcount > 0 AND own.conname <> above.conname
        UNION ALL
        SELECT 'is inherited from several tables', 'Take it out of all but one of them with NO INHERIT first.'
        WHERE a.attinhcount > 1
        UNION ALL
        SELECT 'is in the partition key',
               'A partition key cannot change its type: copy the rows to a table whose key is bigint.'
        FROM pg_depend d
        WHERE c.relkind = 'p' AND d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.objsubid = number
          AND d.refobjid = c.oid AND d.deptype = 'i'
        UNION ALL
        SELECT format('is of the domain %s', a.atttypid::regtype),
               'Change the column to bigint, or to a domain over bigint, first.'
        WHERE a.atttypid <> shardid._base_type(a.atttypid)
        UNION ALL
        SELECT format('is stored, as part of its row type, in %s', holder.oid::regclass),
               'Change the type of the column that holds such rows first.'
        FROM pg_type row_type
        JOIN pg_depend d
          ON d.refclassid = 'pg_type'::regclass AND d.refobjid = ANY (ARRAY[row_type.oid, row_type.typarray])
        JOIN pg_class holder ON (d.classid, d.objid) = ('pg_class'::regclass, holder.oid)
        WHERE row_type.oid = c.reltype AND d.objsubid > 0 AND holder.relkind IN ('r', 'p', 'm')
          AND NOT shardid._is_scaffolding(holder.relnamespace)
        UNION ALL
        SELECT format('comes from the type %s', c.reloftype::regtype), 'Widen it with ALTER TYPE ... CASCADE first.'
        WHERE c.reloftype <> 0
        UNION ALL
        SELECT 'is stored on another server', 'Widen the column there, and then here with ALTER TABLE.'
        WHERE c.relkind = 'f'
        UNION ALL
        SELECT format('belongs to %s', c.relowner::regrole), 'Convert as a role that owns every table to be widened.'
        WHERE NOT pg_has_role(c.relowner, 'USAGE')
        UNION ALL
        SELECT format('needs %s, which its owner has revoked from itself', privilege),
               format('Run GRANT %s ON %s TO %I before, and revoke it after, in one transaction.',
                      privilege, relation, current_user)
        FROM (SELECT 'UPDATE' WHERE NOT shardid._may_lock(relation)
              UNION ALL
              SELECT 'REFERENCES' FROM pg_constraint
              WHERE NOT has_column_privilege(relation, number, 'REFERENCES')
                AND confrelid = relation AND number = ANY (confkey)
             ) lacking (privilege)
        WHERE a.attinhcount = 0 AND pg_has_role(c.relowner, 'USAGE')
    ) blocker
    WHERE c.oid = relation AND a.attnum = number
$$;

-- Whether a role may take on another. From PostgreSQL 16 a member may lack that right.
CREATE FUNCTION shardid._may_become(member name, role oid) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_has_role(member, role,
                       CASE WHEN current_setting('server_version_num')::int < 160000 THEN 'MEMBER' ELSE 'SET' END)
$$;

-- The roles whose grants this session could not make again.
CREATE FUNCTION shardid._grantors_out_of_reach(acl aclitem[], owner regrole) RETURNS SETOF regrole
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT grantor::regrole FROM unnest(acl) item, aclexplode(ARRAY[item])
    WHERE grantor <> owner AND NOT shardid._may_become(session_user, grantor)
$$;

-- Why an object cannot be carried through a conversion, and the cures.
CREATE FUNCTION shardid._dependent_blockers(catalog regclass, object oid, kind text, circular boolean)
RETURNS TABLE (cause text, cure text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT blocker.* FROM shardid._owner_of(catalog, object) owner, pg_identify_object(catalog, object, 0) named,
    LATERAL (SELECT kind IN ('view', 'materialized view', 'function', 'procedure', 'statistics object')) k (has_owner),
    LATERAL (
        SELECT 'cannot be made again as it is', 'Drop it, convert, and create it again, all in one transaction.'
        WHERE circular OR kind = 'table constraint' OR shardid._definition(catalog, object) IS NULL
           OR kind = 'index' AND EXISTS (SELECT FROM pg_class WHERE oid = object AND relispartition)
           OR kind = 'default value' AND EXISTS (
               SELECT FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
               WHERE d.oid = object AND attgenerated <> '')
        UNION ALL
        SELECT format('is tied to %s', pg_describe_object(refclassid, refobjid, 0)),
               'Drop it, convert, and create it again, all in one transaction.'
        FROM pg_depend WHERE (classid, objid) = (catalog, object) AND deptype IN ('e', 'x')
        UNION ALL
        SELECT format('belongs to %s', owner), 'Convert as a role that owns all that uses the columns.'
        WHERE NOT pg_has_role(owner, 'USAGE')
        UNION ALL
        SELECT format('belongs to %s, which %I may not SET ROLE to', owner, current_user),
               format('Convert as %1$s, or have an administrator run GRANT %1$s TO %2$I WITH SET TRUE.', owner,
                      current_user)
        WHERE has_owner AND pg_has_role(owner, 'USAGE') AND NOT shardid._may_become(current_user, owner::oid)
        UNION ALL
        SELECT format('is in schema %s, where %s may not create it', named.schema, maker),
               'Grant CREATE on the schema for the conversion.'
        FROM unnest(ARRAY[owner, quote_ident(current_user)::regrole]) maker
        WHERE has_owner AND named.schema !~ '^pg_temp'
          AND current_setting('is_superuser') = 'off'
          AND NOT has_schema_privilege(maker, to_regnamespace(named.schema), 'CREATE')
        UNION ALL
        SELECT format('has privileges that %s granted', grantor),
               'Convert as a role that may SET ROLE to it, or have it revoke them first.'
        FROM (SELECT relacl FROM pg_class WHERE catalog = 'pg_class'::regclass AND oid = object
              UNION ALL SELECT attacl FROM pg_attribute WHERE catalog = 'pg_class'::regclass AND attrelid = object
              UNION ALL SELECT proacl FROM pg_proc WHERE catalog = 'pg_proc'::regclass AND oid = object) lists (acl),
             shardid._grantors_out_of_reach(acl, owner) grantor
    ) blocker
$$;

-- All that keeps a set of columns from becoming bigint.
CREATE FUNCTION shardid._blockers(columns shardid._column[])
RETURNS TABLE (tbl regclass, object text, problem text, cure text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT attrelid::regclass, pg_describe_object('pg_class'::regclass, attrelid, attnum),
           format('column %I of %s %s', attname, attrelid::regclass, cause), cure
    FROM shardid._attributes(columns), shardid._widening_blockers(attrelid::regclass, attnum)
    UNION
    SELECT shardid._relation_of(catalog, object), described,
           format('%s depends on a column that must widen, and %s', described, cause), cure
    FROM shardid._dependents(columns), pg_describe_object(catalog, object, 0) described,
         shardid._dependent_blockers(catalog, object, kind, circular)
$$;

-- A problem as a sentence.
CREATE FUNCTION shardid._sentence(problem text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT upper(left(problem, 1) COLLATE "C") || substr(problem, 2) || '.'
$$;

-- One error for all the problems, if there are any.
CREATE FUNCTION shardid._refuse(message text, problems text[], cures text[]) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF cardinality(problems) > 0 THEN
        RAISE feature_not_supported USING
            MESSAGE = message,
            DETAIL = (SELECT string_agg(DISTINCT shardid._sentence(problem), E'\n') FROM unnest(problems) problem),
            HINT = (SELECT string_agg(DISTINCT cure, E'\n') FROM unnest(cures) cure);
    END IF;
END $$;

-- Refuses a widening with everything that blocks it.
CREATE FUNCTION shardid._check_widening(subject text, columns shardid._column[]) RETURNS void
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._refuse(format('cannot widen %s, and the columns that refer to them, to bigint', subject),
                           array_agg(problem), array_agg(cure))
    FROM shardid._blockers(columns)
$$;

-- Refuses keys whose identity cannot be dropped, because something else uses its sequence.
CREATE FUNCTION shardid._check_identities(subject text, keys shardid._column[]) RETURNS void
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._refuse(
        format('cannot convert %s', subject),
        array_agg(format('%s uses %s, which goes with the identity of %s', pg_describe_object(catalog, object, 0),
                         sequence, relation)),
        ARRAY['Give it a sequence of its own first.'])
    FROM unnest(keys), shardid._sequences_of(relation, name),
         shardid._users_of('pg_class'::regclass, sequence::oid, NULL::int2)
    WHERE tie = 'i'
$$;
