-- What the text forms that take a key are made of. AES is pgcrypto's.

-- Refuses a key that AES does not take.
CREATE FUNCTION shardid._check_key(key bytea) RETURNS void
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF length(key) NOT IN (16, 32) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('a key of %s bytes is not allowed', length(key)),
            DETAIL = 'A key has 16 or 32 bytes.', HINT = 'For a key written in hexadecimal, use decode(key, ''hex'').';
    END IF;
END $$;

-- Whole blocks through CBC from an IV of zeroes, which for one block is bare AES. The direction is encrypt or decrypt.
CREATE FUNCTION shardid._aes(direction text, INOUT blocks bytea, key bytea)
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    pgcrypto regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'pgcrypto');
BEGIN
    IF pgcrypto IS NULL THEN
        RAISE undefined_function USING MESSAGE = 'public and encrypted IDs need the extension pgcrypto',
            HINT = 'Run CREATE EXTENSION pgcrypto.';
    END IF;
    EXECUTE format('SELECT %s.%I($1, $2, $3)', pgcrypto, direction) INTO blocks
    USING blocks, key, 'aes-cbc/pad:none'::text;
END $$;

-- The second half of a public ID's block, which no other key, prefix or text gives back.
CREATE FUNCTION shardid._prefix_check(prefix text) RETURNS bytea
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT substr(sha256(decode(prefix, 'escape')), 1, 8)
$$;

-- The ten rounds of FF1 (NIST SP 800-38G) with an empty tweak over 11 base64 digits, forwards or backwards. The halves
-- are the first 5 digits and the last 6. A round adds to one a function of the other.
CREATE FUNCTION shardid._ff1(INOUT high bigint, INOUT low bigint, key bytea, encrypting boolean)
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The standard's block P for radix 64 and 11 digits, and the zeroes that its block Q begins with.
    prefix CONSTANT bytea := decode('0102010000400a050000000b00000000' || '00000000000000000000', 'hex');
    round integer;
    mac bytea;
    term bigint;
BEGIN
    FOR step IN 0 .. 9 LOOP
        round := CASE WHEN encrypting THEN step ELSE 9 - step END;
        mac := shardid._aes('encrypt',
            prefix || substr(int8send((round::bigint << 40) | CASE WHEN round % 2 = 0 THEN low ELSE high END), 3), key);
        -- Of the 12 bytes that the standard takes from the last block, only the lowest 36 bits count.
        term := ('x' || encode(substr(mac, 24, 5), 'hex'))::bit(40)::bigint * CASE WHEN encrypting THEN 1 ELSE -1 END;
        IF round % 2 = 0 THEN
            high := (high + term) & ((1::bigint << 30) - 1);
        ELSE
            low := (low + term) & ((1::bigint << 36) - 1);
        END IF;
    END LOOP;
END $$;
