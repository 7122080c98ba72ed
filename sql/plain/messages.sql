-- Reading text from outside, and the pieces of error messages.

-- The error for a value that is out of range.
CREATE FUNCTION shardid._out_of_range(name text, value text, allowed text, hint text DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    message text := format('%s %s is out of range', name, value);
BEGIN
    IF hint IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = message, DETAIL = allowed;
    END IF;
    RAISE invalid_parameter_value USING MESSAGE = message, DETAIL = allowed, HINT = hint;
END $$;

-- Its argument, or an error for a null.
CREATE FUNCTION shardid._not_null(name text, argument anyelement) RETURNS anyelement
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF argument IS NULL THEN
        RAISE EXCEPTION '% must not be null', name USING ERRCODE = 'null_value_not_allowed';
    END IF;
    RETURN argument;
END $$;

-- The error for a negative ID.
CREATE FUNCTION shardid._refuse_negative(name text, value bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._out_of_range(name, value::text, format('An %s is never negative.', name))
$$;

-- Its argument, or an error for a negative one.
CREATE FUNCTION shardid._not_negative(name text, value bigint) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN value OPERATOR(pg_catalog.<) 0 THEN shardid._refuse_negative(name, value) ELSE value END
$$;

-- The start of a text, in double quotes.
CREATE FUNCTION shardid._quote(typed text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT '"' || left(typed, 64) || CASE WHEN length(typed) > 64 THEN '..."' ELSE '"' END
$$;

-- The error for text that cannot be read.
CREATE FUNCTION shardid._invalid(what text, typed text, cause text, hint text DEFAULT NULL, state text DEFAULT '22P02')
RETURNS bigint
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    message text := format('invalid %s %s', what, shardid._quote(typed));
BEGIN
    IF hint IS NULL THEN
        RAISE USING ERRCODE = state, MESSAGE = message, DETAIL = cause;
    END IF;
    RAISE USING ERRCODE = state, MESSAGE = message, DETAIL = cause, HINT = hint;
END $$;

-- Trimmed text, with each blank as a space and other bytes past ASCII in octal. It goes through bytes, so that the
-- result is the same in every encoding and locale. The blanks are Unicode's white space, and the invisible marks that
-- come along with pasted text.
CREATE FUNCTION shardid._to_ascii(typed text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN btrim(regexp_replace(
        encode(convert_to(typed, getdatabaseencoding()), 'escape') COLLATE "C",
        E'[\\t-\\r]|\\\\302\\\\(205|240)|\\\\341\\\\232\\\\200|\\\\342\\\\200\\\\(20[0-7]|21[0-3]|25[017])'
        '|\\\\342\\\\201\\\\237|\\\\343\\\\200\\\\200|\\\\357\\\\273\\\\277', ' ', 'g'));
END $$;

-- Text from outside: bounded, trimmed, and safe to quote in a message.
CREATE FUNCTION shardid._input(what text, typed text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    clean text COLLATE "C" := shardid._to_ascii(left(typed, 256));
BEGIN
    IF octet_length(typed) > 256 THEN
        PERFORM shardid._invalid(what, clean,
            format('It is too long: %s bytes, and at most 256 are read.', octet_length(typed)));
    ELSIF clean = '' THEN
        PERFORM shardid._invalid(what, clean, 'It is empty.');
    END IF;
    RETURN clean;
END $$;

-- The value of plain digits, or null.
CREATE FUNCTION shardid._whole_number(typed text, highest bigint DEFAULT 9223372036854775807) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF typed COLLATE "C" !~ '^0*[0-9]{1,19}$' THEN
        RETURN NULL;
    END IF;
    RETURN CASE WHEN typed::numeric <= highest THEN typed::numeric END;
END $$;
