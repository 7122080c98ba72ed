-- Taking OTIDs apart and putting them together.

-- The counter orders the upper 16 of the 22 random bits, as if they were a sequence number.
CREATE FUNCTION shardid._otid_packing() RETURNS shardid._packing
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ('otid', 0, 2199023255551, 41, 0, 22, 22, 9223372036854775807, 0, 4194303, 65535)::shardid._packing
$$;
COMMENT ON FUNCTION shardid._otid_packing IS 'OTIDs as a layout';

CREATE FUNCTION @extschema@.otid_make(created_at timestamptz, random integer) RETURNS @extschema@.otid
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unix_ms bigint := shardid._unix_ms(created_at);
BEGIN
    IF unix_ms NOT BETWEEN 0 AND (shardid._otid_packing()).last_ms THEN
        RETURN shardid._out_of_range('created_at', shardid._iso(unix_ms),
            format('OTIDs have times from %s to %s.', shardid._iso(0), shardid._iso((shardid._otid_packing()).last_ms)));
    ELSIF random NOT BETWEEN 0 AND 4194303 THEN
        RETURN shardid._out_of_range('random', random::text, 'The random part of an OTID is 0 to 4194303.');
    END IF;
    RETURN (unix_ms << 22) | random;
END $$;

CREATE FUNCTION @extschema@.otid_time(otid bigint) RETURNS timestamptz
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT shardid._near_timestamp(shardid._not_negative('otid', otid) OPERATOR(pg_catalog.>>) 22)
$$;

CREATE FUNCTION @extschema@.otid_random(otid bigint) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT (shardid._not_negative('otid', otid) OPERATOR(pg_catalog.&) 4194303::bigint)::integer
$$;

CREATE FUNCTION @extschema@.otid_floor(created_at timestamptz) RETURNS bigint
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT shardid._id_floor(shardid._unix_ms(created_at), shardid._otid_packing())
$$;

CREATE FUNCTION @extschema@.otid_cmp(a bigint, b bigint) RETURNS integer
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT pg_catalog.btint8cmp(shardid._not_negative('otid', a), shardid._not_negative('otid', b))
$$;

CREATE FUNCTION @extschema@.otid_thread_id(otid bigint) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT pg_catalog.textcat('root:', shardid._not_negative('otid', otid)::pg_catalog.text)
$$;
