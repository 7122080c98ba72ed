-- Settings and fences, as the generators see them.
--
-- An owner who is no superuser cannot store a custom setting, so settings are rows, as fences are. A
-- trigger compiles both tables into functions. The planner inlines those, no snapshot hides a new
-- definition, and a transaction has it as soon as it takes a lock. They and their callers must not be
-- IMMUTABLE, or plans would keep the result without noting where it came from.

-- The error for a setting that cannot be read.
CREATE FUNCTION shardid._invalid_setting(name text, value text, cause text, state text DEFAULT '22023') RETURNS bigint
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE USING ERRCODE = state, DETAIL = cause,
        MESSAGE = format('shardid.%s has the invalid value %s', name, shardid._quote(value));
END $$;

-- What _to_ascii gave, with the characters back in place of their bytes.
CREATE FUNCTION shardid._from_ascii(escaped text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT convert_from(decode(escaped, 'escape'), getdatabaseencoding())
$$;

-- The ranges of a list of shards.
CREATE FUNCTION shardid._read_shards(value text, state text DEFAULT '22023') RETURNS int8range[]
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The octal is an en dash.
    list text COLLATE "C" := replace(shardid._to_ascii(value), E'\\342\\200\\223', '-');
    entry text COLLATE "C";
    ends text[];
    low bigint;
    high bigint;
    ranges int8range[] := '{}';
BEGIN
    IF lower(list) = 'all' THEN
        RETURN ARRAY[int8range(0, 2147483648)];
    ELSIF lower(list) IN ('none', '') THEN
        RETURN ranges;
    END IF;
    FOREACH entry IN ARRAY regexp_split_to_array(regexp_replace(list, ' *,$', ''), ' *, *') LOOP
        ends := regexp_match(entry, '^([0-9]+)(?: *- *([0-9]+))?$');
        entry := shardid._from_ascii(entry);
        low := shardid._whole_number(ends[1], 2147483647);
        high := shardid._whole_number(coalesce(ends[2], ends[1]), 2147483647);
        IF entry = '' THEN
            PERFORM shardid._invalid_setting('shards', value, 'The list has an empty entry.', state);
        -- In "1,024" the comma may group thousands, and then shards 1 and 24 were never meant.
        ELSIF ends[1] LIKE '0__' OR ends[2] LIKE '0__' THEN
            PERFORM shardid._invalid_setting('shards', value,
                format('%s has a leading zero. Write numbers without separators.', shardid._quote(entry)), state);
        ELSIF low IS NULL OR high IS NULL THEN
            PERFORM shardid._invalid_setting('shards', value,
                format('%s is not a shard from 0 to 2147483647, or a range such as 0-1023.', shardid._quote(entry)),
                state);
        ELSIF low > high THEN
            PERFORM shardid._invalid_setting('shards', value,
                format('The range %s runs backwards.', shardid._quote(entry)), state);
        END IF;
        ranges := ranges || int8range(low, high + 1);
    END LOOP;
    RETURN ranges;
END $$;

-- The value of shard_id, or null if that leaves it unset.
CREATE FUNCTION shardid._read_shard_id(value text) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    clean CONSTANT text := shardid._to_ascii(value);
    shard CONSTANT bigint := shardid._whole_number(clean, 2147483647::bigint);
BEGIN
    IF shard IS NULL AND clean NOT IN ('', '-1') THEN
        PERFORM shardid._invalid_setting('shard_id', value, 'A shard is a whole number from 0 to 2147483647.');
    ELSIF shard > 7 AND clean LIKE '0%' THEN
        PERFORM shardid._invalid_setting('shard_id', value,
                                         'It has a leading zero, which in a setting means octal. Write it without.');
    END IF;
    RETURN shard;
END $$;

-- The value of max_lead in milliseconds.
CREATE FUNCTION shardid._read_max_lead(value text) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts text[] := regexp_match(shardid._to_ascii(value) COLLATE "C",
                                 '^([0-9]{1,10}(?:[.][0-9]{1,10})?) *(|ms|s|min|h)$');
    ms bigint := parts[1]::numeric
                 * CASE parts[2] WHEN 's' THEN 1000 WHEN 'min' THEN 60000 WHEN 'h' THEN 3600000 ELSE 1 END;
BEGIN
    IF parts[1] LIKE '0%' AND parts[1]::numeric > 7 THEN
        PERFORM shardid._invalid_setting('max_lead', value,
                                         'It has a leading zero, which in a setting means octal. Write it without.');
    END IF;
    RETURN CASE WHEN ms <= 3600000 THEN ms
                ELSE shardid._invalid_setting('max_lead', value,
                                              'It is from 0 to an hour, in ms, s, min or h, as in ''500ms''.') END;
END $$;

-- The value of on_clock_behind.
CREATE FUNCTION shardid._read_on_clock_behind(value text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN lower(value COLLATE "C") IN ('warn', 'error') THEN lower(value COLLATE "C")
                ELSE shardid._invalid_setting('on_clock_behind', value, 'It is warn or error.')::text END
$$;

-- The stored settings, with their defaults.
CREATE TYPE shardid._settings AS (shards text, shard_id bigint, max_lead_ms bigint, on_clock_behind text);

-- Gives a compiled function its body.
CREATE FUNCTION shardid._define(signature text, result text, body text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    function regprocedure := to_regprocedure(signature);
    seen text := (SELECT prosrc FROM pg_proc WHERE oid = function);
BEGIN
    -- pg_get_functiondef reads past the snapshot. If that hides a definition, it hides the rows behind it too.
    IF strpos(pg_get_functiondef(function), '$' || seen || '$') = 0 THEN
        RAISE serialization_failure USING
            MESSAGE = 'could not serialize access due to a concurrent change of fences or settings',
            HINT = 'Run it again.';
    ELSIF seen IS DISTINCT FROM body THEN
        EXECUTE format('CREATE OR REPLACE FUNCTION %s RETURNS %s LANGUAGE sql STABLE PARALLEL SAFE AS %L',
                       signature, result, body);
    END IF;
END $$;

-- The body of a function that tells whether a shard is in a set. The bounds are the shards at which that changes, so it
-- is if an odd number are not above it.
CREATE FUNCTION shardid._membership(bounds bigint[]) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE bounds WHEN '{}' THEN 'SELECT false' WHEN '{0,2147483648}' THEN 'SELECT true'
        ELSE format('SELECT (pg_catalog.width_bucket($1, %L::bigint[]) OPERATOR(pg_catalog.&) 1)::boolean', bounds) END
$$;

-- Compiles the fences. Releasing thousands of shards runs this for each, so it reads them once and in order.
CREATE FUNCTION shardid._compile_fences() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    LOCK shardid.settings IN SHARE ROW EXCLUSIVE MODE;
    PERFORM shardid._define('shardid._is_fenced(bigint)', 'boolean', shardid._membership(ARRAY(
        SELECT unnest(ARRAY[min(shard_id), max(shard_id)::bigint + 1])
        FROM (SELECT shard_id, shard_id - row_number() OVER (ORDER BY shard_id) AS run
              FROM shardid.fences WHERE fenced) AS fenced
        GROUP BY run ORDER BY 1)));
END $$;

-- Compiles the settings, the fences and the counters' names into functions.
CREATE FUNCTION shardid._compile() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    typed jsonb;
    settings shardid._settings;
    listed int8range[];
BEGIN
    PERFORM shardid._compile_fences();
    typed := (SELECT jsonb_object_agg(name, value) FROM shardid.settings);
    settings := (shardid._from_ascii(shardid._to_ascii(coalesce(typed ->> 'shards', 'all'))),
                 shardid._read_shard_id(typed ->> 'shard_id'),
                 shardid._read_max_lead(coalesce(typed ->> 'max_lead', '1s')),
                 shardid._read_on_clock_behind(coalesce(typed ->> 'on_clock_behind', 'warn')));
    PERFORM shardid._define('shardid._stored()', 'shardid._settings', format('SELECT %L::shardid._settings', settings));

    listed := shardid._read_shards(settings.shards);
    PERFORM shardid._define('shardid._is_listed(bigint)', 'boolean', shardid._membership(ARRAY(
        SELECT DISTINCT edge FROM unnest(listed) AS shards, unnest(ARRAY[lower(shards), upper(shards)]) AS edge
        WHERE (edge <@ ANY (listed)) <> (edge - 1 <@ ANY (listed)) ORDER BY 1)));

    -- A constant array, so that no call looks a name up. Under pg_tle, a restore brings the counters later.
    PERFORM shardid._define('shardid._sequence(integer)', 'regclass', CASE
        WHEN bool_and(to_regclass(name) IS NOT NULL)
        THEN format('SELECT (%L::pg_catalog.regclass[])[$1]', concat('[0:64]=', array_agg(name ORDER BY counter)))
        ELSE 'SELECT shardid._counter_name($1)::pg_catalog.regclass' END)
    FROM generate_series(0, 64) AS counter, shardid._counter_name(counter) AS name;
END $$;

-- _compile writes the bodies of these four, so an update leaves them.
--since 0.2.0
CREATE FUNCTION shardid._stored() RETURNS shardid._settings LANGUAGE sql AS 'SELECT NULL::shardid._settings';
--since 0.2.0
CREATE FUNCTION shardid._sequence(integer) RETURNS regclass LANGUAGE sql AS 'SELECT NULL::regclass';
--since 0.3.0
CREATE FUNCTION shardid._is_listed(bigint) RETURNS boolean LANGUAGE sql AS 'SELECT NULL::boolean';
--since 0.3.0
CREATE FUNCTION shardid._is_fenced(bigint) RETURNS boolean LANGUAGE sql AS 'SELECT NULL::boolean';

-- Whether a shard is in the stored list, and not fenced.
CREATE FUNCTION shardid._is_open(bigint) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT shardid._is_listed($1) AND NOT shardid._is_fenced($1)
$$;

-- Compiles the settings or the fences after each change.
CREATE FUNCTION shardid._compile_trigger() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_TABLE_NAME = 'fences' THEN
        PERFORM shardid._compile_fences();
    ELSE
        PERFORM shardid._compile();
    END IF;
    RETURN NULL;
END $$;

-- Makes every change of the fences and the settings compile them, and makes a subscription leave both alone.
CREATE FUNCTION shardid._enable_triggers() RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    ALTER TABLE shardid.fences ENABLE ALWAYS TRIGGER compile, ENABLE REPLICA TRIGGER skip_replicated,
        ENABLE REPLICA TRIGGER keep_rows, ENABLE REPLICA TRIGGER put_back;
    ALTER TABLE shardid.settings ENABLE ALWAYS TRIGGER compile, ENABLE REPLICA TRIGGER skip_replicated,
        ENABLE REPLICA TRIGGER keep_rows, ENABLE REPLICA TRIGGER put_back;
$$;

--since 0.3.0
CREATE TRIGGER compile AFTER INSERT OR UPDATE OF shard_id, fenced OR DELETE OR TRUNCATE ON shardid.fences
    EXECUTE FUNCTION shardid._compile_trigger();
--since 0.3.0
CREATE TRIGGER compile AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON shardid.settings
    EXECUTE FUNCTION shardid._compile_trigger();
--since 0.3.0
CREATE TRIGGER skip_replicated BEFORE INSERT OR UPDATE OR DELETE ON shardid.settings
    FOR EACH ROW EXECUTE FUNCTION shardid._skip_replicated();
--since 0.3.0
CREATE TRIGGER keep_rows BEFORE TRUNCATE ON shardid.settings EXECUTE FUNCTION shardid._skip_replicated();
--since 0.3.0
CREATE TRIGGER put_back AFTER TRUNCATE ON shardid.settings EXECUTE FUNCTION shardid._skip_replicated();

-- Refuses to change fences or settings that might not be compiled.
CREATE FUNCTION shardid._require_trigger(tbl regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = tbl::oid AND tgname = 'compile' AND tgenabled = 'A') THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the trigger of %s is or was disabled', tbl),
            DETAIL = 'Without it, a change of the table does not reach the generators.',
            HINT = 'Run SELECT shardid.setup().';
    END IF;
END $$;

--- Stores shards, shard_id, max_lead or on_clock_behind for the database; null restores the default
CREATE FUNCTION shardid.configure(name text, value text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    setting text := regexp_replace(lower(btrim(shardid._not_null('name', name)) COLLATE "C"), '^shardid[.]', '');
BEGIN
    PERFORM shardid._require_owner(), shardid._require_trigger('shardid.settings'::regclass);
    IF setting NOT IN ('shards', 'shard_id', 'max_lead', 'on_clock_behind') THEN
        RAISE invalid_parameter_value USING MESSAGE = format('there is no setting %s', shardid._quote(name)),
            HINT = 'The settings are shards, shard_id, max_lead and on_clock_behind.';
    END IF;
    LOCK shardid.settings IN SHARE ROW EXCLUSIVE MODE;
    -- Compiling checks the value.
    IF value IS NULL THEN
        DELETE FROM shardid.settings WHERE settings.name = setting;
    ELSE
        INSERT INTO shardid.settings VALUES (setting, value)
        ON CONFLICT ON CONSTRAINT settings_pkey DO UPDATE SET value = excluded.value;
    END IF;
END $$;

-- How far a burst may run ahead of the clock. Any role can SET these names, so what is set that way may only tighten
-- the stored list and lead. It reads as '' once a SET LOCAL has ended.
CREATE FUNCTION shardid._max_lead_ms() RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT least((shardid._stored()).max_lead_ms, shardid._read_max_lead(
        CASE WHEN pg_catalog.current_setting('shardid.max_lead', true) OPERATOR(pg_catalog.<>) ''
             THEN pg_catalog.current_setting('shardid.max_lead') END))
$$;

-- Whether a counter is further ahead than a burst and two failovers in a row can put it.
CREATE FUNCTION shardid._is_clock_behind(counter_ms bigint, now_ms bigint) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT (counter_ms OPERATOR(pg_catalog.-) now_ms)
           OPERATOR(pg_catalog.>) ((shardid._stored()).max_lead_ms OPERATOR(pg_catalog.+) 2300)
$$;

-- The lists that a shard must be in: the stored one, and those set as shardid.shards.
CREATE FUNCTION shardid._shard_lists() RETURNS text[] LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    of_session text := current_setting('shardid.shards', true);
    of_server text;
BEGIN
    IF of_session IS NOT NULL THEN
        -- What a SET has hidden shows only on a reset, which the exception undoes.
        BEGIN
            of_server := nullif(set_config('shardid.shards', NULL, true), '');
            RAISE SQLSTATE 'SHID0';
        EXCEPTION WHEN SQLSTATE 'SHID0' THEN
        END;
    END IF;
    RETURN array_remove(ARRAY[(shardid._stored()).shards, of_session, nullif(of_server, of_session)], NULL);
END $$;

-- The list that leaves a shard out, or null if it is listed.
CREATE FUNCTION shardid._list_without(shard_id bigint) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    list text;
BEGIN
    FOREACH list IN ARRAY shardid._shard_lists() LOOP
        IF list <> 'all' AND NOT shard_id <@ ANY (shardid._read_shards(list, '55000')) THEN
            RETURN list;
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

-- Whether this database is one of several nodes of Citus. A worker without metadata knows only who is calling.
CREATE FUNCTION shardid._is_citus_node() RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regclass('pg_catalog.pg_dist_node') IS NULL THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM pg_dist_node WHERE groupid <> 0)
           OR EXISTS (SELECT FROM pg_dist_local_group WHERE groupid <> 0)
           OR NOT EXISTS (TABLE pg_dist_node) AND current_setting('application_name') ^@ 'citus_internal';
END $$;
