-- Raising a counter into a new millisecond.
--
-- setval could lower a sequence that others are drawing from, so only the holder of the counter's lock
-- calls it, with a target more than 2^19 above what it has just read. Meanwhile the others can accept at
-- most 65,536 ticks, and then each waits for the lock. So the sequence only rises, however long the
-- holder stalls and whatever the clock does.

-- The first millisecond that others cannot reach from a tick while the lock is held.
CREATE FUNCTION shardid._safe_ms(tick bigint) RETURNS bigint LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT ((tick OPERATOR(pg_catalog.+) 524288) OPERATOR(pg_catalog.>>) 20) OPERATOR(pg_catalog.+) 1
$$;

-- 32 random bits. Not random(), which would follow and disturb the caller's setseed.
CREATE FUNCTION shardid._random_bits() RETURNS integer LANGUAGE sql PARALLEL SAFE AS $$
    SELECT pg_catalog.uuid_hash(pg_catalog.gen_random_uuid())
$$;

-- Twice the Unix millisecond of 2025, which lies in 2080.
CREATE FUNCTION shardid._doubled_ms() RETURNS bigint LANGUAGE sql IMMUTABLE AS $$ SELECT 3471379200000 $$;

-- What a floor or a native counter held before a script doubled it. Neither edition stores an even value that high.
CREATE FUNCTION shardid._stored_ms(sequence regclass) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unix_ms bigint := coalesce(pg_sequence_last_value(sequence), 0);
BEGIN
    WHILE unix_ms >= shardid._doubled_ms() AND unix_ms % 2 = 0 LOOP
        unix_ms := unix_ms / 2;
    END LOOP;
    RETURN unix_ms;
END $$;

