//! Reaching deployments: a URL that an administrator gave, or a child that runs the package's own binary.

use std::{
    collections::HashMap,
    process::Stdio,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    time::Duration,
};

use axum::{
    BoxError,
    body::Bytes,
    http::{Method, Response, StatusCode, header},
};
use backon::{ConstantBuilder, Retryable};
use http_body_util::{BodyExt, Limited};
use onus_http::HttpError;
use onus_instance::{Deployed, FrozenPackage};
use onus_json::Digest;
use onus_records::{Deployment, MAX_LINE_BYTES};
use reqwest::Client;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    time::timeout,
};

use crate::{problem::Problem, work::blocking};

/// How long a child has to load its package, and a deployment with a reader to answer.
const WITH_A_MODEL: Duration = Duration::from_secs(300);
const WITHOUT_A_MODEL: Duration = Duration::from_secs(30);
const FOR_HEALTH: Duration = Duration::from_secs(3);
/// A call changes nothing, so it is safe to repeat on a connection or a child that just died.
const ONCE_MORE: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(50)).with_max_times(1);

#[derive(Default)]
pub(crate) struct Supervisor {
    deployments: Mutex<HashMap<u64, Arc<Supervised>>>,
    client: OnceLock<Client>,
}

pub(crate) struct Supervised {
    pub(crate) deployed: Arc<Deployed>,
    child: tokio::sync::Mutex<Option<Running>>,
}

/// A child that listens on loopback. Dropping this kills it, and it exits if the server dies.
pub(crate) struct Running {
    process: Child,
    url: String,
}

impl Supervisor {
    pub(crate) fn known(&self, id: u64) -> Option<Arc<Supervised>> {
        self.deployments().get(&id).cloned()
    }

    /// Looks after `deployed` from now on, unless it does already.
    pub(crate) fn adopt(&self, deployed: Arc<Deployed>, child: Option<Running>) -> Arc<Supervised> {
        let id = deployed.deployment.id;
        Arc::clone(
            self.deployments()
                .entry(id)
                .or_insert_with(|| Arc::new(Supervised { deployed, child: child.into() })),
        )
    }

    /// A deployment's child ends once the calls that are under way have.
    pub(crate) fn release(&self, id: u64) {
        self.deployments().remove(&id);
    }

    /// Releases what another process has deleted, and starts again any child that has died.
    pub(crate) fn keep_running(&self, in_service: &[Deployment]) {
        // One that is newer than the list is not known to be gone.
        let newest = in_service.iter().map(|deployment| deployment.id).max().unwrap_or(u64::MAX);
        let mut deployments = self.deployments();
        deployments.retain(|&id, _| id > newest || in_service.iter().any(|deployment| deployment.id == id));
        for supervised in deployments.values().filter(|it| it.child.try_lock().is_ok()) {
            let supervised = Arc::clone(supervised);
            tokio::spawn(async move { supervised.url().await });
        }
    }

    /// The process of a deployment's child, if one is running.
    pub(crate) fn pid(&self, id: u64) -> Option<u32> {
        let supervised = self.known(id)?;
        supervised.child.try_lock().ok()?.as_mut().and_then(Running::pid)
    }

    /// Posts `body` to a deployment, and gives its answer.
    pub(crate) async fn call(
        &self,
        supervised: &Supervised,
        path: &str,
        body: String,
    ) -> Result<String, Problem> {
        let patience = if supervised.deployed.has_reader() { WITH_A_MODEL } else { WITHOUT_A_MODEL };
        let body = Bytes::from(body);
        // Only an outer error is tried again.
        let attempt = || async {
            let url = match supervised.url().await {
                Ok(url) => format!("{}{path}", url.trim_end_matches('/')),
                Err(problem) => return Ok(Err(problem)),
            };
            let late = || format!("the deployment did not answer within {patience:?}");
            let answer =
                timeout(patience, self.send(Method::POST, &url, body.clone())).await.ok().transpose();
            answer.map(|answer| answer.ok_or_else(|| Problem::new(StatusCode::GATEWAY_TIMEOUT, late())))
        };
        match attempt.retry(ONCE_MORE).await.map_err(|error| {
            Problem::logged(StatusCode::BAD_GATEWAY, "the deployment cannot be reached", error)
        })?? {
            (StatusCode::OK, text) => Ok(text),
            (status @ (StatusCode::PAYLOAD_TOO_LARGE | StatusCode::SERVICE_UNAVAILABLE), text) => {
                let problem = onus_json::parse(&text).unwrap_or_default();
                let detail = problem.get("detail").and_then(|detail| detail.as_str());
                Err(Problem::new(status, detail.unwrap_or("the deployment refused the request")))
            }
            (status, _) => {
                Err(Problem::new(StatusCode::BAD_GATEWAY, format!("the deployment answered {status}")))
            }
        }
    }

