//! The `onus-verify` command.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use onus_verify::{AnchorError, Anchors, KeyError, Keys, MAX_PACKAGE_BYTES, Options, Pin};
use serde::Serialize;

const USAGE: &str = "onus-verify <FILE> --keys <PEM|DIR> [OPTIONS]
       onus-verify --package <FILE> [--pin-key <ID> | --keys <PEM|DIR>] [OPTIONS]";

const EXAMPLES: &str = "Examples:
  onus-verify chain.jsonl --keys public/ --instance-id acme --require-complete
  onus-verify --package evidence.json --keys public/

Exit status: 0 passed, 1 problems found, 2 could not start or could not read.";

/// Verify an evidence chain or an evidence package, offline, without trusting whoever wrote it.
#[derive(Parser)]
#[command(version, override_usage = USAGE, after_help = EXAMPLES, args_override_self = true)]
struct Arguments {
    /// The export, as JSON lines; - for standard input
    #[arg(required_unless_present = "package", requires = "keys")]
    file: Option<PathBuf>,

    /// A trusted public key, or a folder of *.pem files (repeatable)
    #[arg(long, value_name = "PEM|DIR")]
    keys: Vec<PathBuf>,

    /// The instance that the chain must belong to. Take it from anywhere but the export
    #[arg(long, value_name = "ID")]
    instance_id: Option<String>,

    /// A published checkpoint that the chain must hold, or a folder of them (repeatable)
    #[arg(long, value_name = "FILE|DIR")]
    anchor: Vec<PathBuf>,

    /// Check only the records from seq FROM to seq TO, both included
    #[arg(long, value_name = "FROM:TO", value_parser = parse_range)]
    range: Option<RangeInclusive<u64>>,

    /// Exit 1 also when something could not be established
    #[arg(long)]
    require_complete: bool,

    /// Verify this evidence package in place of a chain; - for standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["file", "instance_id", "anchor", "range"])]
    package: Option<PathBuf>,

    /// The id of the key that must have signed the package: 64 hex digits
    #[arg(long, value_name = "ID", conflicts_with_all = ["file", "keys"])]
    pin_key: Option<String>,

    /// Print the report as one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Keys(#[from] KeyError),
    #[error(transparent)]
    Anchors(#[from] AnchorError),
    #[error("cannot read {}: {}", .0.display(), .1)]
    Read(PathBuf, io::Error),
    #[error("cannot print the report: {0}")]
    Print(io::Error),
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let passed = match &arguments.package {
        Some(path) => check_package(path, &arguments),
        None => check_chain(&arguments.file.clone().unwrap_or_default(), &arguments),
    };
    match passed {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("onus-verify: {error}");
            ExitCode::from(2)
        }
    }
}

fn check_chain(path: &Path, arguments: &Arguments) -> Result<bool, Error> {
    let keys = Keys::load(&arguments.keys)?;
    let options = Options {
        instance_id: arguments.instance_id.clone(),
        range: arguments.range.clone(),
        excerpt_with: None,
        anchors: Anchors::load(&arguments.anchor)?,
    };
    let report = open(path)
        .map(|input| BufReader::with_capacity(1 << 18, progress_bar(path).wrap_read(input)))
        .and_then(|input| onus_verify::verify_chain(input, &keys, &options))
        .map_err(|cause| Error::Read(path.to_owned(), cause))?;
    print(&report, arguments.json)?;
    if arguments.json {
        // A script that reads only `ok` must not hide these from the person who runs it.
        report.unchecked.iter().for_each(|why| eprintln!("onus-verify: not established: {why}"));
    }
    Ok(if arguments.require_complete { report.complete } else { report.ok })
}

fn check_package(path: &Path, arguments: &Arguments) -> Result<bool, Error> {
    let keys = (!arguments.keys.is_empty()).then(|| Keys::load(&arguments.keys)).transpose()?;
    let pin = arguments.pin_key.as_deref().map(Pin::KeyId).or(keys.as_ref().map(Pin::AnyOf));
    let mut bytes = Vec::new();
    open(path)
        .and_then(|input| input.take(MAX_PACKAGE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::Read(path.to_owned(), cause))?;
    let report = onus_verify::verify_package(&bytes, pin.unwrap_or(Pin::None));
    print(&report, arguments.json)?;
    Ok(report.valid && (!arguments.require_complete || report.checks.iter().all(|check| check.ok.is_some())))
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

/// Drawn on standard error, and only if that is a terminal.
fn progress_bar(path: &Path) -> ProgressBar {
    let (bar, template) = match path.metadata() {
        Ok(file) if file.is_file() => {
            (ProgressBar::new(file.len()), "{wide_bar} {bytes} of {total_bytes}, {eta} left")
        }
        _ => (ProgressBar::no_length(), "{spinner} {bytes} read"),
    };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

fn print(report: &(impl Display + Serialize), as_json: bool) -> Result<(), Error> {
    let text = if as_json { serde_json::to_string_pretty(report) } else { Ok(report.to_string()) };
    match text.map_err(io::Error::from).and_then(|text| writeln!(io::stdout(), "{text}")) {
        // The exit status still gives the verdict when a reader such as `head` has seen enough.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::Print(error)),
        _ => Ok(()),
    }
}

fn parse_range(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let range = text.split_once(':').and_then(|(from, to)| Some(from.parse().ok()?..=to.parse().ok()?));
    range.ok_or("expected two seqs, such as 1000:1999")
}
