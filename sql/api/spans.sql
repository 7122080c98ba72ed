-- pg_partman cuts a bigint key at the multiples of a fixed width. These turn times into such numbers.

--- How far IDs move in that much time
CREATE FUNCTION @extschema@.id_span(duration interval, layout @extschema@.id_layout DEFAULT shardid.layout())
RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    duration_ms numeric := round(extract(epoch FROM duration)::numeric * 1000, 3);
    ids_per_ms numeric;
    longest_ms numeric;
BEGIN
    SELECT 2::numeric ^ (shard_bits + sequence_bits), div(max_id, 2::numeric ^ (shard_bits + sequence_bits))
    INTO ids_per_ms, longest_ms FROM shardid.describe(layout);
    IF duration_ms NOT BETWEEN 1 AND longest_ms OR duration_ms <> trunc(duration_ms) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('duration %s is out of range', duration),
            DETAIL = format('This layout has spans of 1 to %s whole milliseconds.', longest_ms);
    ELSIF date_trunc('month', duration) <> interval '0' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('duration %s has no fixed length', duration),
            HINT = 'Give months and years in days, such as ''30 days''.';
    END IF;
    RETURN duration_ms * ids_per_ms;
END $$;

--- The lower bounds of the partitions of one span each that cover a time
CREATE FUNCTION @extschema@.id_partition_starts(
    span bigint, since timestamptz, until timestamptz, layout @extschema@.id_layout DEFAULT shardid.layout())
RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    most CONSTANT int := 10000;
    first_id bigint := @extschema@.id_floor(since, layout);
    last_id bigint := @extschema@.id_floor(until, layout);
BEGIN
    IF span < 1 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('span %s is out of range', span),
            DETAIL = 'A span is at least 1.', HINT = 'Take it from id_span.';
    ELSIF last_id / span - first_id / span >= most THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('span %s cuts that time into more than %s partitions', span, most),
            HINT = 'Take the span from id_span, or give a shorter time.';
    END IF;
    RETURN ARRAY(SELECT generate_series(first_id - first_id % span, last_id, span) WHERE since <= until);
END $$;
