CREATE FUNCTION shardid._shard_hash(id bigint, seed bigint) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'shard_hash_wrapper';
COMMENT ON FUNCTION shardid._shard_hash(bigint, bigint) IS 'The extended hash of id_shard_ops';

CREATE FUNCTION shardid._shard_hash(id integer, seed bigint) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'shard_hash_integer_wrapper';
COMMENT ON FUNCTION shardid._shard_hash(integer, bigint) IS 'The extended hash of id_shard_ops';

CREATE FUNCTION shardid._shard_hash(id smallint, seed bigint) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'shard_hash_smallint_wrapper';
COMMENT ON FUNCTION shardid._shard_hash(smallint, bigint) IS 'The extended hash of id_shard_ops';

CREATE OPERATOR FAMILY @extschema@.id_shard_ops USING hash;
COMMENT ON OPERATOR FAMILY @extschema@.id_shard_ops USING hash IS 'Hashes an ID to its shard for partitioning';

CREATE OPERATOR CLASS @extschema@.id_shard_ops FOR TYPE bigint USING hash FAMILY @extschema@.id_shard_ops AS
    OPERATOR 1 pg_catalog.= (bigint, bigint),
    FUNCTION 1 pg_catalog.hashint8(bigint),
    FUNCTION 2 shardid._shard_hash(bigint, bigint);
COMMENT ON OPERATOR CLASS @extschema@.id_shard_ops USING hash IS
    'PARTITION BY HASH (id id_shard_ops) puts shard s in remainder s % modulus';

-- Without these, a lookup with a narrower literal or parameter would read every partition.
ALTER OPERATOR FAMILY @extschema@.id_shard_ops USING hash ADD
    OPERATOR 1 pg_catalog.= (bigint, integer),
    OPERATOR 1 pg_catalog.= (bigint, smallint),
    OPERATOR 1 pg_catalog.= (integer, bigint),
    OPERATOR 1 pg_catalog.= (integer, integer),
    OPERATOR 1 pg_catalog.= (integer, smallint),
    OPERATOR 1 pg_catalog.= (smallint, bigint),
    OPERATOR 1 pg_catalog.= (smallint, integer),
    OPERATOR 1 pg_catalog.= (smallint, smallint),
    FUNCTION 1 pg_catalog.hashint4(integer),
    FUNCTION 2 shardid._shard_hash(integer, bigint),
    FUNCTION 1 pg_catalog.hashint2(smallint),
    FUNCTION 2 shardid._shard_hash(smallint, bigint);
