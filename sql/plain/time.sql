-- Unix milliseconds, to and from timestamps.
--
-- Here and in the other files, a function with no SET clause is one that the planner should inline, or
-- one that runs for every row. It qualifies each name and operator instead. Qualified operators all have
-- one precedence, so they are bracketed. Such a function is not STRICT if it holds a CASE, since the
-- planner would then not inline it.

-- A time in Unix milliseconds, rounded down. extract() is not immutable, and on PostgreSQL 13 not exact. The binary
-- form is microseconds since 2000, and the infinities are its two ends.
CREATE FUNCTION shardid._unix_ms(moment timestamptz) RETURNS bigint LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT pg_catalog.floor(
        pg_catalog.textcat('x', pg_catalog.encode(pg_catalog.timestamptz_send(moment), 'hex'))::bit(64)::bigint::numeric
        OPERATOR(pg_catalog.*) 0.001)::bigint OPERATOR(pg_catalog.+) 946684800000
$$;

-- The time of a Unix millisecond. An interval is multiplied in floating point. In these two parts, neither product is
-- rounded.
CREATE FUNCTION shardid._timestamp(unix_ms bigint) RETURNS timestamptz LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT pg_catalog.timezone(interval '0', (timestamp '1970-01-01'
        OPERATOR(pg_catalog.+) (interval '1024 ms'
            OPERATOR(pg_catalog.*) (unix_ms OPERATOR(pg_catalog.>>) 10)::double precision))
        OPERATOR(pg_catalog.+) (interval '1 ms'
            OPERATOR(pg_catalog.*) (unix_ms OPERATOR(pg_catalog.&) 1023::bigint)::double precision))
$$;

-- The time of a Unix millisecond: quicker, and exact from 1970 to 2106. Up to 2^32 seconds, the rounding errors add up
-- to less than half a microsecond.
CREATE FUNCTION shardid._near_timestamp(unix_ms bigint) RETURNS timestamptz
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT pg_catalog.to_timestamp(unix_ms::double precision OPERATOR(pg_catalog./) 1000::double precision)
$$;

-- The clock in Unix milliseconds. The half microsecond keeps a rounding error from giving the millisecond before.
CREATE FUNCTION shardid._clock_ms() RETURNS bigint LANGUAGE sql PARALLEL SAFE AS $$
    SELECT pg_catalog.floor(
        (pg_catalog.date_part('epoch', pg_catalog.clock_timestamp()) OPERATOR(pg_catalog.*) 1000::double precision)
        OPERATOR(pg_catalog.+) 0.0005::double precision)::bigint
$$;

-- A Unix millisecond in ISO 8601.
CREATE FUNCTION shardid._iso(unix_ms bigint) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF unix_ms = shardid._unix_ms('infinity') THEN
        RETURN 'infinity';
    ELSIF unix_ms = shardid._unix_ms('-infinity') THEN
        RETURN '-infinity';
    ELSIF unix_ms NOT BETWEEN shardid._unix_ms('0001-01-01Z') AND shardid._unix_ms('262142-12-31Z') THEN
        RETURN format('Unix millisecond %s', unix_ms);
    END IF;
    RETURN CASE WHEN unix_ms >= shardid._unix_ms('10000-01-01Z') THEN '+' ELSE '' END
        || to_char(timezone(interval '0', shardid._timestamp(unix_ms)), 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"');
END $$;

-- A length of time in the largest unit that it has two of.
CREATE FUNCTION shardid._duration(ms bigint) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce((
        SELECT format('%s %s', round(ms::numeric / unit_ms, 1), unit)
        FROM (VALUES (86400000, 'days'), (3600000, 'hours'), (60000, 'minutes'), (1000, 's')) AS units (unit_ms, unit)
        WHERE ms >= 2 * unit_ms ORDER BY unit_ms DESC LIMIT 1), format('%s ms', ms))
$$;
