-- Two tables with one of everything that can depend on a key. The roles are owner, reader and deputy.
CREATE SCHEMA "Other Side";
GRANT ALL ON SCHEMA public, "Other Side" TO deputy;
CREATE TABLE users (id serial PRIMARY KEY CHECK (id > 0), name text NOT NULL, boss int REFERENCES users ON DELETE SET NULL);
CREATE TABLE "Other Side"."Posts" (
    n bigint NOT NULL,
    "User Id" int NOT NULL DEFAULT 1 CONSTRAINT "written by" REFERENCES users ON UPDATE CASCADE ON DELETE CASCADE DEFERRABLE,
    body text,
    CONSTRAINT once UNIQUE ("User Id", n) WITH (fillfactor = 80)
);
INSERT INTO users (name, boss) SELECT 'user ' || n, nullif(n / 2, 0) FROM generate_series(1, 300) n;
INSERT INTO "Other Side"."Posts" SELECT n, n % 300 + 1 FROM generate_series(1, 900) n;
ALTER TABLE "Other Side"."Posts" ADD CONSTRAINT unproven FOREIGN KEY ("User Id") REFERENCES users DEFERRABLE NOT VALID;
CREATE INDEX by_rest ON users ((id % 7), lower(name)) INCLUDE (boss) WHERE name <> 'id' AND id > 3;
ALTER INDEX by_rest ALTER COLUMN 1 SET STATISTICS 7;
ALTER TABLE users CLUSTER ON users_pkey, ALTER COLUMN id SET STATISTICS 9, ALTER COLUMN boss SET (n_distinct = 5);
ALTER TABLE "Other Side"."Posts" REPLICA IDENTITY USING INDEX once;
COMMENT ON COLUMN users.id IS 'the key''s comment';
COMMENT ON INDEX by_rest IS 'an index';
COMMENT ON CONSTRAINT users_pkey ON users IS 'a primary key';
COMMENT ON CONSTRAINT users_id_check ON users IS 'a check';
COMMENT ON CONSTRAINT "written by" ON "Other Side"."Posts" IS 'a foreign key';
GRANT SELECT (id, name), UPDATE (boss) ON users TO reader;

CREATE VIEW names WITH (security_barrier, check_option = local) AS SELECT id, name FROM users WHERE name <> '%s';
ALTER VIEW names ALTER COLUMN name SET DEFAULT 'nobody';
COMMENT ON VIEW names IS 'a view';
COMMENT ON COLUMN names.id IS 'a column of a view';
GRANT SELECT ON names TO deputy WITH GRANT OPTION;
GRANT UPDATE (name) ON names TO PUBLIC;
REVOKE TRUNCATE ON names FROM owner;
SET ROLE deputy;
GRANT SELECT ON names TO reader;
CREATE VIEW "Other Side".shouted AS SELECT upper(name) FROM names;
RESET ROLE;
CREATE VIEW counts AS SELECT u.id, u.name, count(*) FROM users u JOIN "Other Side"."Posts" p ON p."User Id" = u.id GROUP BY u.id;
CREATE VIEW diamond AS SELECT c.count, s.upper FROM counts c JOIN names n ON n.id = c.id, "Other Side".shouted s;
CREATE FUNCTION greeting(names) RETURNS text LANGUAGE sql AS 'SELECT $1.name';
REVOKE ALL ON FUNCTION greeting FROM PUBLIC;
CREATE MATERIALIZED VIEW unfilled WITH (fillfactor = 50, toast.autovacuum_enabled = off) AS TABLE names WITH NO DATA;
CREATE UNIQUE INDEX unfilled_key ON unfilled (id);
ALTER MATERIALIZED VIEW unfilled CLUSTER ON unfilled_key, ALTER COLUMN name SET STORAGE EXTERNAL;

CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER instead INSTEAD OF INSERT ON counts FOR EACH ROW EXECUTE FUNCTION pass();
CREATE TRIGGER moved BEFORE UPDATE OF id ON users FOR EACH ROW WHEN (OLD.id <> NEW.id) EXECUTE FUNCTION pass();
ALTER TABLE users ENABLE ALWAYS TRIGGER moved;
COMMENT ON TRIGGER moved ON users IS 'a trigger';
CREATE RULE keep AS ON DELETE TO users WHERE OLD.id = 1 DO INSTEAD NOTHING;
ALTER TABLE users DISABLE RULE keep;
CREATE RULE through AS ON DELETE TO counts DO INSTEAD DELETE FROM users WHERE id = OLD.id;
ALTER TABLE "Other Side"."Posts" ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON "Other Side"."Posts" AS RESTRICTIVE FOR UPDATE TO reader USING ("User Id" IN (SELECT id FROM names)) WITH CHECK (n > 0);
COMMENT ON POLICY own ON "Other Side"."Posts" IS 'a policy';
CREATE STATISTICS pairs (ndistinct) ON id, boss FROM users;
ALTER STATISTICS pairs SET STATISTICS 50;
ALTER STATISTICS pairs OWNER TO deputy;
DO $$ BEGIN
    IF current_setting('server_version_num')::int >= 140000 THEN
        EXECUTE 'CREATE FUNCTION name_of(wanted bigint) RETURNS text STABLE RETURN (SELECT name FROM users WHERE id = wanted)';
        COMMENT ON FUNCTION name_of IS 'a function';
        GRANT EXECUTE ON FUNCTION name_of TO reader;
        CREATE VIEW first_name AS SELECT name_of(1);
    END IF;
END $$;
-- None of the objects above has these, and none may gain them.
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO reader;
ALTER DEFAULT PRIVILEGES REVOKE ALL ON FUNCTIONS FROM PUBLIC;
