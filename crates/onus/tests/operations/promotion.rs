//! A failover of PostgreSQL, between two servers of the test's own.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, path::PathBuf, process::Command};

use tempfile::TempDir;

use crate::{
    operations::site::{Site, decide},
    support::{Ran, eventually},
};

/// A data folder, whose server is stopped when this is dropped.
struct Cluster {
    data: PathBuf,
    port: u16,
}

impl Cluster {
    fn new(folder: &TempDir, name: &str) -> Self {
        fs::set_permissions(folder, fs::Permissions::from_mode(0o777)).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        Self { data: folder.path().join(name), port }
    }

    fn run(&self, command: &str) -> Ran {
        let mut program = Command::new("runuser");
        program
            .args(["-u", "postgres", "--"])
            .args(shlex::split(command).unwrap())
            .arg("--pgdata")
            .arg(&self.data);
        program.current_dir("/").output().unwrap().into()
    }

    fn start(&self, settings: &str) {
        let (port, log) = (self.port, self.data.join("log"));
        let options = format!("-h 127.0.0.1 -k {} -p {port} {settings}", self.data.display());
        self.run(&format!("pg_ctl start --wait --log {} --options \"{options}\"", log.display())).exits(0);
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.run("pg_ctl stop --mode immediate");
    }
}

mod postgres {
    use super::*;

    #[test]
    #[ignore = "needs .ci/postgres"]
    fn writes_go_on_at_the_promoted_standby_once_the_old_primary_is_back_as_a_standby() {
        let folder = TempDir::new().unwrap();
        let [old, new] = ["old", "new"].map(|name| Cluster::new(&folder, name));
        old.run("initdb --username onus --auth trust --no-sync --encoding UTF8 --locale C.UTF-8").exits(0);
        old.start("");
        let source = format!("--host 127.0.0.1 --port {} --username onus", old.port);
        new.run(&format!("pg_basebackup {source} --checkpoint fast --no-sync --write-recovery-conf"))
            .exits(0);
        new.start("");
        let site = Site::new(Some(&format!(
            "postgres://onus@127.0.0.1:{},127.0.0.1:{}/postgres",
            old.port, new.port
        )));
        let server = site.serve("");
        let client = server.client(&site.caller);
        decide(&client).json(200);

        // A clean stop sends the standby all that it lacks.
        old.run("pg_ctl stop --mode fast").exits(0);
        fs::write(old.data.join("standby.signal"), "").unwrap();
        old.start(&format!("-c primary_conninfo=postgres://onus@127.0.0.1:{}", new.port));
        assert_eq!(decide(&client).status, 503);
        new.run("pg_ctl promote --wait").exits(0);

        eventually(|| decide(&client).status == 200);
        assert_eq!(site.audited(), 2);
    }
}
