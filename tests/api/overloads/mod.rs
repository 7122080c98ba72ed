//! The database's owner may create functions beside ours, and a superuser may call ours. An
//! overload runs in place of our function unless each argument has exactly the declared type.

mod queries;

use std::fs;
use std::path::Path;

use harness::{Connection, Server, from_script};

use queries::Block;

fn server_with_overloads(own_functions: &str) -> Server {
    let server = Server::start();
    server.owner().run(own_functions);
    server.owner().run(include_str!("plant.sql"));
    server
}

#[derive(Default)]
struct Findings {
    inexact: Vec<String>,
    unchecked: Vec<String>,
    exact: usize,
}

impl Findings {
    /// Parses each query among its block's variables, and runs none.
    fn check(&mut self, db: &mut Connection, place: &str, block: &Block) {
        let ours = |text: &str| text.contains("shardid.") || text.contains("public.");
        let mut declarations = block.declarations.clone();
        let name = |declaration: &String| declaration.split_whitespace().next().map(String::from);
        declarations.sort_by_key(name);
        declarations.dedup_by_key(|declaration| name(declaration));
        let mut body: String = declarations.iter().map(|line| format!("{line};\n")).collect();
        body += "probe_line text; BEGIN\n";
        for (number, query) in block.queries.iter().enumerate() {
            let text = &query.text;
            let is_record = |name: &&String| declarations.contains(&format!("{name} record"));
            let probe = match query.target.as_ref().filter(is_record) {
                Some(name) => format!("SELECT * INTO {name} FROM ({text}) probe LIMIT 0"),
                None if ours(text) => format!("FOR probe_line IN EXPLAIN {text} LOOP END LOOP"),
                None => continue,
            };
            body += &format!(
                "BEGIN {probe}; RAISE NOTICE '{number} 00000 parsed';
                 EXCEPTION WHEN OTHERS THEN RAISE NOTICE '{number} % %', SQLSTATE, SQLERRM; END;\n"
            );
        }
        // Left to the time when each query is reached, a syntax error spoils only that query.
        let script =
            format!("SET check_function_bodies = off; DO $probe$ DECLARE {body} END $probe$");
        if let Err(error) = db.client.batch_execute(&script) {
            self.unchecked.push(format!("{place}: {error:?}"));
        }
        for notice in db.notices() {
            let mut words = notice.splitn(4, ' ').skip(1);
            let Some(Ok(number)) = words.next().map(str::parse::<usize>) else { continue };
            self.record(
                words.next().unwrap(),
                format!("{place}: {notice}\n{}", block.queries[number].text),
            );
        }
    }

    fn record(&mut self, sqlstate: &str, report: String) {
        match sqlstate {
            "42725" | "42809" => self.inexact.push(report),
            // Any other class comes from planning with null variables, after the parse.
            _ if sqlstate.starts_with("42") || sqlstate == "55000" => self.unchecked.push(report),
            _ => self.exact += 1,
        }
    }

