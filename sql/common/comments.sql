-- The comments on the public functions and operators that each edition declares for itself.

COMMENT ON OPERATOR @extschema@.= (@extschema@.id_layout, @extschema@.id_layout) IS 'Whether two layouts are the same';
COMMENT ON OPERATOR @extschema@.<> (@extschema@.id_layout, @extschema@.id_layout) IS 'Whether two layouts differ';

COMMENT ON FUNCTION @extschema@.next_id(bigint) IS 'The next ID of a shard';
COMMENT ON FUNCTION @extschema@.next_id(bigint, @extschema@.id_layout) IS
    'The next ID of a shard, in a layout';
COMMENT ON FUNCTION @extschema@.next_id() IS 'The next ID of the shard in shardid.shard_id';
COMMENT ON FUNCTION shardid.current_shard() IS
    'The value of shardid.shard_id, or an error while it is unset';
COMMENT ON FUNCTION @extschema@.id_decode(bigint, @extschema@.id_layout) IS
    'The time, shard and sequence number of an ID';
COMMENT ON FUNCTION @extschema@.id_time(bigint) IS 'The time of an ID';
COMMENT ON FUNCTION @extschema@.id_time(bigint, @extschema@.id_layout) IS 'The time of an ID, in a layout';
COMMENT ON FUNCTION @extschema@.id_shard(bigint, @extschema@.id_layout) IS 'The shard of an ID';
COMMENT ON FUNCTION @extschema@.id_sequence(bigint, @extschema@.id_layout) IS
    'The sequence number of an ID';
COMMENT ON FUNCTION @extschema@.id_make(pg_catalog.timestamptz, bigint, bigint, @extschema@.id_layout) IS
    'The ID with these fields; touches no counter';
COMMENT ON FUNCTION @extschema@.id_floor(pg_catalog.timestamptz, @extschema@.id_layout) IS
    'The lowest ID of a millisecond; saturates at both ends';
COMMENT ON FUNCTION @extschema@.id_json(bigint, @extschema@.id_layout) IS
    'An ID, as a string, with its fields';
COMMENT ON FUNCTION shardid.describe(@extschema@.id_layout) IS 'A layout''s widths, capacity and last date';

COMMENT ON FUNCTION @extschema@.otid_generate() IS 'The next OTID of this database';
COMMENT ON FUNCTION @extschema@.otid_generate(pg_catalog.timestamptz) IS
    'An OTID of that time with fresh random bits, as a client makes one';
COMMENT ON FUNCTION @extschema@.otid_make(pg_catalog.timestamptz, integer) IS
    'The OTID with these fields';
COMMENT ON FUNCTION @extschema@.otid_time(bigint) IS 'The time of an OTID';
COMMENT ON FUNCTION @extschema@.otid_random(bigint) IS 'The 22 low bits of an OTID';
COMMENT ON FUNCTION @extschema@.otid_floor(pg_catalog.timestamptz) IS
    'The lowest OTID of a millisecond; saturates at both ends';
COMMENT ON FUNCTION @extschema@.otid_cmp(bigint, bigint) IS
    '-1, 0 or 1 as a is below, equal to or above b';
COMMENT ON FUNCTION @extschema@.otid_thread_id(bigint) IS
    'The ID of the thread that this message opens';

COMMENT ON FUNCTION @extschema@.id_to_base32(bigint) IS
    '13 characters of Crockford base32, which sort as the IDs do';
COMMENT ON FUNCTION @extschema@.id_from_base32(pg_catalog.text) IS
    'The ID of 13 characters of Crockford base32';
COMMENT ON FUNCTION @extschema@.id_to_prefixed(bigint, pg_catalog.text) IS
    'The prefix, an underscore, and the base32 form in lower case';
COMMENT ON FUNCTION @extschema@.id_from_prefixed(pg_catalog.text, pg_catalog.text) IS
    'The ID of a code that has this prefix';
COMMENT ON FUNCTION @extschema@.id_to_shortcode(bigint) IS 'Instagram''s shortcode of an ID';
COMMENT ON FUNCTION @extschema@.id_from_shortcode(pg_catalog.text) IS 'The ID of a shortcode';
COMMENT ON FUNCTION @extschema@.id_encrypt(bigint, pg_catalog.bytea) IS
    '11 URL-safe characters that hide an ID (FF1 with AES)';
COMMENT ON FUNCTION @extschema@.id_decrypt(pg_catalog.text, pg_catalog.bytea) IS
    'The ID that id_encrypt hid with this key';

COMMENT ON FUNCTION @extschema@.next_id_trigger() IS
    'BEFORE INSERT row trigger (id_column, source_column, shard_count [, layout]): fills a null ID for shard source_column % shard_count';

COMMENT ON FUNCTION shardid.advance(bigint, bigint, @extschema@.id_layout, boolean) IS
    'Puts every later ID of the shard above past_id';
COMMENT ON FUNCTION shardid.advance_otid(bigint, boolean) IS
    'Puts every later OTID above past_otid';
COMMENT ON FUNCTION shardid.rewind(bigint, @extschema@.id_layout) IS
    'Brings a counter back from the future, and returns the IDs that could come again';
COMMENT ON FUNCTION shardid.rewind_otid() IS
    'Brings the OTID counter back from the future, and returns the OTIDs that could come again';
COMMENT ON FUNCTION shardid.advance_all(pg_catalog.interval) IS
    'Puts every counter, known here or not, that far past both the clock and where it is';
COMMENT ON FUNCTION shardid.rewind_all() IS
    'Brings every counter back from the future, and returns the times whose IDs could come again';
