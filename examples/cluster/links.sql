-- The part of the router that takes a superuser. :a and :b are the hosts of the data servers.
CREATE EXTENSION postgres_fdw;
CREATE SERVER a FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'a', dbname 'app');
CREATE SERVER b FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'b', dbname 'app');
GRANT USAGE ON FOREIGN SERVER a, b TO owner;
-- Real servers take a password here.
CREATE USER MAPPING FOR owner SERVER a OPTIONS (user 'owner', password_required 'false');
CREATE USER MAPPING FOR owner SERVER b OPTIONS (user 'owner', password_required 'false');
