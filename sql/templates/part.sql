-- Part @number@ of pg_shardid @version@. It only hands its text to the last statement, which does all or nothing.
DO $part$ BEGIN PERFORM pg_catalog.set_config('pg_shardid.part_@number@', $steps$
@steps@$steps$, false); END $part$;
--> statement-breakpoint
