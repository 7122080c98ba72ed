-- Opaque IDs: FF1 (NIST SP 800-38G) with an empty tweak, over 11 base64 digits. AES is pgcrypto's.

-- Refuses a key that AES does not take.
CREATE FUNCTION shardid._check_key(key bytea) RETURNS void
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF length(key) NOT IN (16, 32) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('a key of %s bytes is not allowed', length(key)),
            DETAIL = 'A key has 16 or 32 bytes.', HINT = 'For a key written in hexadecimal, use decode(key, ''hex'').';
    END IF;
END $$;

-- The ten rounds of FF1, forwards or backwards. The halves are the first 5 digits and the last 6. A round adds to one a
-- function of the other.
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
