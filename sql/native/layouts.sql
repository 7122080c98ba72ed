CREATE TYPE @extschema@.id_layout;

-- Reads a layout.
CREATE FUNCTION shardid._layout_in(typed cstring) RETURNS @extschema@.id_layout
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_layout_in_wrapper';

-- Prints a layout.
CREATE FUNCTION shardid._layout_out(layout @extschema@.id_layout) RETURNS cstring
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_layout_out_wrapper';

-- Reads a layout in the binary protocol.
CREATE FUNCTION shardid._layout_recv(message internal) RETURNS @extschema@.id_layout
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_layout_recv_wrapper';

-- Writes a layout in the binary protocol.
CREATE FUNCTION shardid._layout_send(layout @extschema@.id_layout) RETURNS bytea
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'id_layout_send_wrapper';

--- How an ID is packed: a preset's name, or time/shard/sequence bits and an epoch, as in 41/13/10@2026-01-01
CREATE TYPE @extschema@.id_layout (
    INPUT = shardid._layout_in, OUTPUT = shardid._layout_out,
    RECEIVE = shardid._layout_recv, SEND = shardid._layout_send,
    LIKE = int8
);

-- Implements =.
CREATE FUNCTION shardid._layout_eq(@extschema@.id_layout, @extschema@.id_layout) RETURNS boolean
LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8eq';
CREATE OPERATOR @extschema@.= (
    LEFTARG = @extschema@.id_layout, RIGHTARG = @extschema@.id_layout, FUNCTION = shardid._layout_eq, HASHES,
    COMMUTATOR = OPERATOR(@extschema@.=)
);

-- Implements <>.
CREATE FUNCTION shardid._layout_ne(@extschema@.id_layout, @extschema@.id_layout) RETURNS boolean
LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8ne';
CREATE OPERATOR @extschema@.<> (
    LEFTARG = @extschema@.id_layout, RIGHTARG = @extschema@.id_layout, FUNCTION = shardid._layout_ne
);

-- Hashes a layout.
CREATE FUNCTION shardid._layout_hash(@extschema@.id_layout) RETURNS integer
LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'hashint8';
CREATE OPERATOR CLASS @extschema@.id_layout_ops DEFAULT FOR TYPE @extschema@.id_layout USING hash AS
    OPERATOR 1 @extschema@.=,
    FUNCTION 1 shardid._layout_hash(@extschema@.id_layout);
COMMENT ON OPERATOR CLASS @extschema@.id_layout_ops USING hash IS 'Lets layouts be grouped and joined';
COMMENT ON OPERATOR FAMILY @extschema@.id_layout_ops USING hash IS 'Lets layouts be grouped and joined';

-- The names of the presets.
CREATE FUNCTION shardid._preset_names() RETURNS SETOF text
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE ROWS 7 AS 'MODULE_PATHNAME', 'preset_names_wrapper';

CREATE FUNCTION shardid._layout_widths(layout @extschema@.id_layout)
RETURNS TABLE (time_bits integer, shard_bits integer, sequence_bits integer, max_id bigint)
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE ROWS 1 AS 'MODULE_PATHNAME', 'layout_widths_wrapper';

CREATE FUNCTION shardid._layout_times(layout @extschema@.id_layout)
RETURNS TABLE (epoch timestamptz, last_time timestamptz)
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE ROWS 1 AS 'MODULE_PATHNAME', 'layout_times_wrapper';
