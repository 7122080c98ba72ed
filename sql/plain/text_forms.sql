-- IDs as digits of an alphabet, most significant first.

-- The digits of a text form, the bits of each, and the digits in words.
CREATE TYPE shardid._alphabet AS (symbols text, bits integer, described text);

-- The alphabet of Crockford's base32.
CREATE FUNCTION shardid._crockford() RETURNS shardid._alphabet LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ('0123456789ABCDEFGHJKMNPQRSTVWXYZ', 5, '0-9 and the letters other than U')::shardid._alphabet
$$;

-- The alphabet of URL-safe base64.
CREATE FUNCTION shardid._url_safe() RETURNS shardid._alphabet LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ('ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_', 6,
            'A-Z, a-z, 0-9, "-" and "_"')::shardid._alphabet
$$;

-- The lowest digits of a number.
CREATE FUNCTION shardid._spell(number bigint, digits integer, alphabet shardid._alphabet) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    code text := '';
BEGIN
    FOR place IN REVERSE digits - 1 .. 0 LOOP
        code := code || substr(alphabet.symbols,
                               ((number >> (place * alphabet.bits)) & ((1 << alphabet.bits) - 1))::integer + 1, 1);
    END LOOP;
    RETURN code;
END $$;

-- The value of digits. The code is what was typed, after the form's own clean-up. The result may be past 63 bits.
CREATE FUNCTION shardid._read_digits(
    what text, typed text, code text, shortest integer, longest integer, alphabet shardid._alphabet) RETURNS numeric
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    rest text COLLATE "C" := ltrim(code, alphabet.symbols);
    number numeric := 0;
BEGIN
    IF rest <> '' THEN
        RETURN shardid._invalid(what, typed, format('The character %s is not one of %s.',
            shardid._quote(substring(rest FROM E'^(\\\\3..(?:\\\\2..)*|.)')), alphabet.described));
    ELSIF length(code) NOT BETWEEN shortest AND longest THEN
        RETURN shardid._invalid(what, typed, format('Its length is %s, and must be %s%s characters.',
            length(code), CASE WHEN shortest < longest THEN 'at most ' END, longest));
    END IF;
    FOR place IN 1 .. length(code) LOOP
        number := number * (1 << alphabet.bits) + (strpos(alphabet.symbols COLLATE "C", substr(code, place, 1)) - 1);
    END LOOP;
    RETURN number;
END $$;

-- The value of a text form as an ID.
CREATE FUNCTION shardid._within_63_bits(what text, typed text, number numeric) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF number > 9223372036854775807 THEN
        RETURN shardid._invalid(what, typed, 'Its value takes more than the 63 bits of an ID.', NULL, '22003');
    END IF;
    RETURN number;
END $$;

-- The value of so many base32 digits, in either case, with hyphens, and with letters for the digits that they resemble.
CREATE FUNCTION shardid._read_crockford(what text, typed text, digits text, length integer) RETURNS numeric
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._read_digits(what, typed, translate(upper(digits COLLATE "C"), 'ILO-', '110'), length, length,
                                shardid._crockford())
$$;

-- The ID of base32 digits, which are what was typed or its end.
CREATE FUNCTION shardid._read_base32(what text, typed text, digits text) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN shardid._within_63_bits(what, typed, shardid._read_crockford(what, typed, digits, 13));
END $$;

-- Its argument, or an error for what is no prefix.
CREATE FUNCTION shardid._check_prefix(prefix text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF prefix COLLATE "C" !~ '^[a-z]([a-z_]{0,30}[a-z])?$' THEN
        PERFORM shardid._invalid('prefix', prefix, 'A prefix is 1 to 32 of a-z and inner "_".',
            'Write it in lower case and without the last "_", as in ''cus''.', '22023');
    END IF;
    RETURN prefix;
END $$;

-- What follows the prefix and its underscore.
CREATE FUNCTION shardid._after_prefix(what text, typed text, expected text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts text[] COLLATE "C" := regexp_match(typed COLLATE "C", '^(.*)_([^_]*)$');
BEGIN
    IF parts IS NULL THEN
        PERFORM shardid._invalid(what, typed, format('It has no prefix, and must begin with "%s_".', expected),
            'It may be an ID in another text form.');
    ELSIF lower(parts[1]) <> expected COLLATE "C" THEN
        PERFORM shardid._invalid(what, typed,
            format('Its prefix is %s, and must be "%s".', shardid._quote(parts[1]), expected),
            'It may be the ID of something else.');
    END IF;
    RETURN parts[2];
END $$;
