mod logic;

pgrx::pg_module_magic!(name, version);
