//! `onus-audit`: the same as `onus audit`, in a program that holds nothing else.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::Parser;
use onus_audit::Audit;
use onus_files::printable;
use serde_json::json;

#[derive(Parser)]
#[command(name = "onus-audit", version, max_term_width = 110)]
#[command(override_usage = "onus-audit <BUNDLE> --keys <PEM|DIR>... --instance-id <ID> [OPTIONS]")]
#[command(after_help = "Example:\n  onus-audit bundle --keys public --instance-id acme-production")]
struct Arguments {
    #[command(flatten)]
    audit: Audit,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn main() -> ExitCode {
    let Arguments { audit, json } = Arguments::parse();
    let (ok, object, words) = match audit.run() {
        Ok(report) => (report.ok, json!(report), Some(printable(&report.to_string()))),
        Err(error) => {
            _ = writeln!(io::stderr(), "error: {}", printable(&error.to_string()));
            (false, json!({"error": error.to_string()}), None)
        }
    };
    let printed =
        if json { Some(object.to_string()) } else { words }.map(|text| writeln!(io::stdout(), "{text}"));
    // The status still gives the answer when a reader such as `head` has seen enough.
    let is_lost =
        printed.and_then(Result::err).is_some_and(|error| error.kind() != io::ErrorKind::BrokenPipe);
    ExitCode::from(u8::from(!ok || is_lost))
}
