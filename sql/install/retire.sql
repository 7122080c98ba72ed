-- An update drops our private routines, so that a release may remove one or change its signature. Those of the core
-- are replaced in place, since writers are running them. A migration drops the ones that this leaves.
DO $$
DECLARE
    extension CONSTANT oid := (SELECT oid FROM pg_extension WHERE extname = 'pg_shardid');
    ours oid[] := ARRAY(SELECT objid FROM pg_depend
                        WHERE (classid, refobjid, deptype) = ('pg_proc'::regclass, extension, 'e'));
    routine regprocedure;
BEGIN
    IF extension IS NULL THEN
        ours := ARRAY(SELECT to_regprocedure(substring(member FROM '^routine (.*)'))
                      FROM unnest(shardid._members()) AS member);
    END IF;
    FOR routine IN
        SELECT oid FROM pg_proc
        WHERE oid = ANY (ours) AND proname ~ '^_' AND 'shardid.' || proname <> ALL (string_to_array(@core@, ';'))
          AND NOT EXISTS (SELECT FROM pg_depend WHERE (refclassid, refobjid) = (pg_proc.tableoid, pg_proc.oid))
    LOOP
        EXECUTE format('DROP ROUTINE %s', routine);
    END LOOP;
END $$;
