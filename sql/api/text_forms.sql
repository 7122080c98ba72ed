--- 13 characters of Crockford base32, which sort as the IDs do
CREATE FUNCTION @extschema@.id_to_base32(id bigint) RETURNS text IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'id_to_base32_wrapper'
@plain LANGUAGE plpgsql AS $$
BEGIN
    RETURN shardid._spell(shardid._not_negative('id', id), 13, shardid._crockford());
END $$;

--- The ID of 13 characters of Crockford base32
CREATE FUNCTION @extschema@.id_from_base32(code text) RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'id_from_base32_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    typed text COLLATE "C" := shardid._input('base32 ID', code);
BEGIN
    RETURN shardid._read_base32('base32 ID', typed, typed);
END $$;

--- The prefix, an underscore, and the base32 form in lower case
CREATE FUNCTION @extschema@.id_to_prefixed(id bigint, prefix text) RETURNS text IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'id_to_prefixed_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN shardid._check_prefix(prefix) || '_' || lower(@extschema@.id_to_base32(id) COLLATE "C");
END $$;

--- The ID of a code that has this prefix
CREATE FUNCTION @extschema@.id_from_prefixed(code text, prefix text) RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'id_from_prefixed_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    expected text COLLATE "C" := shardid._check_prefix(prefix);
    typed text COLLATE "C" := shardid._input('prefixed ID', code);
    parts text[] COLLATE "C" := regexp_match(typed, '^(.*)_([^_]*)$');
BEGIN
    IF parts IS NULL THEN
        RETURN shardid._invalid('prefixed ID', typed, format('It has no prefix, and must begin with "%s_".', expected),
            'id_from_base32 reads an ID that has none.');
    ELSIF lower(parts[1]) <> expected THEN
        RETURN shardid._invalid('prefixed ID', typed, format('Its prefix is %s, and must be "%s".', shardid._quote(parts[1]), expected),
            'It may be the ID of something else.');
    END IF;
    RETURN shardid._read_base32('prefixed ID', typed, parts[2]);
END $$;

--- Instagram's shortcode of an ID
CREATE FUNCTION @extschema@.id_to_shortcode(id bigint) RETURNS text IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'id_to_shortcode_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE WHEN id = 0 THEN 'A' ELSE ltrim(shardid._spell(shardid._not_negative('id', id), 11, shardid._url_safe()), 'A') END;
END $$;

--- The ID of a shortcode
CREATE FUNCTION @extschema@.id_from_shortcode(code text) RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'id_from_shortcode_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    typed text COLLATE "C" := shardid._input('shortcode', code);
BEGIN
    -- The link to a private post has 28 more characters after the shortcode.
    IF typed ~ '^[-A-Za-z0-9_]{29,39}$' THEN
        RETURN shardid._invalid('shortcode', typed, format('Its length is %s, and must be at most 11 characters.', length(typed)),
            format('If it is a private post''s, its first %s characters are the ID: pass left(code, -28).', length(typed) - 28));
    END IF;
    RETURN shardid._within_63_bits('shortcode', typed, shardid._read_digits('shortcode', typed, typed, 1, 11, shardid._url_safe()));
END $$;

--- 11 URL-safe characters that hide an ID (FF1 with AES)
CREATE FUNCTION @extschema@.id_encrypt(id bigint, key bytea) RETURNS text IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c COST 100 AS 'MODULE_PATHNAME', 'id_encrypt_wrapper'
@plain LANGUAGE plpgsql COST 10000 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    halves record;
BEGIN
    PERFORM shardid._not_negative('id', id), shardid._check_key(key);
    halves := shardid._ff1(id >> 36, id & ((1::bigint << 36) - 1), key, true);
    RETURN shardid._spell(halves.high, 5, shardid._url_safe()) || shardid._spell(halves.low, 6, shardid._url_safe());
END $$;

--- The ID that id_encrypt hid with this key
CREATE FUNCTION @extschema@.id_decrypt(code text, key bytea) RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c COST 100 AS 'MODULE_PATHNAME', 'id_decrypt_wrapper'
@plain LANGUAGE plpgsql COST 10000 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    typed text COLLATE "C";
    number numeric;
    halves record;
BEGIN
    -- Neither argument is quoted unless the key is well formed: swapped ones would show the key.
    PERFORM shardid._check_key(key);
    typed := shardid._input('encrypted ID', code);
    number := shardid._read_digits('encrypted ID', typed, typed, 11, 11, shardid._url_safe());
    halves := shardid._ff1(div(number, 1::bigint << 36)::bigint, mod(number, 1::bigint << 36)::bigint, key, false);
    IF halves.high >> 27 <> 0 THEN
        RETURN shardid._invalid('encrypted ID', typed, 'It decrypts to more than the 63 bits of an ID.',
                                'The key is not the one that made it, or the text was altered.', '22003');
    END IF;
    RETURN (halves.high << 36) | halves.low;
END $$;
