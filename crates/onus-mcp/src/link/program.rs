//! A server that is a child process.

use std::{
    env,
    ffi::OsString,
    io,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    io::BufReader,
    process::{Child, ChildStdout, Command},
    sync::mpsc,
    time::timeout,
};

use super::{Ends, messages};
use crate::{
    McpError,
    lines::{self, Line},
    message::Message,
};

/// How long a server has to exit once its input is closed, and again after SIGTERM.
const PATIENCE: Duration = Duration::from_secs(2);

/// A command that starts a server. It shares Onus's folder and standard error.
#[derive(Debug)]
pub struct Program {
    /// The program.
    pub name: OsString,
    /// Its arguments.
    pub arguments: Vec<OsString>,
    /// The variables that the settings name. It inherits none of these, nor any other that Onus reads a secret from.
    pub secrets: Vec<String>,
    /// The variables that it inherits all the same.
    pub shared: Vec<String>,
}

impl Program {
    pub(super) fn start(self) -> Result<Child, McpError> {
        let mut command = Command::new(&self.name);
        command.args(&self.arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        for (name, _) in env::vars_os().filter(|(name, _)| self.withholds(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        command.spawn().map_err(|cause| McpError::Start { program: self.name.display().to_string(), cause })
    }

    fn withholds(&self, name: &str) -> bool {
        let is_in = |names: &[String]| names.iter().any(|listed| listed == name);
        let is_ours = name.starts_with("ONUS_") || name.starts_with("EARL_") || name == "HF_TOKEN";
        (is_ours || is_in(&self.secrets)) && !is_in(&self.shared)
    }
}

pub(super) async fn run(mut child: Child, Ends { outgoing, incoming, close }: Ends) -> Result<(), McpError> {
    let (input, output) = child
        .stdin
        .take()
        .zip(child.stdout.take())
        .ok_or_else(|| io::Error::other("the server has no pipes"))?;
    let mut reading = tokio::spawn(read(output, incoming));
    let mut was_read = None;
    // Leaving this closes the server's input.
    let was_asked = tokio::select! {
        // What is queued goes out first.
        biased;
        written = lines::write(input, outgoing, |message| message.text) => written.is_ok(),
        read = &mut reading => {
            was_read = Some(read);
            false
        }
        _ = child.wait() => false,
        () = close.cancelled() => true,
    };
    let status = reap(&mut child).await?;
    if was_read.is_none() {
        // A process that it left behind may hold its output open.
        was_read = timeout(PATIENCE, &mut reading).await.ok();
        reading.abort();
    }
    was_read.and_then(Result::ok).transpose()?;
    if was_asked || status.success() { Ok(()) } else { Err(McpError::Exited(status)) }
}

async fn read(output: ChildStdout, incoming: mpsc::Sender<Message>) -> Result<(), McpError> {
    let mut output = BufReader::new(output);
    while let Some(line) = lines::read(&mut output).await? {
        // There is no telling which request it answers, so that one would wait for ever.
        let Line::Whole(line) = line else { return Err(McpError::TooLong) };
        for message in messages(&line) {
            _ = incoming.send(message).await;
        }
    }
    Ok(())
}

async fn reap(child: &mut Child) -> io::Result<ExitStatus> {
    for signal in [Signal::TERM, Signal::KILL] {
        if let Ok(status) = timeout(PATIENCE, child.wait()).await {
            return status;
        }
        if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            // It may have exited since.
            _ = kill_process(pid, signal);
        }
    }
    child.wait().await
}
