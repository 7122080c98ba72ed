-- A layout is text, which is read where it is used. For a constant, the planner does that once.

-- A CHECK would stop the planner from treating a layout as a constant. Its collation is that of
-- names, since a function that takes both would otherwise give its variables the database's.
--- How an ID is packed: a preset's name, or time/shard/sequence bits and an epoch, as in 41/13/10@2026-01-01
CREATE DOMAIN @extschema@.id_layout AS text COLLATE "C";

-- A layout that has been read, with what follows from it.
CREATE TYPE shardid._packing AS (
    name text, epoch_ms bigint, last_ms bigint,
    time_bits integer, shard_bits integer, sequence_bits integer, time_shift integer,
    max_id bigint, max_shard bigint, max_sequence bigint, max_number bigint);

-- The layouts that have names.
CREATE FUNCTION shardid._presets()
RETURNS TABLE (name text, time_bits integer, shard_bits integer, sequence_bits integer, epoch_ms bigint)
LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 7 AS $$
    VALUES ('instagram', 41, 13, 10, 1314220021721),
           ('twitter', 41, 10, 12, 1288834974657),
           ('discord', 42, 10, 12, 1420070400000),
           ('mastodon', 48, 0, 16, 0),
           ('tsid', 42, 10, 12, 1577836800000),
           ('pgedge', 41, 10, 12, 1672531200000),
           ('js53', 41, 5, 7, 1577836800000)
$$;

-- The names of the presets.
CREATE FUNCTION shardid._preset_names() RETURNS SETOF text LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 7 AS $$
    SELECT name FROM shardid._presets()
$$;

-- The error for a layout that cannot be read.
CREATE FUNCTION shardid._invalid_layout(typed text, cause text) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT shardid._invalid('layout', typed, cause,
        'Write a preset''s name, or time/shard/sequence bits and an epoch: ''41/13/10@2026-01-01''.')
$$;

-- An epoch as a layout prints it.
CREATE FUNCTION shardid._print_epoch(unix_ms bigint) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT replace(shardid._iso(unix_ms), 'T00:00:00.000Z', '')
$$;

-- A layout's epoch in Unix milliseconds. PostgreSQL's own parser would make the epoch depend on TimeZone and DateStyle.
CREATE FUNCTION shardid._read_epoch(layout text, epoch text) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unix_ms bigint := shardid._whole_number(epoch);
    parts text[];
    clock text[];
    day date;
BEGIN
    IF epoch = '' THEN
        RETURN shardid._invalid_layout(layout, 'The epoch is missing.');
    ELSIF unix_ms BETWEEN 1 AND 99999999999 THEN
        RETURN shardid._invalid_layout(layout, format(
            'The epoch %s looks like seconds, or a date without hyphens. Write Unix milliseconds or YYYY-MM-DD. '
            'If the IDs count from that second, write @%s. '
            'If their generator subtracts that number from milliseconds, write @%s.',
            unix_ms, shardid._print_epoch(unix_ms * 1000), shardid._print_epoch(unix_ms)));
    -- 202601010000 is in 1976 as milliseconds, and 20260101000000 in 2612.
    ELSIF unix_ms BETWEEN 100000000000 AND 315532799999 OR unix_ms BETWEEN 19000000000000 AND 20999999999999 THEN
        RETURN shardid._invalid_layout(layout, format(
            'The epoch %s looks like a date and time without separators. Write YYYY-MM-DDTHH:MM:SSZ. '
            'If it is Unix milliseconds, write @%s.', unix_ms, shardid._print_epoch(unix_ms)));
    ELSIF unix_ms IS NOT NULL THEN
        RETURN unix_ms;
    END IF;

    parts := regexp_match(replace(replace(upper(epoch), 'UTC', 'Z'), 'GMT', 'Z'),
                          '^((?!0000)[0-9]{4})[-/](0?[1-9]|1[0-2])[-/]([0-9]{1,2})(|[TZ ].*)$');
    day := make_date(parts[1]::integer, parts[2]::integer, 1) + (parts[3]::integer - 1);
    unix_ms := (day - date '1970-01-01') * 86400000::bigint;
    -- The octal is the minus sign of typeset text.
    clock := regexp_match(replace(parts[4], E'\\342\\210\\222', '-'),
        '^ *T? *([01]?[0-9]|2[0-3])[:] *([0-5]?[0-9])(?:[:] *([0-5]?[0-9]|60)(?:[.,]([0-9]+))?)?'
        ' *(Z|([-+])([01][0-9]|2[0-3])[ :]*([0-5][0-9])?)?$');
    IF day IS NULL OR date_part('day', day) <> parts[3]::integer
        OR (clock IS NULL AND btrim(parts[4]) NOT IN ('', 'Z')) THEN
        RETURN shardid._invalid_layout(layout, format(
            'The epoch %s is not a date (YYYY-MM-DD), an ISO 8601 timestamp or Unix milliseconds.',
                shardid._quote(epoch)));
    ELSIF clock IS NULL THEN
        RETURN unix_ms;
    ELSIF clock[5] IS NULL THEN
        RETURN shardid._invalid_layout(layout,
            'The epoch has a time but no offset. Add Z for UTC, or an offset such as +02:00.');
    ELSIF clock[3] = '60' THEN
        RETURN shardid._invalid_layout(layout, 'The epoch is a leap second.');
    ELSIF substr(clock[4], 4, 6) ~ '[1-9]' THEN
        RETURN shardid._invalid_layout(layout, 'The epoch is finer than a millisecond.');
    END IF;
    RETURN unix_ms + clock[1]::integer * 3600000 + clock[2]::integer * 60000 + coalesce(clock[3]::integer * 1000, 0)
        + coalesce(rpad(clock[4], 3, '0')::integer, 0)
        - coalesce((clock[6] || '60000')::integer * (clock[7]::integer * 60 + coalesce(clock[8]::integer, 0)), 0);
