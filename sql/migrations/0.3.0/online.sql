-- 0.2.0 converted online through extra columns, of which this release's functions know nothing.
DO $$
DECLARE
    tables CONSTANT text := (
        SELECT string_agg(DISTINCT conrelid::regclass::text, ', ') FROM pg_constraint
        WHERE contype = 'c' AND (conname ^@ 'shardid_new_' OR conname ^@ 'shardid_validate_'));
BEGIN
    IF tables IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot update pg_shardid while an online conversion is unfinished',
            DETAIL = format('It has changed %s.', tables),
            HINT = 'Finish or cancel it with 0.2.0, or remove it as "A conversion that 0.2.0 began" says, '
                   'in the changelog.';
    END IF;
END $$;

DROP FUNCTION IF EXISTS shardid.convert_online_plan(regclass, bigint, name, @extschema@.id_layout);
