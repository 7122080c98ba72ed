-- Opaque IDs: FF1 (NIST SP 800-38G) with an empty tweak, over 11 base64 digits. AES is pgcrypto's.

CREATE FUNCTION shardid._check_key(key bytea) RETURNS void
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF length(key) NOT IN (16, 32) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('a key of %s bytes is not allowed', length(key)),
            DETAIL = 'A key has 16 or 32 bytes.', HINT = 'For a key written in hexadecimal, use decode(key, ''hex'').';
    END IF;
END $$;
COMMENT ON FUNCTION shardid._check_key IS 'Refuses a key that AES does not take';

-- The halves are the first 5 digits and the last 6. A round adds to one a function of the other.
CREATE FUNCTION shardid._ff1(INOUT high bigint, INOUT low bigint, key bytea, encrypting boolean)
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The standard's block P for radix 64 and 11 digits, and the zeroes that its block Q begins with.
    prefix CONSTANT bytea := decode('0102010000400a050000000b00000000' || '00000000000000000000', 'hex');
    pgcrypto regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'pgcrypto');
    round integer;
    mac bytea;
    term bigint;
BEGIN
    IF pgcrypto IS NULL THEN
        RAISE undefined_function USING MESSAGE = 'id_encrypt and id_decrypt need the extension pgcrypto',
            HINT = 'Run CREATE EXTENSION pgcrypto.';
    END IF;
    FOR step IN 0 .. 9 LOOP
        round := CASE WHEN encrypting THEN step ELSE 9 - step END;
        EXECUTE format('SELECT %s.encrypt($1, $2, $3)', pgcrypto) INTO mac
        USING prefix || substr(int8send((round::bigint << 40) | CASE WHEN round % 2 = 0 THEN low ELSE high END), 3),
              key, 'aes-cbc/pad:none'::text;
        -- Of the 12 bytes that the standard takes from the last block, only the lowest 36 bits count.
        term := ('x' || encode(substr(mac, 24, 5), 'hex'))::bit(40)::bigint * CASE WHEN encrypting THEN 1 ELSE -1 END;
        IF round % 2 = 0 THEN
            high := (high + term) & ((1::bigint << 30) - 1);
        ELSE
            low := (low + term) & ((1::bigint << 36) - 1);
        END IF;
    END LOOP;
END $$;
COMMENT ON FUNCTION shardid._ff1 IS 'The ten rounds of FF1, forwards or backwards';

CREATE FUNCTION @extschema@.id_encrypt(id bigint, key bytea) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 10000 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    halves record;
BEGIN
    PERFORM shardid._not_negative('id', id), shardid._check_key(key);
    halves := shardid._ff1(id >> 36, id & ((1::bigint << 36) - 1), key, true);
    RETURN shardid._spell(halves.high, 5, shardid._url_safe()) || shardid._spell(halves.low, 6, shardid._url_safe());
END $$;

CREATE FUNCTION @extschema@.id_decrypt(code text, key bytea) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 10000 SET search_path = pg_catalog, pg_temp AS $$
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
