-- Taking OTIDs apart and putting them together.

-- OTIDs as a layout. The counter orders the upper 16 of the 22 random bits, as if they were a sequence number.
CREATE FUNCTION shardid._otid_packing() RETURNS shardid._packing LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ('otid', 0, 2199023255551, 41, 0, 22, 22, 9223372036854775807, 0, 4194303, 65535)::shardid._packing
$$;
