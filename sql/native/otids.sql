CREATE FUNCTION @extschema@.otid_generate() RETURNS @extschema@.otid
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'otid_generate_wrapper';

CREATE FUNCTION @extschema@.otid_generate(created_at pg_catalog.timestamptz)
    RETURNS @extschema@.otid
    LANGUAGE c VOLATILE PARALLEL SAFE AS 'MODULE_PATHNAME', 'otid_generate_at_wrapper';

CREATE FUNCTION @extschema@.otid_make(created_at pg_catalog.timestamptz, random integer)
    RETURNS @extschema@.otid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'otid_make_wrapper';

CREATE FUNCTION @extschema@.otid_time(otid bigint) RETURNS pg_catalog.timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'otid_time_wrapper';

CREATE FUNCTION @extschema@.otid_random(otid bigint) RETURNS integer
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'otid_random_wrapper';

CREATE FUNCTION @extschema@.otid_floor(created_at pg_catalog.timestamptz) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'otid_floor_wrapper';

CREATE FUNCTION @extschema@.otid_cmp(a bigint, b bigint) RETURNS integer
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'otid_cmp_wrapper';

CREATE FUNCTION @extschema@.otid_thread_id(otid bigint) RETURNS pg_catalog.text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'otid_thread_id_wrapper';
