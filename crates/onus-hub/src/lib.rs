//! Downloads the reader's models from Hugging Face, into the cache that its own clients use.
//!
//! Start at [`locate`]. `onus-reader` knows the cache and the pins, and says which file is missing. This
//! crate fetches that file and asks again.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::{env, path::Path, time::Duration};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use onus_http::HttpError;
use onus_reader::{Digesting, Missing, ModelError, ModelFiles, is_commit};
use reqwest::blocking::{ClientBuilder, Response};
use serde_json::Value;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// A mirror may be silent for minutes while it fetches a large file itself.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_REDIRECTS: usize = 10;

/// As [`ModelFiles::locate`], but it downloads what the cache lacks, with a progress bar on a terminal.
///
/// It follows `HF_ENDPOINT`, `HF_TOKEN` and `HF_HUB_OFFLINE`. It blocks, so an async task must not call it.
pub fn locate(model: &str, revision: Option<&str>) -> Result<ModelFiles, HubError> {
    let text = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let endpoint = text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
    let is_on = |value: String| ["1", "on", "true", "yes"].contains(&&*value.to_lowercase());
    let find = || ModelFiles::locate(model, revision);
    if text("HF_HUB_OFFLINE").is_some_and(is_on) && matches!(find(), Err(ModelError::Absent(_))) {
        return Err(HubError::Offline(model.to_owned()));
    }
    download(&endpoint, text("HF_TOKEN").as_deref(), find)
}

/// Downloads each file that `find` misses from the hub at the URL `endpoint`, until `find` has the model.
pub fn download(
    endpoint: &str,
    token: Option<&str>,
    find: impl Fn() -> Result<ModelFiles, ModelError>,
) -> Result<ModelFiles, HubError> {
    loop {
        match find() {
            Err(ModelError::Absent(missing)) => supply(endpoint.trim_end_matches('/'), token, &missing)?,
            found => return Ok(found?),
        }
    }
}

/// Why a model is not to be had.
#[derive(Debug, thiserror::Error)]
pub enum HubError {
    /// Its name or revision is malformed, or the cache cannot be used.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// Downloads are turned off.
    #[error("cannot download {0}: it is not in the cache, and HF_HUB_OFFLINE is set")]
    Offline(String),
    /// The hub did not deliver the file at this URL.
    #[error("cannot download {0}: {1}")]
    Download(String, Problem),
}

/// What went wrong with one download.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum Problem {
    #[error(transparent)]
    Http(HttpError),
    #[error("HTTP {0}")]
    Status(u16),
    #[error("HTTP {0}: no such folder, model, revision or file, or the model needs HF_TOKEN")]
    Unavailable(u16),
    #[error("the reply names no commit")]
    NoCommit,
    #[error("its SHA-256 is {found}, but {pinned} is pinned")]
    Digest { found: String, pinned: &'static str },
    #[error("{}", onus_http::causes(.0).last().unwrap_or(.0))]
    Transfer(#[from] io::Error),
}

/// The file appears whole or not at all. Of several processes that want it, one downloads it while the
/// others wait.
fn supply(endpoint: &str, token: Option<&str>, missing: &Missing) -> Result<(), HubError> {
    let Missing { model, revision, path, locks, .. } = missing;
    let url = match missing.file {
        Some(name) => format!("{endpoint}/{model}/resolve/{revision}/{name}"),
        None => format!("{endpoint}/api/models/{model}/revision/{}", revision.replace('/', "%2F")),
    };
    let _lock =
        making(&locks.join("onus.lock"), |path| File::create(path).and_then(|it| it.lock().map(|()| it)))?;
    if path.exists() {
        return Ok(());
    }
    // The lock makes one name enough, so killed downloads do not pile up.
    let partial = locks.join("onus.incomplete");
    let mut file = making(&partial, |path| File::create(path))?;
    if let Err(problem) =
        get(&url, token).map_err(Problem::Http).and_then(|reply| save(reply, missing, &mut file))
    {
        // If this fails too, the next download overwrites the file.
        _ = fs::remove_file(&partial);
        return Err(HubError::Download(url, problem));
    }
    Ok(making(path, |path| file.sync_all().and_then(|()| fs::rename(&partial, path)))?)
}

/// Large files redirect to a content network, which must not see the token. reqwest's own following gives
/// it away when that network redirects to itself.
fn get(url: &str, token: Option<&str>) -> Result<Response, HttpError> {
    let client = ClientBuilder::from(onus_http::builder()?.connect_timeout(CONNECT_TIMEOUT));
    let client = client.timeout(SILENCE_TIMEOUT).build()?;
    let (mut url, mut hops) = (client.get(url).build()?.url().clone(), 0..MAX_REDIRECTS);
    let hub = url.origin();
    loop {
        let token = token.filter(|_| url.origin() == hub).map(str::trim);
        let reply = token.iter().fold(client.get(url), |request, token| request.bearer_auth(token)).send()?;
        let location =
            reply.headers().get("location").and_then(|to| reply.url().join(to.to_str().ok()?).ok());
        match location {
            Some(next) if reply.status().is_redirection() && hops.next().is_some() => url = next,
            _ => return Ok(reply),
        }
    }
}

fn save(reply: Response, missing: &Missing, file: &mut File) -> Result<(), Problem> {
    match reply.status().as_u16() {
        200 => {}
        status @ (401 | 403 | 404) => return Err(Problem::Unavailable(status)),
        status => return Err(Problem::Status(status)),
    }
    let Some(name) = missing.file else {
        let about: Value = serde_json::from_reader(BufReader::new(reply.take(1 << 24))).unwrap_or_default();
        let commit = about.get("sha").and_then(Value::as_str).filter(|sha| is_commit(sha));
        return Ok(file.write_all(commit.ok_or(Problem::NoCommit)?.as_bytes())?);
    };
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}");
    let progress = reply.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
    progress.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let progress = progress.with_message(format!("Downloading {name}")).with_finish(ProgressFinish::AndClear);
    let mut stream = Digesting::new(progress.wrap_read(reply));
    io::copy(&mut BufReader::with_capacity(1 << 18, &mut stream), file)?;
    match (stream.finish(), missing.sha256) {
        (found, Some(pinned)) if found != pinned => Err(Problem::Digest { found, pinned }),
        _ => Ok(()),
    }
}

/// Makes the folders above `path`, and then `path` itself with `make`.
fn making<T>(path: &Path, make: impl FnOnce(&Path) -> io::Result<T>) -> Result<T, ModelError> {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| make(path));
    made.map_err(|cause| ModelError::Io { path: path.to_owned(), cause })
}