-- Puts the floor above a millisecond. The native edition starts every counter from this sequence, so any dump is safe
-- there too. The caller holds a counter's lock, in a block that it leaves by an exception.
CREATE FUNCTION shardid._raise_floor(unix_ms bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._lock(65);
    RETURN setval('shardid.all_shards_copy',
                  greatest(shardid._stored_ms('shardid.all_shards_copy'), (unix_ms + 99) | 1));
END $$;

-- Where a counter starts when its latest ticks may be lost: past the lead, a second between two servers' clocks, and
-- some slack. That is reckoned from the clock, so that failovers do not add up. A counter that is far ahead anyway
-- moves by less than a recovery takes.
CREATE FUNCTION shardid._margin_ms(counter_ms bigint, now_ms bigint) RETURNS bigint
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN shardid._is_clock_behind(counter_ms, now_ms) THEN counter_ms + 500
                ELSE now_ms + (shardid._stored()).max_lead_ms + 1200 END
$$;

-- Whether draws can have brought a tick's number there: 65,536 that are accepted, and one by each who then waits.
-- A millisecond starts below 32,768, so that a margin of a million does not wrap round into that range.
CREATE FUNCTION shardid._is_drawn(tick bigint) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT (tick OPERATOR(pg_catalog.&) 1048575::bigint) OPERATOR(pg_catalog.<) 81920
$$;

-- Repairs a counter that a script has given a margin, and returns whether it did. To ticks, a million is under a
-- millisecond, so the script may have set it back behind the writers. Twice a tick is past the floor, and past the end
-- of most layouts. The caller holds the counter's lock.
CREATE FUNCTION shardid._mend(counter integer, tick bigint) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unix_ms bigint := tick >> 20;
    floor_ms bigint := shardid._stored_ms('shardid.all_shards_copy');
BEGIN
    IF unix_ms >= shardid._doubled_ms() AND unix_ms > floor_ms THEN
        unix_ms := least(unix_ms / 2, floor_ms);
    ELSIF shardid._is_drawn(tick) OR NOT shardid._is_used(tick) THEN
        RETURN false;
    END IF;
    unix_ms := greatest(unix_ms + 100, shardid._margin_ms(unix_ms, shardid._clock_ms()));
    PERFORM shardid._raise_floor(unix_ms), setval(shardid._sequence(counter), unix_ms << 20);
    RETURN true;
END $$;

-- Waits for the clock to leave a millisecond, unless it has stopped, and returns it. pg_sleep follows the wall clock,
-- and would sleep through a step back.
CREATE FUNCTION shardid._await_next_ms(now_ms bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    since timestamptz := clock_timestamp();
BEGIN
    FOR turn IN 1 .. 100000 LOOP
        EXIT WHEN shardid._clock_ms() <> now_ms OR turn > 100 AND clock_timestamp() = since;
    END LOOP;
    RETURN shardid._clock_ms();
END $$;

-- Whether a layout has IDs of a millisecond that a counter can reach.
CREATE FUNCTION shardid._is_in_lifetime(unix_ms bigint, layout shardid._packing) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT (unix_ms OPERATOR(pg_catalog.>=) shardid._first_ms(layout))
       AND (unix_ms OPERATOR(pg_catalog.<=) least((layout).last_ms, shardid._end_ms() OPERATOR(pg_catalog.-) 1))
$$;

-- The same in fewer operators, but false in all of a layout's first hour. For a millisecond near the clock.
CREATE FUNCTION shardid._is_well_in_lifetime(unix_ms bigint, layout shardid._packing) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT (unix_ms OPERATOR(pg_catalog.>=) ((layout).epoch_ms OPERATOR(pg_catalog.+) 3600000))
       AND (unix_ms OPERATOR(pg_catalog.<=) (layout).last_ms)
$$;

-- The error for a millisecond outside a layout's lifetime.
CREATE FUNCTION shardid._refuse_time(unix_ms bigint, layout shardid._packing) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF unix_ms < shardid._first_ms(layout) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('layout %s does not begin until %s', layout.name, shardid._iso(shardid._first_ms(layout))),
            DETAIL = format('The next ID would be of %s.', shardid._iso(unix_ms)),
            HINT = 'Check the server''s clock, or use a layout with an earlier epoch.';
    ELSIF layout.name = 'otid' THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = format('OTIDs ended at %s', shardid._iso(layout.last_ms)),
            DETAIL = format('The next OTID would be of %s.', shardid._iso(unix_ms)),
            HINT = 'Check the server''s clock and shardid.status.';
    END IF;
    RAISE sequence_generator_limit_exceeded USING
        MESSAGE = format('layout %s ended at %s', layout.name,
                         shardid._iso(least(layout.last_ms, shardid._end_ms() - 1))),
        DETAIL = format('The next ID would be of %s.', shardid._iso(unix_ms)),
        HINT = 'Check the server''s clock and shardid.status, or use a layout with a later epoch.';
END $$;

-- Warns of a clock that is behind a counter, or refuses. A connection warns once an episode: again only when the clock
-- has passed where the counter then was, or the counter was rewound.
CREATE FUNCTION shardid._report_clock_behind(counter integer, counter_ms bigint, now_ms bigint) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    typed text := nullif(current_setting('shardid.on_clock_behind', true), '');
    refuse boolean := coalesce(shardid._read_on_clock_behind(typed), (shardid._stored()).on_clock_behind) = 'error';
    warned text := 'pg_shardid.warned_' || counter::text;
    message text;
    detail text;
    hint text;
BEGIN
    IF NOT refuse AND nullif(current_setting(warned, true), '')::bigint BETWEEN now_ms AND counter_ms THEN
        RETURN false;
    END IF;
    message := format('the clock is %s behind %s', shardid._duration(counter_ms - now_ms),
                      CASE WHEN counter = 64 THEN 'the OTID counter'
                           ELSE format('the counter of shard %s (modulo 64)', counter) END);
    detail := format('The clock reads %s, and the counter is at %s.', shardid._iso(now_ms), shardid._iso(counter_ms));
    hint := format('Correct the clock, or let it catch up. '
                   'Only if a wrong clock or a mistaken advance put the counter there, call %s.',
                   CASE WHEN counter = 64 THEN 'shardid.rewind_otid()' ELSE format('shardid.rewind(%s)', counter) END);
    IF refuse THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = message, DETAIL = detail, HINT = hint;
    END IF;
    RAISE WARNING USING MESSAGE = message, DETAIL = detail, HINT = hint;
    RETURN set_config(warned, counter_ms::text, false) IS NOT NULL;
END $$;

-- Whether a counter's sequence is logged, and counts one by one. With a cache or another increment, a raiser would
-- misjudge how far others have drawn. An unlogged sequence forgets in a crash.
CREATE FUNCTION shardid._is_sound(sequence regclass) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM pg_class, pg_sequence_parameters(sequence)
                       WHERE oid = sequence::oid AND (relpersistence, cache_size, increment) <> ('p', 1, 1));
END $$;

-- _raise for every case, and with the checks of the installation.
CREATE FUNCTION shardid._check_and_raise(counter integer, tick bigint, layout shardid._packing) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sequence regclass := shardid._sequence(counter);
    now_ms bigint := shardid._clock_ms();
    unix_ms bigint := tick >> 20;
    done boolean := pg_sequence_last_value('shardid.all_shards') = 2 OR shardid._require_setup();
BEGIN
    IF NOT shardid._is_sound(sequence) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('sequence %s was altered, and could repeat IDs', sequence),
            DETAIL = 'A counter must be logged, and count one by one without a cache.',
            HINT = format('Run ALTER SEQUENCE %1$s CACHE 1 INCREMENT 1, or ALTER SEQUENCE %1$s SET LOGGED.', sequence);
    ELSIF unix_ms < now_ms OR tick & 1048575 > layout.max_number OR unix_ms >= shardid._doubled_ms() THEN
        BEGIN
            tick := CASE WHEN shardid._lock(counter) THEN nextval(sequence) END;
            IF tick >> 20 >= shardid._doubled_ms() OR NOT shardid._is_drawn(tick) THEN
                tick := CASE WHEN shardid._mend(counter, tick) THEN nextval(sequence) ELSE tick END;
            END IF;
            now_ms := shardid._clock_ms();
            unix_ms := tick >> 20;
            IF unix_ms < now_ms OR tick & 1048575 > layout.max_number THEN
                unix_ms := greatest(shardid._safe_ms(tick), now_ms);
                -- A first number of 0 would make id % n uneven, and two servers with one shard agree.
                tick := CASE WHEN unix_ms > now_ms THEN 0 ELSE shardid._random_bits() & layout.max_number & 32767 END;
                -- A healthy clock moves on meanwhile, so the lead never grows, and what a margin added runs down.
                -- One that is behind costs a millisecond, and never the length of the step.
                IF unix_ms > now_ms + shardid._max_lead_ms() THEN
                    now_ms := shardid._await_next_ms(now_ms);
                    IF unix_ms > now_ms + shardid._max_lead_ms() + 100 AND NOT shardid._is_clock_behind(unix_ms, now_ms)
                    THEN
                        now_ms := shardid._await_next_ms(now_ms);
                    END IF;
                    unix_ms := greatest(unix_ms, now_ms);
                END IF;
                IF shardid._is_in_lifetime(unix_ms, layout) THEN
                    IF (pg_sequence_last_value('shardid.all_shards_copy')
                        BETWEEN unix_ms + 2 AND shardid._doubled_ms() - 1) IS NOT TRUE THEN
                        done := shardid._raise_floor(unix_ms) > 0;
                    END IF;
                    tick := setval(sequence, (unix_ms << 20) | tick);
                END IF;
            END IF;
            RAISE SQLSTATE 'SHID0';
        EXCEPTION WHEN SQLSTATE 'SHID0' THEN
        END;
    END IF;

    IF NOT shardid._is_in_lifetime(unix_ms, layout) THEN
        RETURN shardid._refuse_time(unix_ms, layout);
    ELSIF shardid._is_clock_behind(unix_ms, now_ms) THEN
        done := shardid._report_clock_behind(counter, unix_ms, now_ms);
    END IF;
    RETURN tick;
END $$;

-- A tick to use in place of one that the generator could not accept by itself. Any role may call this with any
-- arguments, and can do no more by it than by taking IDs.
--
-- At a low rate every ID comes here, so this does only the routine: the counter is safely behind the present, and the
-- floor is above it. A counter that enters a new span of 4,096 ms goes the long way, and is checked.
CREATE FUNCTION shardid._raise(counter integer, tick bigint, layout shardid._packing) RETURNS bigint
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    now_ms bigint := shardid._clock_ms();
    latest bigint;
    raised bigint;
BEGIN
    IF tick >> 20 < now_ms THEN
        BEGIN
            latest := CASE WHEN shardid._lock(counter) THEN pg_sequence_last_value(shardid._sequence(counter)) END;
            raised := CASE WHEN latest < (now_ms << 20) - 524288 AND latest >> 32 = now_ms >> 12
                            AND shardid._is_drawn(latest)
                            AND pg_sequence_last_value('shardid.all_shards_copy') > now_ms + 1
                            AND shardid._is_well_in_lifetime(now_ms, layout)
                THEN setval(shardid._sequence(counter),
                            (now_ms << 20) | (hashint8extended(latest, 0) & layout.max_number & 32767)) END;
            RAISE SQLSTATE 'SHID0';
        EXCEPTION WHEN SQLSTATE 'SHID0' THEN
        END;
    END IF;
    RETURN coalesce(raised, shardid._check_and_raise(counter, tick, layout));
END $$;
