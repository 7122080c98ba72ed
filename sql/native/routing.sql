-- The extended hash of id_shard_ops.
CREATE FUNCTION shardid._shard_hash(id bigint, seed bigint) RETURNS bigint
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'shard_hash_wrapper';

-- The extended hash of id_shard_ops.
CREATE FUNCTION shardid._shard_hash(id integer, seed bigint) RETURNS bigint
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'shard_hash_integer_wrapper';

-- The extended hash of id_shard_ops.
CREATE FUNCTION shardid._shard_hash(id smallint, seed bigint) RETURNS bigint
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'shard_hash_smallint_wrapper';

CREATE OPERATOR FAMILY @extschema@.id_shard_ops USING hash;
COMMENT ON OPERATOR FAMILY @extschema@.id_shard_ops USING hash IS 'Hashes an ID to its shard for partitioning';

CREATE OPERATOR CLASS @extschema@.id_shard_ops FOR TYPE bigint USING hash FAMILY @extschema@.id_shard_ops AS
    OPERATOR 1 = (bigint, bigint),
    FUNCTION 1 hashint8(bigint),
    FUNCTION 2 shardid._shard_hash(bigint, bigint);
COMMENT ON OPERATOR CLASS @extschema@.id_shard_ops USING hash IS
    'PARTITION BY HASH (id id_shard_ops) puts shard s in remainder s % modulus';

-- Without these, a lookup with a narrower literal or parameter would read every partition.
ALTER OPERATOR FAMILY @extschema@.id_shard_ops USING hash ADD
    OPERATOR 1 = (bigint, integer),
    OPERATOR 1 = (bigint, smallint),
    OPERATOR 1 = (integer, bigint),
    OPERATOR 1 = (integer, integer),
    OPERATOR 1 = (integer, smallint),
    OPERATOR 1 = (smallint, bigint),
    OPERATOR 1 = (smallint, integer),
    OPERATOR 1 = (smallint, smallint),
    FUNCTION 1 hashint4(integer),
    FUNCTION 2 shardid._shard_hash(integer, bigint),
    FUNCTION 1 hashint2(smallint),
    FUNCTION 2 shardid._shard_hash(smallint, bigint);
