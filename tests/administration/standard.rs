//! Whatever an administrator can do to a database with `citext` and a `bigserial` table works with
//! this extension too. One table of operations runs on each kind of database.

use harness::{Connection, Server, Setup};

use super::{operate, roles_in_initial_privileges};
use crate::faults::pg_upgrade::upgrade;
use Role::{Admin, Heir, Owner, Superuser};
use Step::{Dump, Insert, Move, Overwrite, Reassign, Reload, Restore, Sql, Template};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Standard,
    Fresh,
    Updated,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    /// Has the database at first.
    Owner,
    Heir,
    /// A superuser who can be dropped.
    Admin,
    Superuser,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    /// `{owner}`, `{heir}`, `{admin}` and `{database}` stand for their quoted names.
    Sql(Role, &'static str),
    /// `REASSIGN OWNED` from the first role to the second.
    Reassign(Role, Role),
    /// Inserts for a shard that the database has not used.
    Insert,
    /// `pg_dump -Fc`.
    Dump(Role),
    /// `pg_restore` of the last dump into the database as it is.
    Overwrite(Role, &'static str),
    /// `pg_restore` of the last dump into a new database, which takes the old one's place.
    Restore(Role, &'static str),
    /// The same by `pg_dump` with these options, and `psql`.
    Reload(Role, &'static str),
    /// Like `Restore`, without owners or privileges, into a database of this role.
    Move(Role),
    /// `CREATE DATABASE … TEMPLATE`, and the copy takes the original's place.
    Template,
}

struct Story {
    name: &'static str,
    installer: Role,
    /// Run before the extension is created.
    prelude: &'static str,
    /// In an updated database, these happen under 0.1.0.
    before_update: &'static [Step],
    steps: &'static [Step],
    after_pg_upgrade: &'static [Step],
}

const PLAIN: Story = Story {
    name: "",
    installer: Owner,
    prelude: "",
    before_update: &[],
    steps: &[],
    after_pg_upgrade: &[],
};
const REFRESH: &str = "-1 --clean --if-exists";
const DROP_OWNER: Step = Sql(Superuser, "DROP OWNED BY {owner}; DROP ROLE {owner}");
const TRUNCATE_EVERY_TABLE: &str = "DO $$ BEGIN EXECUTE (
    SELECT format('TRUNCATE %s RESTART IDENTITY', string_agg(format('%I.%I', schemaname, tablename), ', '))
    FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')); END $$";
const RESTART_EVERY_SEQUENCE: &str = "DO $$ DECLARE name regclass; BEGIN
    FOR name IN SELECT oid FROM pg_class WHERE relkind = 'S' LOOP EXECUTE format('ALTER SEQUENCE %s RESTART', name); END LOOP;
    END $$; TRUNCATE photos";

const STORIES: &[Story] = &[
    Story {
        name: "owner_restores",
        steps: &[
            Reload(Owner, ""),
            Reload(Owner, "--inserts"),
            Dump(Owner),
            Restore(Owner, "-j2"),
            Dump(Owner),
            Restore(Owner, "-1"),
        ],
        ..PLAIN
    },
    Story {
        name: "superuser_restores",
        steps: &[Reload(Superuser, ""), Dump(Owner), Restore(Superuser, "-j2")],
        after_pg_upgrade: &[Dump(Superuser), Insert, Overwrite(Superuser, REFRESH)],
        ..PLAIN
    },
    Story {
        name: "staging_is_refreshed",
        before_update: &[Dump(Owner), Insert],
        steps: &[Overwrite(Owner, REFRESH), Insert, Overwrite(Owner, REFRESH)],
        ..PLAIN
    },
    Story {
        name: "an_older_dump_replaces_a_restore",
        steps: &[Dump(Owner), Insert, Reload(Owner, ""), Overwrite(Owner, REFRESH)],
        ..PLAIN
    },
    Story {
        name: "owner_leaves",
        steps: &[
            Reassign(Owner, Heir),
            Sql(Superuser, "DROP ROLE {owner}"),
            Reload(Heir, ""),
            Dump(Heir),
            Overwrite(Heir, REFRESH),
        ],
        after_pg_upgrade: &[Reload(Heir, "")],
        ..PLAIN
    },
    Story {
        name: "owner_has_left",
        before_update: &[Reassign(Owner, Heir), DROP_OWNER],
        steps: &[Template],
        after_pg_upgrade: &[Reload(Heir, ""), Reload(Superuser, "")],
        ..PLAIN
    },
    Story {
        name: "installer_leaves",
        installer: Admin,
        steps: &[Reassign(Admin, Owner), Sql(Superuser, "DROP ROLE {admin}")],
        after_pg_upgrade: &[Reload(Owner, "")],
        ..PLAIN
    },
    Story {
        name: "installer_has_left",
        installer: Admin,
        before_update: &[
            Reassign(Admin, Owner),
            Sql(Superuser, "DROP OWNED BY {admin}; DROP ROLE {admin}"),
        ],
        steps: &[Reassign(Owner, Heir), DROP_OWNER],
        after_pg_upgrade: &[Reload(Heir, "")],
        ..PLAIN
    },
    Story {
        name: "moved_to_another_role",
        steps: &[Dump(Owner), Move(Heir), Sql(Superuser, "DROP ROLE {owner}"), Reload(Heir, "")],
        ..PLAIN
    },
    Story {
        name: "default_privileges",
        prelude: "ALTER DEFAULT PRIVILEGES FOR ROLE {owner}, postgres GRANT ALL ON TABLES TO {heir};
                  ALTER DEFAULT PRIVILEGES FOR ROLE {owner}, postgres GRANT ALL ON SEQUENCES TO {heir};
                  ALTER DEFAULT PRIVILEGES FOR ROLE {owner}, postgres GRANT ALL ON SCHEMAS TO {heir}",
        steps: &[Insert, Sql(Superuser, "DROP OWNED BY {heir}; DROP ROLE {heir}")],
        after_pg_upgrade: &[Reload(Owner, "")],
        ..PLAIN
    },
    Story {
        name: "scripts",
        steps: &[
            Sql(Superuser, TRUNCATE_EVERY_TABLE),
            Sql(Owner, RESTART_EVERY_SEQUENCE),
            Sql(Superuser, RESTART_EVERY_SEQUENCE),
            Sql(Owner, "ALTER ROLE CURRENT_USER SET search_path = ''"),
            Reload(Owner, ""),
            Sql(Superuser, "ALTER DATABASE {database} OWNER TO {heir}"),
        ],
        ..PLAIN
    },
];

/// One story's database. It has the story's name.
struct Site {
    kind: Kind,
    name: &'static str,
    /// Owns the table.
    keeper: Role,
    /// Created the extension, or has inherited it.
    operator: Role,
    shards_used: u32,
}

impl Site {
    fn role(&self, role: Role) -> String {
        match role {
            Superuser => "postgres".into(),
            // 0.1.0 refuses an owner whose name has a quote or a backslash.
            _ if self.kind == Kind::Updated => format!("{role:?} {}", self.name),
            _ => format!("CORP\\o'{role:?} {}", self.name),
        }
    }

    fn expand(&self, sql: &str) -> String {
        let quoted = |role| format!("\"{}\"", self.role(role));
        sql.replace("{owner}", &quoted(Owner))
            .replace("{heir}", &quoted(Heir))
            .replace("{admin}", &quoted(Admin))
            .replace("{database}", self.name)
    }

    fn connect(&self, server: &Server, role: Role) -> Connection {
        server.connect(&self.role(role), self.name)
    }

    fn in_cluster(&self, server: &Server, statements: &[&str]) {
        let mut db = server.connect("postgres", "postgres");
        statements.iter().for_each(|sql| db.run(&self.expand(sql)));
    }

    fn tool(&self, server: &Server, user: &str, command: &str) {
        let mut words = command.split_whitespace();
        let mut tool = server.tool(words.next().unwrap());
        let output = tool.args(["-U", user, "-d", self.name]).args(words).output().unwrap();
        let complaints = String::from_utf8_lossy(&output.stderr);
        // The page's last difference: 0.1.0 let the installer's relations pass to an ordinary role.
        let is_known = |line: &str| {
            (self.kind, self.name) == (Kind::Updated, "installer_has_left")
                && line.contains("WARNING:  no privileges were granted")
        };
        assert!(
            output.status.success() && complaints.lines().all(is_known),
            "{command}:\n{complaints}"
        );
    }

    fn create(kind: Kind, server: &Server, story: &Story) -> Self {
        let site = Self {
            kind,
            name: story.name,
            keeper: Owner,
            operator: story.installer,
            shards_used: 0,
        };
        site.in_cluster(
            server,
            &[
                "CREATE ROLE {owner} LOGIN; CREATE ROLE {heir} LOGIN; CREATE ROLE {admin} LOGIN SUPERUSER",
                "CREATE DATABASE {database} OWNER {owner}",
            ],
        );
        site.connect(server, Superuser).run(&site.expand(story.prelude));
        let (extension, key) = match kind {
            Kind::Standard => ("citext", "id bigserial PRIMARY KEY, tag citext"),
            Kind::Fresh => ("pg_shardid", "id bigint PRIMARY KEY DEFAULT next_id(5), tag otid"),
            Kind::Updated => {
                ("pg_shardid VERSION '0.1.0'", "id bigint PRIMARY KEY DEFAULT next_id(5), tag otid")
            }
        };
        site.connect(server, story.installer).run(&format!("CREATE EXTENSION {extension}"));
        site.connect(server, Owner)
            .run(&format!("CREATE TABLE photos ({key}); INSERT INTO photos DEFAULT VALUES"));
        site
    }

    fn empty(&self, server: &Server) {
        let create = format!("CREATE DATABASE {{database}} OWNER \"{}\"", self.role(self.keeper));
        self.in_cluster(server, &["DROP DATABASE {database} WITH (FORCE)", &create]);
    }

    fn take(&mut self, server: &Server, step: Step) {
        println!("{}: {step:?}", self.name);
        let name = self.name;
        let tool = |role, command: &str| self.tool(server, &self.role(role), command);
        match step {
            Sql(role, sql) => self.connect(server, role).run(&self.expand(sql)),
            Reassign(from, to) => {
                let sql =
                    format!("REASSIGN OWNED BY \"{}\" TO \"{}\"", self.role(from), self.role(to));
                self.connect(server, Superuser).run(&sql);
                (self.keeper, self.operator) = (to, to);
            }
            Insert => {
                self.shards_used += 1;
                let id = match self.kind {
                    Kind::Standard => "DEFAULT".into(),
                    _ => format!("-next_id({})", 100 + self.shards_used),
                };
                self.connect(server, self.keeper).run(&format!("INSERT INTO photos VALUES ({id})"));
            }
            Dump(role) => tool(role, &format!("pg_dump --no-sync -Fc -f {name}")),
            Overwrite(role, options) => tool(role, &format!("pg_restore {options} {name}")),
            Restore(role, options) => {
                self.empty(server);
                self.take(server, Overwrite(role, options));
            }
            Reload(role, options) => {
                tool(role, &format!("pg_dump --no-sync -f plain.sql {options}"));
                self.empty(server);
                tool(role, "psql -X -vON_ERROR_STOP=1 -f plain.sql");
            }
            Move(role) => {
                (self.keeper, self.operator) = (role, role);
                self.take(server, Restore(role, "--no-owner --no-privileges"));
            }
            Template => self.in_cluster(
                server,
                &[
                    &format!(
                        "CREATE DATABASE copy TEMPLATE {name} OWNER \"{}\"",
                        self.role(self.keeper)
                    ),
                    "DROP DATABASE {database} WITH (FORCE)",
                    "ALTER DATABASE copy RENAME TO {database}",
                ],
            ),
        }
    }

    /// Whoever has the table can insert, and whoever has the extension can operate it.
    fn check(&self, server: &Server) {
        let mut db = self.connect(server, self.keeper);
        assert!(db.holds(
            "WITH new AS (INSERT INTO public.photos DEFAULT VALUES RETURNING id)
             SELECT id > ALL (SELECT id FROM public.photos) FROM new"
        ));
        assert_eq!(roles_in_initial_privileges(&mut db), [""; 0]);
        if self.kind != Kind::Standard {
            operate(&mut self.connect(server, self.operator));
        }
    }

    fn follow(&mut self, server: &Server, steps: &[Step]) {
        self.check(server);
        for step in steps {
            self.take(server, *step);
            self.check(server);
        }
    }

    /// A role that may read the application's schema can dump the database.
    fn back_up(&self, server: &Server) {
        self.connect(server, self.keeper).run(
            "GRANT SELECT ON public.photos TO backup; GRANT SELECT ON ALL SEQUENCES IN SCHEMA public TO backup",
        );
        self.tool(server, "backup", "pg_dump --no-sync -f backup.sql");
    }
}

fn every_story_runs(kind: Kind) {
    let server = Setup { without_extension: true, ..Setup::default() }.start();
    server.superuser().run("CREATE ROLE backup LOGIN");
    let mut sites = Vec::new();
    for story in STORIES {
        let mut site = Site::create(kind, &server, story);
        story.before_update.iter().for_each(|step| site.take(&server, *step));
        if kind == Kind::Updated {
            site.connect(&server, site.operator).run("ALTER EXTENSION pg_shardid UPDATE");
        }
        site.follow(&server, story.steps);
        site.back_up(&server);
        if story.after_pg_upgrade.is_empty() {
            site.in_cluster(&server, &["DROP DATABASE {database} WITH (FORCE)"]);
        } else {
            sites.push((site, story));
        }
    }
    let server = upgrade(server);
    for (mut site, story) in sites {
        site.follow(&server, story.after_pg_upgrade);
    }
}

#[test]
fn with_citext_and_bigserial() {
    every_story_runs(Kind::Standard);
}

#[test]
fn with_a_fresh_install() {
    every_story_runs(Kind::Fresh);
}

#[test]
fn with_one_updated_from_0_1_0() {
    every_story_runs(Kind::Updated);
}
