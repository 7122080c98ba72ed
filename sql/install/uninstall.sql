-- What stands in for pg_extension and DROP EXTENSION.

--- The release of the SQL edition's file
CREATE FUNCTION shardid.version() RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$ SELECT '@version@' $$;

-- The objects that the file has made. The installer writes the body.
--since 0.2.0
CREATE FUNCTION shardid._members() RETURNS text[] LANGUAGE sql AS 'SELECT NULL::text[]';

-- Stores that list.
CREATE FUNCTION shardid._record_members(members text[]) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._define('shardid._members()', 'text[]', format('SELECT %L::pg_catalog.text[]',
        ARRAY(SELECT DISTINCT member COLLATE "C" FROM unnest(members) AS member WHERE member <> '' ORDER BY 1)))
$$;

CREATE FUNCTION shardid._drop_members(members text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statement text;
BEGIN
    PERFORM shardid._require_owner();
    -- One DROP of each kind, since objects of a kind depend on each other. None cascades.
    FOREACH statement IN ARRAY ARRAY(
        SELECT format('DROP %s %s', kind, string_agg(substr(member, length(kind) + 2), ', '))
        FROM unnest('{view,table,sequence,operator,routine,type}'::text[]) WITH ORDINALITY AS kinds (kind, position)
        JOIN unnest(members) AS member ON split_part(member, ' ', 1) = kind
        GROUP BY kind, position ORDER BY position
    ) LOOP
        EXECUTE statement;
    END LOOP;
EXCEPTION WHEN dependent_objects_still_exist THEN
    GET STACKED DIAGNOSTICS statement = PG_EXCEPTION_DETAIL;
    RAISE dependent_objects_still_exist USING
        MESSAGE = 'cannot uninstall pg_shardid because other objects depend on it',
        DETAIL = statement, HINT = 'Drop or change those objects first.';
END $$;

--- Removes the SQL edition, and leaves schema shardid with the counters
CREATE FUNCTION shardid.uninstall() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._require_owner();
    LOCK shardid.fences;
    IF EXISTS (SELECT FROM shardid.fences WHERE fenced) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot uninstall pg_shardid while a shard is fenced',
            DETAIL = 'A later installation would make IDs for it, beside the server that adopted it.',
            HINT = 'If this database will make no more IDs, run DELETE FROM shardid.fences first.';
    END IF;
    PERFORM shardid._drop_members(shardid._members());
END $$;
