CREATE FUNCTION @extschema@.id_to_base32(id bigint) RETURNS pg_catalog.text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_to_base32_wrapper';

CREATE FUNCTION @extschema@.id_from_base32(code pg_catalog.text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_from_base32_wrapper';

CREATE FUNCTION @extschema@.id_to_prefixed(id bigint, prefix pg_catalog.text) RETURNS pg_catalog.text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_to_prefixed_wrapper';

CREATE FUNCTION @extschema@.id_from_prefixed(code pg_catalog.text, prefix pg_catalog.text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_from_prefixed_wrapper';

CREATE FUNCTION @extschema@.id_to_shortcode(id bigint) RETURNS pg_catalog.text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_to_shortcode_wrapper';

CREATE FUNCTION @extschema@.id_from_shortcode(code pg_catalog.text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_from_shortcode_wrapper';

CREATE FUNCTION @extschema@.id_encrypt(id bigint, key pg_catalog.bytea) RETURNS pg_catalog.text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100 AS 'MODULE_PATHNAME', 'id_encrypt_wrapper';

CREATE FUNCTION @extschema@.id_decrypt(code pg_catalog.text, key pg_catalog.bytea) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100 AS 'MODULE_PATHNAME', 'id_decrypt_wrapper';
