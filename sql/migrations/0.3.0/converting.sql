-- These have more arguments now.
DROP FUNCTION IF EXISTS shardid.convert(regclass, bigint, name, @extschema@.id_layout);
DROP FUNCTION IF EXISTS shardid.convert_plan(regclass, bigint, name, @extschema@.id_layout);
DROP FUNCTION IF EXISTS shardid.convert_schema(regnamespace, bigint, @extschema@.id_layout);
DROP FUNCTION IF EXISTS shardid.convert_schema_plan(regnamespace, bigint, @extschema@.id_layout);
DROP FUNCTION IF EXISTS shardid.convert_risks(regnamespace);
