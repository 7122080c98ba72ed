-- What it takes for new IDs to sort above a table's existing keys.

-- The error for keys of another layout.
CREATE FUNCTION shardid._refuse_future_key(tbl regclass, highest bigint, layout @extschema@.id_layout) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    last_id bigint := (SELECT max_id FROM shardid.describe(layout));
    presets text;
BEGIN
    SELECT string_agg(format('%L (%s)', preset, made_at::date), ' or ' ORDER BY made_at DESC) INTO presets
    FROM shardid._presets_reading(highest, interval '1 year');
    RAISE invalid_parameter_value USING
        MESSAGE = format('existing keys of %s lie in the future of layout %s', tbl, layout),
        DETAIL = CASE WHEN highest > last_id
                      THEN format('The highest is %s, and this layout ends at %s.', highest, last_id)
                      ELSE format('The highest is %s, which reads as %s.',
                                  highest, @extschema@.id_time(highest, layout)) END,
        HINT = coalesce('They look like the present under layout => ' || presets || '.',
                        'No preset reads them as the present. Pass the layout that made them, or look for stray keys.');
END $$;

-- The statement, if any, that puts new IDs above an existing key.
CREATE FUNCTION shardid._overtake(tbl regclass, highest bigint, shard bigint, layout @extschema@.id_layout) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    present timestamptz := clock_timestamp();
    lead interval;
BEGIN
    IF highest IS NULL OR highest < @extschema@.id_floor(present, layout) THEN
        RETURN NULL;
    ELSIF highest < @extschema@.id_floor((SELECT max(counter_time) FROM shardid.status
                                          WHERE shard_id = shard OR kind = shard % 64 || ' mod 64'), layout) THEN
        RETURN NULL;
    ELSIF highest >= @extschema@.id_floor(present + interval '1 hour', layout) THEN
        PERFORM shardid._refuse_future_key(tbl, highest, layout);
    END IF;

    lead := @extschema@.id_time(highest, layout) + interval '1 millisecond' - present;
    IF shard IS NOT NULL
       AND (pg_has_role((SELECT extowner FROM pg_extension WHERE extname = 'pg_shardid'), 'USAGE')
            OR pg_has_role((SELECT nspowner FROM pg_namespace WHERE nspname = 'shardid'), 'USAGE')) THEN
        RETURN format('SELECT shardid.advance(%s::bigint, %s::bigint, %L::%s)',
                      shard, highest, layout, pg_typeof(layout));
    ELSIF lead <= interval '2 seconds' THEN
        -- A busy table's newest key is of this very moment. Waiting it out needs no privilege.
        RETURN format('SELECT pg_catalog.pg_sleep(%s)', extract(epoch FROM lead));
    ELSIF shard IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('existing keys of %s are %s ahead of the clock, and shardid.shard_id is not set',
                             tbl, lead),
            HINT = 'Set shardid.shard_id, so that its counter can be moved past them, or wait that long.';
    END IF;
    RAISE insufficient_privilege USING
        MESSAGE = format('existing keys of %s are %s ahead of the clock', tbl, lead),
        DETAIL = 'Only the extension''s owner may move a counter past them.',
        HINT = format('Wait that long, or have that role run shardid.advance(%s, %s, %L) first.', shard,
                      @extschema@.id_floor(present + lead + interval '1 millisecond', layout), layout);
END $$;
