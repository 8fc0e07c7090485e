//! Drives the built binary in a scratch folder.

pub(crate) mod forger;
pub(crate) mod reviews;
mod server;

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

pub(crate) use self::server::{Client, DECIDE, Response, Server, eventually, listen, release};

pub(crate) const INSTANCE: &str = "test-instance";
pub(crate) const ONUS: &str = env!("CARGO_BIN_EXE_onus");
/// With a text and a domain, these are ALLOW where the text is supported.
pub(crate) const RELEASE: &str = "--action release_payment --actor treasury_approver";

/// A working folder. Its instance is in `.onus`, and the payments example is in `payments`.
pub(crate) struct Sandbox(TempDir);

/// A command that has ended.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let sandbox = Self::without_instance();
        sandbox.run(&format!("init --instance-id {INSTANCE}")).exits(0);
        sandbox
    }

    pub(crate) fn without_instance() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        copy_folder(&example("payments"), &sandbox.path("payments"));
        sandbox
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    #[track_caller]
    pub(crate) fn replace_in(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} does not hold {old:?}");
        self.write(name, text.replace(old, new));
    }

    /// Gives the instance the example route catalog.
    pub(crate) fn with_routes(self) -> Self {
        self.write(".onus/onus.toml", fs::read(example("routes/onus.toml")).unwrap());
        self
    }

    /// Copies a tiny entailment model, with seeded weights, into the folder `model`.
    pub(crate) fn with_model(self) -> Self {
        copy_folder(&example("../crates/onus-reader/tests/tiny-model"), &self.path("model"));
        self
    }

    /// `program`, in this folder, with none of the developer's own settings.
    pub(crate) fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        for (name, _) in
            std::env::vars().filter(|(name, _)| name.starts_with("ONUS_") || name.starts_with("EARL_"))
        {
            command.env_remove(name);
        }
        command.env("ONUS_DEFAULT_READER", "none");
        command
            .current_dir(self.0.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// `onus` with `arguments`, which are split at spaces outside single quotes.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(ONUS);
        for (index, part) in arguments.split('\'').enumerate() {
            if index % 2 == 1 {
                command.arg(part)
            } else {
                command.args(part.split_whitespace())
            };
        }
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Ran {
        self.run_with(arguments, "")
    }

    pub(crate) fn run_with(&self, arguments: &str, input: &str) -> Ran {
        let mut child = self.command(arguments).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // A command that refuses its input may not read all of it.
            scope.spawn(move || stdin.write_all(input.as_bytes()));
            child.wait_with_output().unwrap().into()
        })
    }

    /// The JSON answer to releasing a payment on the evidence of `text`.
    pub(crate) fn release(&self, text: &str) -> Value {
        self.run_with(&format!("decide - --domain payments {RELEASE} --json"), text).json()
    }

    /// Every record, from an export.
    pub(crate) fn records(&self) -> Vec<Value> {
        self.run("export").exits(0).json_lines()
    }

    /// Exports a new bundle into `bundle`.
    pub(crate) fn export_bundle(&self) {
        _ = fs::remove_dir_all(self.path("bundle"));
        self.run("export --bundle bundle").exits(0);
    }

    /// The report on `bundle` as it stands.
    pub(crate) fn audit_bundle(&self, options: &str) -> Value {
        let id = self.read(".onus/public/instance-id");
        let ran = self.run(&format!("audit bundle --keys .onus/public --instance-id {id} --json {options}"));
        let report = ran.json();
        assert_eq!(ran.status, i32::from(report["ok"] != true), "{ran:?}");
        report
    }

    /// Exports and audits the chain, which must pass, and gives how many decisions replayed.
    #[track_caller]
    pub(crate) fn audited(&self) -> u64 {
        self.export_bundle();
        let report = self.audit_bundle("");
        assert_eq!(report["ok"], true, "{report:#}");
        report["replayed"].as_u64().unwrap()
    }

    /// Has `qed-verify`, which must be on the path, judge an export.
    #[track_caller]
    pub(crate) fn passes_qed_verify(&self) {
        self.write("chain.jsonl", &self.run("export").exits(0).stdout);
        let id = self.read(".onus/public/instance-id");
        let arguments =
            ["chain.jsonl", "--keys", ".onus/public", "--require-complete", "--instance-id", id.trim()];
        Ran::from(self.program("qed-verify").args(arguments).output().unwrap()).exits(0);
    }

    /// Whether any file under `folder` holds `text`.
    pub(crate) fn holds(&self, folder: &str, text: &str) -> bool {
        files_in(&self.path(folder))
            .iter()
            .any(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).contains(text))
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    /// It failed, with a message that holds each of `parts`.
    #[track_caller]
    pub(crate) fn fails_saying(self, parts: &[&str]) -> Self {
        assert!(parts.iter().all(|part| self.stderr.contains(part)), "no {parts:?} in {self:#?}");
        self.exits(1)
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    pub(crate) fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl From<Output> for Ran {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: status.code().unwrap_or(-1), stdout: text(stdout), stderr: text(stderr) }
    }
}

pub(crate) fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name)
}

/// One of the files that `onus-documents` is tested on.
pub(crate) fn document(name: &str) -> Vec<u8> {
    fs::read(example("../crates/onus-documents/tests/samples").join(name)).unwrap()
}

pub(crate) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

pub(crate) fn copy_folder(from: &Path, to: &Path) {
    for file in files_in(from) {
        let copy = to.join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
}
