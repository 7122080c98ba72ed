CREATE FUNCTION @extschema@.id_to_base32(id bigint) RETURNS pg_catalog.text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_to_base32_wrapper';
COMMENT ON FUNCTION @extschema@.id_to_base32(bigint) IS
    '13 characters of Crockford base32, which sort as the IDs do';

CREATE FUNCTION @extschema@.id_from_base32(code pg_catalog.text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_from_base32_wrapper';
COMMENT ON FUNCTION @extschema@.id_from_base32(pg_catalog.text) IS
    'The ID of 13 characters of Crockford base32';

CREATE FUNCTION @extschema@.id_to_prefixed(id bigint, prefix pg_catalog.text) RETURNS pg_catalog.text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_to_prefixed_wrapper';
COMMENT ON FUNCTION @extschema@.id_to_prefixed(bigint, pg_catalog.text) IS
    'The prefix, an underscore, and the base32 form in lower case';

CREATE FUNCTION @extschema@.id_from_prefixed(code pg_catalog.text, prefix pg_catalog.text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_from_prefixed_wrapper';
COMMENT ON FUNCTION @extschema@.id_from_prefixed(pg_catalog.text, pg_catalog.text) IS
    'The ID of a code that has this prefix';

CREATE FUNCTION @extschema@.id_to_shortcode(id bigint) RETURNS pg_catalog.text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_to_shortcode_wrapper';
COMMENT ON FUNCTION @extschema@.id_to_shortcode(bigint) IS 'Instagram''s shortcode of an ID';

CREATE FUNCTION @extschema@.id_from_shortcode(code pg_catalog.text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_from_shortcode_wrapper';
COMMENT ON FUNCTION @extschema@.id_from_shortcode(pg_catalog.text) IS 'The ID of a shortcode';

CREATE FUNCTION @extschema@.id_encrypt(id bigint, key pg_catalog.bytea) RETURNS pg_catalog.text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100 AS 'MODULE_PATHNAME', 'id_encrypt_wrapper';
COMMENT ON FUNCTION @extschema@.id_encrypt(bigint, pg_catalog.bytea) IS
    '11 URL-safe characters that hide an ID (FF1 with AES)';

CREATE FUNCTION @extschema@.id_decrypt(code pg_catalog.text, key pg_catalog.bytea) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100 AS 'MODULE_PATHNAME', 'id_decrypt_wrapper';
COMMENT ON FUNCTION @extschema@.id_decrypt(pg_catalog.text, pg_catalog.bytea) IS
    'The ID that id_encrypt hid with this key';