    /// Says why a deployment would not serve a call now.
    pub(crate) async fn check(&self, supervised: &Supervised) -> Result<(), String> {
        #[derive(serde::Deserialize)]
        struct Health {
            substrate_identity: Digest,
        }

        let url = supervised.url().await.map_err(|problem| problem.detail)?;
        let url = format!("{}/health", url.trim_end_matches('/'));
        let answer = timeout(FOR_HEALTH, self.send(Method::GET, &url, Bytes::new())).await;
        let answer = answer.map_err(|_| format!("it did not answer within {FOR_HEALTH:?}"))?;
        let (status, text) = answer.map_err(|error| format!("it cannot be reached: {error}"))?;
        match serde_json::from_str(&text) {
            Ok(Health { substrate_identity })
                if substrate_identity == supervised.deployed.substrate.digest =>
            {
                Ok(())
            }
            Ok(_) => Err("it runs another package, so every call to it is denied".to_owned()),
            Err(_) => Err(format!("it answered {status}, and not as `onus run` does")),
        }
    }

    async fn send(&self, method: Method, url: &str, body: Bytes) -> Result<(StatusCode, String), BoxError> {
        let request =
            self.client()?.request(method, url).header(header::CONTENT_TYPE, "application/json").body(body);
        let (head, body) = Response::from(request.send().await.map_err(HttpError::from)?).into_parts();
        let body = Limited::new(body, MAX_LINE_BYTES).collect().await?.to_bytes();
        Ok((head.status, String::from_utf8(body.into())?))
    }

    /// A child listens on loopback, so no call to one passes through a proxy.
    fn client(&self) -> Result<&Client, HttpError> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let client = onus_http::builder()?.build()?;
        Ok(self.client.get_or_init(|| client))
    }

    fn deployments(&self) -> MutexGuard<'_, HashMap<u64, Arc<Supervised>>> {
        self.deployments.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Supervised {
    /// Where it answers, once its child, if it has one, is running.
    async fn url(&self) -> Result<String, Problem> {
        if let Some(url) = &self.deployed.deployment.url {
            return Ok(url.clone());
        }
        let mut child = self.child.lock().await;
        if let Some(running) = child.as_mut().and_then(|running| running.pid().map(|_| running)) {
            return Ok(running.url.clone());
        }
        // The cause names files of this host, which are no business of a caller's.
        let started = Running::start(self.deployed.package.clone()).await.map_err(|problem| {
            Problem::logged(StatusCode::BAD_GATEWAY, "the deployment cannot be started", problem.detail)
        })?;
        Ok(child.insert(started).url.clone())
    }
}

impl Running {
    /// Runs the package's own binary, after checking every file of the package against its identity.
    pub(crate) async fn start(package: FrozenPackage) -> Result<Self, Problem> {
        let (folder, codename) = (package.package.clone(), package.codename.clone());
        let mut command = Command::new(blocking(move || package.checked_binary()).await?);
        command.arg("run").arg(folder).args(["--listen", "127.0.0.1:0", "--supervised"]);
        // It needs none of this process's environment, which holds providers' keys.
        command
            .env_clear()
            .env("ONUS_LOG", "warn")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        // In a group of its own, a Ctrl-C does not stop it while the server is still draining.
        command.process_group(0);

        let start = async {
            let mut process = command.spawn()?;
            let line =
                BufReader::new(process.stdout.take().ok_or("it has no output")?).lines().next_line().await?;
            let url =
                line.as_deref().and_then(|line| line.strip_prefix("listening on ")).ok_or("it exited")?;
            tracing::info!(codename, pid = process.id(), "a deployment's child started");
            Ok::<_, BoxError>(Self { url: url.to_owned(), process })
        };
        let started = timeout(WITH_A_MODEL, start).await.unwrap_or_else(|elapsed| Err(elapsed.into()));
        started.map_err(|error| {
            Problem::new(StatusCode::BAD_GATEWAY, format!("the package's engine did not start: {error}"))
        })
    }

    fn pid(&mut self) -> Option<u32> {
        self.process.try_wait().ok()?.map_or(self.process.id(), |_| None)
    }
}