END $$;

-- The bits of a layout's time, shard and sequence.
CREATE FUNCTION shardid._read_widths(layout text, widths text) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    width text;
    bits bigint[] := '{}';
BEGIN
    FOREACH width IN ARRAY regexp_split_to_array(btrim(widths), ' */ *') LOOP
        bits := bits || coalesce(shardid._whole_number(width, 4294967295),
                                 shardid._invalid_layout(layout,
                                     format('%s is not a number of bits.', shardid._quote(width))));
    END LOOP;
    IF cardinality(bits) <> 3 THEN
        PERFORM shardid._invalid_layout(layout, format('A layout has 3 widths, not %s.', cardinality(bits)));
    ELSIF bits[1] + bits[2] + bits[3] > 64 THEN
        PERFORM shardid._invalid_layout(layout,
            format('The widths add up to %s bits, and an ID has 64.', bits[1] + bits[2] + bits[3]));
    ELSIF bits[1] NOT BETWEEN 1 AND 52 THEN
        PERFORM shardid._invalid_layout(layout, format('The time takes 1 to 52 bits, not %s.', bits[1]));
    ELSIF greatest(bits[2], bits[3]) > 31 THEN
        PERFORM shardid._invalid_layout(layout, 'The shard and the sequence take at most 31 bits each.');
    END IF;
    RETURN bits;
END $$;

-- Reads a layout.
CREATE FUNCTION shardid._read_layout(typed text) RETURNS shardid._packing
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    clean text COLLATE "C" := CASE WHEN typed COLLATE "C" ~ '^[a-z]{1,20}$' THEN typed
        ELSE shardid._input('layout', typed) END;
    layout shardid._packing;
    head text COLLATE "C";
    bits bigint[];
BEGIN
    SELECT name, ARRAY[time_bits, shard_bits, sequence_bits], epoch_ms INTO layout.name, bits, layout.epoch_ms
    FROM shardid._presets() WHERE name = lower(clean);
    IF NOT FOUND THEN
        head := lower(btrim(split_part(clean, '@', 1)));
        SELECT ARRAY[time_bits, shard_bits, sequence_bits] INTO bits FROM shardid._presets() WHERE name = head;
        IF head ~ '^(sonyflake|baidu|uid)' THEN
            PERFORM shardid._invalid('layout', clean,
                CASE WHEN head ~ '^sonyflake'
                    THEN 'Sonyflake counts in ticks of 10 ms, and has its sequence above its machine.'
                     ELSE 'Baidu''s UID counts in seconds.' END
                    || ' No layout can express that, and its widths alone would give wrong times.',
                'Decode those IDs with shifts of your own.');
        ELSIF head ~ '/' THEN
            bits := shardid._read_widths(clean, split_part(clean, '@', 1));
        ELSIF bits IS NULL THEN
            PERFORM shardid._invalid_layout(clean,
                format('There is no such preset. The presets are %s.', string_agg(name, ', ')))
            FROM shardid._presets();
        END IF;
        layout.epoch_ms := shardid._read_epoch(clean, btrim(substr(clean, strpos(clean || '@', '@') + 1)));
        IF layout.epoch_ms NOT BETWEEN 0 AND 253402300799999 THEN
            PERFORM shardid._invalid_layout(clean,
                format('The epoch %s is outside the years 1970 to 9999.', shardid._iso(layout.epoch_ms)));
        END IF;
        layout.name := coalesce(
            (SELECT name FROM shardid._presets()
             WHERE ARRAY[time_bits, shard_bits, sequence_bits]::bigint[] = bits AND epoch_ms = layout.epoch_ms),
            array_to_string(bits, '/') || '@' || shardid._print_epoch(layout.epoch_ms));
    END IF;

    layout.time_bits := bits[1];
    layout.shard_bits := bits[2];
    layout.sequence_bits := bits[3];
    layout.time_shift := bits[2] + bits[3];
    -- The sign bit is never used, so a layout of 64 bits loses one bit of time.
    layout.max_id := 9223372036854775807 >> greatest(63 - layout.time_bits - layout.time_shift, 0);
    layout.last_ms := layout.epoch_ms + (layout.max_id >> layout.time_shift);
    layout.max_shard := (1::bigint << layout.shard_bits) - 1;
    layout.max_sequence := (1::bigint << layout.sequence_bits) - 1;
    -- A counter has 16 bits for the numbers of a millisecond, however wide the layout's field is.
    layout.max_number := least(layout.max_sequence, 65535);
    RETURN layout;
END $$;

-- Implements =.
CREATE FUNCTION shardid._layout_eq(@extschema@.id_layout, @extschema@.id_layout) RETURNS boolean
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT (shardid._read_layout($1)).name OPERATOR(pg_catalog.=) (shardid._read_layout($2)).name
$$;
CREATE OPERATOR @extschema@.= (LEFTARG = @extschema@.id_layout, RIGHTARG = @extschema@.id_layout,
    FUNCTION = shardid._layout_eq);

-- Implements <>.
CREATE FUNCTION shardid._layout_ne(@extschema@.id_layout, @extschema@.id_layout) RETURNS boolean
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT NOT shardid._layout_eq($1, $2)
$$;
CREATE OPERATOR @extschema@.<> (LEFTARG = @extschema@.id_layout, RIGHTARG = @extschema@.id_layout,
    FUNCTION = shardid._layout_ne);
