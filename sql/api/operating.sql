-- These check for the extension's owner themselves, so that no grant has to follow a change of owner.
--- Puts every later ID of the shard above past_id
CREATE FUNCTION shardid.advance(
    shard_id bigint, past_id bigint, layout @extschema@.id_layout DEFAULT shardid.layout(),
    force boolean DEFAULT false)
RETURNS void
@native LANGUAGE c AS 'MODULE_PATHNAME', 'advance_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    packing shardid._packing := shardid._read_layout(layout);
BEGIN
    PERFORM shardid._operate('shardid.advance()'), shardid._not_null('past_id', past_id),
            shardid._valid_shard(shard_id, packing);
    -- An ID of a lower shard is below all of this one's in its own millisecond.
    PERFORM shardid._advance_past(shardid._counter(shard_id), past_id,
        shardid._id_ms(past_id, packing) - (shardid._id_shard(past_id, packing) < shard_id)::integer, force);
END $$;

--- Puts every later OTID above past_otid
CREATE FUNCTION shardid.advance_otid(past_otid bigint, force boolean DEFAULT false) RETURNS void
@native LANGUAGE c AS 'MODULE_PATHNAME', 'advance_otid_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._operate('shardid.advance_otid()'), shardid._not_null('past_otid', past_otid);
    PERFORM shardid._advance_past(64, past_otid, shardid._not_negative('otid', past_otid) >> 22, force);
END $$;

--- Brings a counter back from the future, and returns the IDs that could come again
CREATE FUNCTION shardid.rewind(shard_id bigint, layout @extschema@.id_layout DEFAULT shardid.layout())
RETURNS int8range
@native LANGUAGE c AS 'MODULE_PATHNAME', 'rewind_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._operate('shardid.rewind()');
    IF shard_id IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'shard_id must not be null',
            HINT = 'For OTIDs, call shardid.rewind_otid().';
    END IF;
    PERFORM shardid._valid_shard(shard_id, shardid._read_layout(layout));
    RETURN shardid._rewind_ids(shardid._counter(shard_id), shardid._read_layout(layout));
END $$;

--- Brings the OTID counter back from the future, and returns the OTIDs that could come again
CREATE FUNCTION shardid.rewind_otid() RETURNS int8range
@native LANGUAGE c AS 'MODULE_PATHNAME', 'rewind_otid_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._operate('shardid.rewind_otid()');
    RETURN shardid._rewind_ids(64, shardid._otid_packing());
END $$;

--- Puts every counter, known here or not, that far past both the clock and where it is
CREATE FUNCTION shardid.advance_all(margin interval) RETURNS void
@native LANGUAGE c AS 'MODULE_PATHNAME', 'advance_all_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._operate('shardid.advance_all()');
    IF shardid._not_null('margin', margin) NOT BETWEEN interval '1 ms' AND interval '1 day' THEN
        PERFORM shardid._out_of_range('margin', margin::text, 'A margin is from a millisecond to a day.');
    END IF;
    PERFORM shardid._advance(counter, greatest(shardid._clock_ms(), shardid._counter_ms(counter))
                                      + ceil(date_part('epoch', margin) * 1000)::bigint)
    FROM generate_series(0, 64) AS counter;
END $$;

--- Brings every counter back from the future, and returns the times whose IDs could come again
CREATE FUNCTION shardid.rewind_all() RETURNS TABLE (shard_id integer, kind text, since timestamptz, until timestamptz)
@native LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME', 'rewind_all_wrapper'
@plain LANGUAGE sql ROWS 65 SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._operate('shardid.rewind_all()');
    SELECT NULL::integer, CASE WHEN counter = 64 THEN 'otid' ELSE format('%s mod 64', counter) END,
           shardid._timestamp(since_ms), shardid._timestamp(until_ms)
    FROM generate_series(0, 64) AS counter, shardid._rewind(counter) WHERE since_ms IS NOT NULL
$$;
