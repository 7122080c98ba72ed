--- The prefix, an underscore, and 26 characters that hide an ID and detect any change
CREATE FUNCTION @extschema@.id_to_public(id bigint, prefix text, key bytea) RETURNS text IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c COST 10 AS 'MODULE_PATHNAME', 'id_to_public_wrapper'
@plain LANGUAGE plpgsql COST 1000 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    block bytea;
    bits bit(130);
    digits text COLLATE "C" := '';
BEGIN
    PERFORM shardid._check_key(key), shardid._check_prefix(prefix), shardid._not_negative('id', id);
    block := shardid._aes('encrypt', int8send(id) || shardid._prefix_check(prefix), key);
    bits := B'00' || ('x' || encode(block, 'hex'))::bit(128);
    FOR place IN 1 .. 130 BY 5 LOOP
        digits := digits || substr((shardid._crockford()).symbols, substring(bits, place, 5)::integer + 1, 1);
    END LOOP;
    RETURN prefix || '_' || lower(digits);
END $$;

--- The ID of a public ID that was made with this prefix and this key
CREATE FUNCTION @extschema@.id_from_public(code text, prefix text, key bytea) RETURNS bigint
IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c COST 10 AS 'MODULE_PATHNAME', 'id_from_public_wrapper'
@plain LANGUAGE plpgsql COST 1000 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    typed text COLLATE "C";
    number numeric;
    block bytea := int8send(0) || int8send(0);
BEGIN
    -- No argument is quoted unless the key is well formed: swapped ones would show the key.
    PERFORM shardid._check_key(key), shardid._check_prefix(prefix);
    typed := shardid._input('public ID', code);
    number := shardid._read_crockford('public ID', typed, shardid._after_prefix('public ID', typed, prefix), 26);
    FOR place IN REVERSE 15 .. 0 LOOP
        block := set_byte(block, place, mod(number, 256)::integer);
        number := div(number, 256);
    END LOOP;
    block := shardid._aes('decrypt', block, key);
    IF number > 0 OR substr(block, 9) <> shardid._prefix_check(prefix) OR get_byte(block, 0) > 127 THEN
        RETURN shardid._invalid('public ID', typed, 'It fails its check.',
                                'It was mistyped, or made with another key or another prefix.');
    END IF;
    RETURN ('x' || encode(block, 'hex'))::bit(64)::bigint;
END $$;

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
BEGIN
    RETURN shardid._read_base32('prefixed ID', typed, shardid._after_prefix('prefixed ID', typed, expected));
END $$;

--- Instagram's shortcode of an ID
CREATE FUNCTION @extschema@.id_to_shortcode(id bigint) RETURNS text IMMUTABLE STRICT PARALLEL SAFE
@native LANGUAGE c AS 'MODULE_PATHNAME', 'id_to_shortcode_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE WHEN id = 0 THEN 'A'
                ELSE ltrim(shardid._spell(shardid._not_negative('id', id), 11, shardid._url_safe()), 'A') END;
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
        RETURN shardid._invalid('shortcode', typed,
            format('Its length is %s, and must be at most 11 characters.', length(typed)),
            format('If it is a private post''s, its first %s characters are the ID: pass left(code, -28).',
                   length(typed) - 28));
    END IF;
    RETURN shardid._within_63_bits('shortcode', typed,
        shardid._read_digits('shortcode', typed, typed, 1, 11, shardid._url_safe()));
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
