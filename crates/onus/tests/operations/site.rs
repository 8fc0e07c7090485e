//! An instance with the payments domain and a caller, on either store.

use std::{
    ops::Deref,
    sync::{PoisonError, RwLock, RwLockReadGuard},
};

use crate::{
    operations::database::Database,
    support::{Client, DECIDE, Response, Sandbox, release},
};

/// A test that restarts the one PostgreSQL has it to itself.
pub(crate) static POSTGRES: RwLock<()> = RwLock::new(());

/// Makes two tests of each function, which is given a new site on each store.
macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[test]
            fn $test() {
                super::$test(crate::operations::site::Site::new(None));
            })*
        }

        mod postgres {
            $(#[test]
            #[ignore = "needs .ci/postgres"]
            fn $test() {
                let (_running, database) = crate::operations::site::database();
                super::$test(crate::operations::site::Site::new(Some(&database.url)));
            })*
        }
    };
}

pub(crate) struct Site {
    sandbox: Sandbox,
    url: Option<String>,
    pub(crate) caller: String,
}

impl Site {
    pub(crate) fn new(url: Option<&str>) -> Self {
        Self::in_sandbox(Sandbox::without_instance(), url)
    }

    pub(crate) fn in_sandbox(sandbox: Sandbox, url: Option<&str>) -> Self {
        let mut site = Self { sandbox, url: url.map(str::to_owned), caller: String::new() };
        site.configure("");
        site.run("domain put payments payments").exits(0);
        site.caller = site.token("caller");
        site
    }

    /// Replaces the settings, but for the database's URL.
    pub(crate) fn configure(&self, settings: &str) {
        let ledger = self.url.as_ref().map(|url| format!("[ledger]\nurl = {url:?}\n")).unwrap_or_default();
        self.write(".onus/onus.toml", ledger + settings);
    }

    /// Whether `text` is anywhere in the instance's folder or its database.
    pub(crate) fn keeps(&self, text: &str) -> bool {
        let dump = self.url.as_ref().map(|url| self.program("pg_dump").arg(url).output().unwrap().stdout);
        let dump = String::from_utf8(dump.unwrap_or_default()).unwrap();
        self.holds(".onus", text) || dump.contains(text) || dump.contains(&hex::encode(text))
    }
}

impl Deref for Site {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

/// A new database, on a server that stays up while the guard is held.
pub(crate) fn database() -> (RwLockReadGuard<'static, ()>, Database) {
    (POSTGRES.read().unwrap_or_else(PoisonError::into_inner), Database::new())
}

pub(crate) fn decide(client: &Client) -> Response {
    client.post(DECIDE, &release("Treasury funds HHS."))
}
