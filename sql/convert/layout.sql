-- The shard and the layout of a column's new IDs.

-- The shard of next_id(), or null while there is none.
CREATE FUNCTION shardid._shard_if_set() RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN shardid.current_shard();
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    RETURN NULL;
END $$;

-- The text of a default.
CREATE FUNCTION shardid._next_id_call(shard_id bigint, layout @extschema@.id_layout) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The cast keeps a user's own next_id(integer) from being chosen.
    SELECT '@extschema@.next_id(' || CASE
        WHEN layout::text = 'instagram' THEN coalesce(shard_id::text || '::bigint', '')
        ELSE format('%s::bigint, %L::%s', coalesce(shard_id::text, 'shardid.current_shard()'),
                    layout, pg_typeof(layout))
    END || ')'
$$;

-- The presets under which a key reads as a recent time.
CREATE FUNCTION shardid._presets_reading(id bigint, within interval) RETURNS TABLE (preset text, made_at timestamptz)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT name, made_at
    FROM shardid.layouts preset,
         LATERAL (SELECT CASE WHEN id BETWEEN 0 AND preset.max_id THEN @extschema@.id_time(id, preset.layout) END)
             AS key (made_at)
    WHERE made_at BETWEEN clock_timestamp() - within AND clock_timestamp() + interval '1 hour'
$$;

-- The database's layout, unless the existing keys speak against it. For a column that does not use next_id yet. New IDs
-- of the wrong layout could never be told from the old.
CREATE FUNCTION shardid._infer_layout(tbl regclass, highest bigint) RETURNS @extschema@.id_layout
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    own CONSTANT record := shardid.describe(shardid.layout());
    made_at CONSTANT timestamptz := @extschema@.id_time(least(greatest(highest, 0), own.max_id));
    presets text;
BEGIN
    -- A counter that gives 1,000 keys a second takes 35 years to reach 2^40.
    IF highest > 1::bigint << 40 AND made_at - clock_timestamp() NOT BETWEEN '-30 days' AND '1 hour' THEN
        SELECT string_agg(format('%L (%s)', preset, p.made_at::date), ' or ' ORDER BY p.made_at DESC) INTO presets
        FROM shardid._presets_reading(highest, interval '30 days') AS p;
        IF presets IS NOT NULL THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('existing keys of %s look like IDs of another layout than the database''s', tbl),
                DETAIL = format('The highest is %s.', highest),
                HINT = format('They look like the present under layout => %s. '
                              'Name the layout that new IDs are to have.', presets);
        END IF;
        RAISE WARNING 'existing keys of % are too large to come from a counter', tbl USING
            DETAIL = format('The highest is %s, which the database''s layout reads as %s.', highest, made_at),
            HINT = 'If they are IDs of another time, what is their epoch? '
                   'Give it as layout => ''41/13/10@2020-01-01''.';
    END IF;
    RETURN own.layout;
END $$;

-- An ID of this moment, if the layout has room for it and for the shard.
CREATE FUNCTION shardid._present_id(shard bigint, layout @extschema@.id_layout) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    present CONSTANT timestamptz := clock_timestamp();
    span record;
BEGIN
    SELECT epoch, last_time INTO span FROM shardid.describe(layout);
    IF present NOT BETWEEN span.epoch AND span.last_time THEN
        RAISE invalid_parameter_value USING
            MESSAGE = CASE WHEN present < span.epoch
                           THEN format('layout %s does not begin until %s', layout, span.epoch)
                           ELSE format('layout %s ended at %s', layout, span.last_time) END,
            HINT = 'Choose a layout whose epoch is in the past, and whose time bits reach into the future.';
    ELSIF NOT shardid._is_allowed(layout) THEN
        PERFORM shardid._refuse_layout(layout);
    END IF;
    RETURN @extschema@.id_make(present, coalesce(shard, 0), 0::bigint, layout);
END $$;

-- Keys, each with the given layout, or else the one that it already has, or else null.
CREATE FUNCTION shardid._key_layouts(keys shardid._column[], given @extschema@.id_layout)
RETURNS TABLE (tbl regclass, key name, layout @extschema@.id_layout)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Where the view cannot tell, layout_of says why.
    SELECT k.tbl, k.key,
           coalesce(given, known.layout, CASE WHEN known.tbl IS NOT NULL THEN shardid.layout_of(k.tbl, k.key) END)
    FROM unnest(keys) WITH ORDINALITY k (tbl, key, position)
    LEFT JOIN LATERAL (SELECT * FROM shardid.id_columns WHERE tbl = k.tbl AND column_name = k.key LIMIT 1) known ON true
    ORDER BY k.position
$$;
