CREATE FUNCTION @extschema@.otid_generate() RETURNS @extschema@.otid
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'otid_generate_wrapper';
COMMENT ON FUNCTION @extschema@.otid_generate() IS 'The next OTID of this database';

CREATE FUNCTION @extschema@.otid_generate(created_at pg_catalog.timestamptz)
    RETURNS @extschema@.otid
    LANGUAGE c VOLATILE PARALLEL SAFE AS 'MODULE_PATHNAME', 'otid_generate_at_wrapper';
COMMENT ON FUNCTION @extschema@.otid_generate(pg_catalog.timestamptz) IS
    'An OTID of that time with fresh random bits, as a client makes one';

CREATE FUNCTION @extschema@.otid_make(created_at pg_catalog.timestamptz, random integer)
    RETURNS @extschema@.otid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'otid_make_wrapper';
COMMENT ON FUNCTION @extschema@.otid_make(pg_catalog.timestamptz, integer) IS
    'The OTID with these fields';

CREATE FUNCTION @extschema@.otid_time(otid bigint) RETURNS pg_catalog.timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'otid_time_wrapper';
COMMENT ON FUNCTION @extschema@.otid_time(bigint) IS 'The time of an OTID';

CREATE FUNCTION @extschema@.otid_random(otid bigint) RETURNS integer
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'otid_random_wrapper';
COMMENT ON FUNCTION @extschema@.otid_random(bigint) IS 'The 22 low bits of an OTID';

CREATE FUNCTION @extschema@.otid_floor(created_at pg_catalog.timestamptz) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'otid_floor_wrapper';
COMMENT ON FUNCTION @extschema@.otid_floor(pg_catalog.timestamptz) IS
    'The lowest OTID of a millisecond; saturates at both ends';

CREATE FUNCTION @extschema@.otid_cmp(a bigint, b bigint) RETURNS integer
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'otid_cmp_wrapper';
COMMENT ON FUNCTION @extschema@.otid_cmp(bigint, bigint) IS
    '-1, 0 or 1 as a is below, equal to or above b';

CREATE FUNCTION @extschema@.otid_thread_id(otid bigint) RETURNS pg_catalog.text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'otid_thread_id_wrapper';
COMMENT ON FUNCTION @extschema@.otid_thread_id(bigint) IS
    'The ID of the thread that this message opens';