    fn check_functions(&mut self, db: &mut Connection, filter: &str) {
        let functions = format!(
            "SELECT p.oid, p.oid::regprocedure::text, lanname::text, prosrc,
                    ARRAY(SELECT format('%I %s', name, type::regtype)
                          FROM unnest(proargnames, coalesce(proallargtypes, proargtypes)) a (name, type) WHERE name <> '')
             FROM pg_proc p JOIN pg_language l ON l.oid = prolang
             WHERE pronamespace IN ('public'::regnamespace, 'shardid'::regnamespace) AND prosrc <> '' AND {filter}"
        );
        for row in db.client.query(&functions, &[]).unwrap() {
            let (oid, name): (u32, &str) = (row.get(0), row.get(1));
            match row.get(2) {
                "plpgsql" => {
                    let mut block = Block::of_plpgsql(row.get(3));
                    block.declarations.extend(row.get::<_, Vec<String>>(4));
                    self.check(db, name, &block);
                }
                "sql" => {
                    let parse =
                        format!("SET check_function_bodies = on; SELECT fmgr_sql_validator({oid})");
                    match db.client.batch_execute(&parse) {
                        Ok(()) => self.exact += 1,
                        Err(error) => {
                            self.record(error.code().unwrap().code(), format!("{name}: {error:?}"))
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn check_scripts(&mut self, db: &mut Connection, path: &Path) {
        if path.is_dir() {
            for entry in fs::read_dir(path).unwrap() {
                self.check_scripts(db, &entry.unwrap().path());
            }
        } else if path.to_string_lossy().ends_with(concat!(env!("CARGO_PKG_VERSION"), ".sql")) {
            let script = fs::read_to_string(path).unwrap().replace("@extschema@", "public");
            for block in Block::of_script(&script) {
                self.check(db, &path.display().to_string(), &block);
            }
        }
    }
}

#[test]
fn every_call_in_every_function_and_script_has_exact_argument_types() {
    let server = server_with_overloads("");
    let mut db = server.superuser();
    let mut findings = Findings::default();
    findings.check_functions(&mut db, "true");
    findings.check_scripts(&mut db, &from_script("SHARDID_SQL").join("extension"));
    assert!(findings.inexact.is_empty(), "cast the arguments:\n{}", findings.inexact.join("\n\n"));
    let unchecked = findings.unchecked.join("\n\n");
    println!("{} exact; not checked:\n{unchecked}", findings.exact);
    assert!(findings.unchecked.len() * 5 < findings.exact, "too much was not checked");
}

#[test]
fn the_check_finds_a_wrong_type_wherever_it_stands() {
    let wrong = [
        "PERFORM public.next_id(5)",
        "IF false THEN n := public.id_shard(n); END IF",
        "IF n = 1 THEN NULL; ELSIF public.id_floor(now(), 'tsid') > 0 THEN NULL; END IF",
        "FOR r IN SELECT relpages FROM pg_class LOOP PERFORM public.id_time(r.relpages); END LOOP",
        "SELECT public.id_time(relpages) INTO r FROM pg_class",
        "RAISE division_by_zero USING MESSAGE = 'x', HINT = public.otid_time(public.otid_generate())",
        "EXECUTE 'SELECT $1' INTO n USING public.id_floor(current_date)",
        "UPDATE shardid.fences SET generation = public.next_id(shard_id) RETURNING shard_id INTO n",
    ];
    let functions = wrong.iter().enumerate().map(|(number, statement)| {
        format!(
            "CREATE FUNCTION wrong_{number}() RETURNS void LANGUAGE plpgsql AS $$ DECLARE n int; r record; BEGIN {statement}; END $$;"
        )
    });
    let in_sql =
        "CREATE FUNCTION wrong_sql() RETURNS bigint LANGUAGE sql AS 'SELECT public.next_id(5)';";
    let server = server_with_overloads(&(functions.collect::<String>() + in_sql));
    let mut findings = Findings::default();
    findings.check_functions(&mut server.superuser(), "proname ~ '^wrong'");
    assert_eq!(findings.inexact.len(), wrong.len() + 1, "{:#?}", findings.inexact);
}

/// The calls in statements that are put together as text show only when they run.
#[test]
fn the_statements_of_a_conversion_choose_no_overload() {
    let server = server_with_overloads("");
    server.superuser().run(
        "SELECT shardid.allow_layout('tsid'::id_layout);
         CREATE TABLE t (id serial PRIMARY KEY);
         CREATE TABLE ahead AS SELECT id_floor(now() + interval '1 minute', 'tsid'::id_layout) AS id;
         SELECT shardid.convert('t'::regclass, 5::bigint);
         SET shardid.shard_id = 3;
         SELECT shardid.convert('ahead'::regclass, NULL::bigint, 'id'::name, 'tsid'::id_layout);
         INSERT INTO t DEFAULT VALUES; INSERT INTO ahead DEFAULT VALUES",
    );
    let mut db = server.superuser();
    db.run("CREATE TABLE live (id serial PRIMARY KEY, above int REFERENCES live)");
    let plan =
        db.rows("SELECT statement FROM shardid.convert_online_plan('live'::regclass, 5::bigint)");
    plan.iter().for_each(|step| db.run(step));
    assert_eq!(db.int("INSERT INTO live DEFAULT VALUES RETURNING id_shard(id)"), 5);
}
