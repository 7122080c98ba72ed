//! The two editions. Tests are written for the native one, and `make test EDITION=sql` adapts them.

use std::path::PathBuf;

use crate::{Connection, from_script, project_path};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edition {
    Native,
    Sql,
}

/// The SQL edition's file, or for `-tle` the one for pg_tle.
pub fn sql_file(suffix: &str) -> PathBuf {
    from_script("SHARDID_SQL").join(format!("pg_shardid-{}{suffix}.sql", env!("CARGO_PKG_VERSION")))
}

/// Lets the generators use the layouts that the tests of counters mix.
#[track_caller]
pub fn allow_test_layouts(db: &mut Connection) {
    db.run(
        "SELECT shardid.allow_layout(name::id_layout) FROM unnest('{twitter, js53, mastodon, 48/0/0@0, 41/13/2@2020-01-01,
             41/20/2@2020-01-01, 42/20/1@2020-01-01, 41/13/10@2070-01-01}'::text[]) AS name",
    );
    db.notices();
}

/// Each earlier release that has this edition.
pub fn releases(edition: Edition) -> Vec<String> {
    let wanted = if edition == Edition::Native { "native" } else { "plain" };
    let list = std::fs::read_to_string(project_path("sql/releases")).unwrap();
    let rows = list.lines().filter(|row| !row.starts_with('#') && row.contains(wanted));
    let versions = rows.filter_map(|row| row.split(' ').next()).map(String::from);
    versions.filter(|version| version != env!("CARGO_PKG_VERSION")).collect()
}

/// A script of this release or of an earlier one, such as `extension/pg_shardid--0.1.0.sql`.
pub fn script(name: &str) -> String {
    std::fs::read_to_string(from_script("SHARDID_SQL").join(name)).unwrap()
}

impl Edition {
    /// What installs an earlier release.
    pub fn installation_of(self, release: &str) -> String {
        match self {
            Self::Native => format!("CREATE EXTENSION pg_shardid VERSION '{release}'"),
            Self::Sql => script(&format!("pg_shardid-{release}.sql")),
        }
    }

    /// What updates that to the release under test.
    pub fn update(self) -> String {
        match self {
            Self::Native => "ALTER EXTENSION pg_shardid UPDATE".into(),
            Self::Sql => std::fs::read_to_string(sql_file("")).unwrap(),
        }
    }

    pub fn under_test() -> Self {
        if from_script("SHARDID_EDITION").as_os_str() == "sql" { Self::Sql } else { Self::Native }
    }

    pub fn is_native() -> bool {
        Self::under_test() == Self::Native
    }

    /// With all that it needs, and the layouts of the tests.
    #[track_caller]
    pub fn install(self, db: &mut Connection) {
        self.install_with_one_layout(db);
        allow_test_layouts(db);
    }

    #[track_caller]
    pub fn install_with_one_layout(self, db: &mut Connection) {
        let mut sql = self.adapt("CREATE EXTENSION pg_shardid");
        if self == Self::Sql {
            sql += "; CREATE SCHEMA crypto; CREATE EXTENSION pgcrypto SCHEMA crypto; GRANT USAGE ON SCHEMA crypto TO PUBLIC";
        }
        db.client.batch_execute(&sql).unwrap();
    }

    /// Puts this edition's own statements in place of those that create and drop the extension.
    pub fn adapt(self, sql: &str) -> String {
        if self == Self::Native {
            return sql.into();
        }
        let sql =
            sql.replace("DROP EXTENSION pg_shardid", "DO 'BEGIN PERFORM shardid.uninstall(); END'");
        let mut parts = sql.split("CREATE EXTENSION pg_shardid");
        let start = parts.next().unwrap_or_default().to_string();
        parts.fold(start, |done, rest| {
            let file = std::fs::read_to_string(sql_file("")).unwrap();
            let (options, rest) = rest.split_at(rest.find(';').unwrap_or(rest.len()));
            match options.strip_prefix(" SCHEMA ") {
                Some(schema) => {
                    format!("{done}SET search_path = {schema};\n{file}RESET search_path{rest}")
                }
                None => format!("{done}{}{options}{rest}", file.trim_end().trim_end_matches(';')),
            }
        })
    }

    /// Whether it has all that a block of the manual uses.
    pub fn can_run(self, block: &str) -> bool {
        self == Self::Native
            || !["id_shard_ops", "id_backfill"].iter().any(|name| block.contains(name))
    }
}
