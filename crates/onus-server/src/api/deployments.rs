//! Freezing domains, and putting frozen packages in service.

use axum::{
    Json,
    extract::Path,
    http::{StatusCode, Uri},
};
use onus_instance::{FrozenPackage, Instance};
use onus_records::Deployment;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{App, Caller, Created, Reply, created, domains::Named};
use crate::{body::Body, problem::Problem, supervisor::Running};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Freeze {
    /// The package's name; by default the domain's, with a number.
    codename: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct FrozenPackages {
    frozen_packages: Vec<FrozenPackage>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewDeployment {
    /// Letters, digits, inner spaces and any of `-_.`, with at least one letter.
    #[schema(max_length = 100)]
    name: String,
    /// The package to run.
    frozen_domain_package_id: IdOrName,
    /// Where `onus run` serves that package. With none, the server runs it as a child.
    url: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected an id or a name")]
enum IdOrName {
    Id(u64),
    Name(String),
}

#[derive(Serialize, ToSchema)]
pub(crate) struct DeploymentState {
    #[serde(flatten)]
    deployment: Deployment,
    /// The process of its child on this server. One that is not running starts on the next call.
    pid: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct DeploymentHealth {
    /// Why it would not serve a call now. None if it would.
    fault: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Deployments {
    deployments: Vec<DeploymentState>,
}

/// Freeze a domain as it stands
///
/// A domain that fails its curriculum, or whose files have changed since its build, is refused with 409.
#[utoipa::path(post, path = "/api/domains/{id}/freeze", tag = "deployments", params(Named),
    request_body = Option<Freeze>, responses((status = CREATED, body = FrozenPackage)))]
pub(crate) async fn freeze_domain(
    app: App,
    admin: Caller,
    Path(Named { id }): Path<Named>,
    Body(Freeze { codename }): Body<Freeze>,
) -> Created<FrozenPackage> {
    let freeze = move |instance: &Instance| {
        instance.freeze(admin.principal, &*instance.hosted_as_built(&id)?, codename.as_deref(), None, &())
    };
    app.slow(freeze).await.map(created)
}

/// List the packages that this instance froze
#[utoipa::path(get, path = "/api/frozen-packages", tag = "deployments", responses((status = OK, body = FrozenPackages)))]
pub(crate) async fn list_frozen_packages(app: App) -> Reply<FrozenPackages> {
    Ok(Json(FrozenPackages { frozen_packages: app.quick(Instance::frozen_packages).await? }))
}

/// Get a frozen package
#[utoipa::path(get, path = "/api/frozen-packages/{id}", tag = "deployments",
    params(("id", description = "Its id or codename", example = "1")), responses((status = OK, body = FrozenPackage)))]
pub(crate) async fn get_frozen_package(app: App, Path(id): Path<String>) -> Reply<FrozenPackage> {
    app.quick(move |instance| instance.frozen_package(&id)).await.map(Json)
}

/// List the deployments
#[utoipa::path(get, path = "/api/deployments", tag = "deployments", responses((status = OK, body = Deployments)))]
pub(crate) async fn list_deployments(app: App) -> Reply<Deployments> {
    let deployments =
        app.quick(Instance::deployments).await?.into_iter().map(|deployment| state(&app, deployment));
    Ok(Json(Deployments { deployments: deployments.collect() }))
}

/// Put a frozen package in service
#[utoipa::path(post, path = "/api/deployments", tag = "deployments", request_body = NewDeployment,
    responses((status = CREATED, body = DeploymentState)))]
pub(crate) async fn create_deployment(
    app: App,
    admin: Caller,
    Body(new): Body<NewDeployment>,
) -> Created<DeploymentState> {
    new.url.as_deref().map(check_url).transpose()?;
    let reference = match new.frozen_domain_package_id {
        IdOrName::Id(id) => id.to_string(),
        IdOrName::Name(name) => name,
    };
    let package = app.quick(move |instance| instance.frozen_package(&reference)).await?;
    // The child starts first, so that a package that cannot run is never deployed.
    let child = if new.url.is_none() { Some(Running::start(package.clone()).await?) } else { None };
    let deployed = app.slow(move |instance| {
        instance.deployed(instance.deploy(admin.principal, &new.name, &package, new.url)?)
    });
    let supervised = app.supervisor.adopt(deployed.await?, child);
    Ok(created(state(&app, supervised.deployed.deployment.clone())))
}

/// Get a deployment
#[utoipa::path(get, path = "/api/deployments/{id}", tag = "deployments",
    params(("id", description = "Its id or name", example = "live")), responses((status = OK, body = DeploymentState)))]
pub(crate) async fn get_deployment(app: App, Path(id): Path<String>) -> Reply<DeploymentState> {
    Ok(Json(state(&app, app.quick(move |instance| instance.deployment(&id)).await?)))
}

/// Ask a deployment whether it is there, and is what was deployed
///
/// A child of this server that is not running is started first.
#[utoipa::path(get, path = "/api/deployments/{id}/health", tag = "deployments",
    params(("id", description = "Its id or name", example = "live")), responses((status = OK, body = DeploymentHealth)))]
pub(crate) async fn deployment_health(app: App, Path(id): Path<String>) -> Reply<DeploymentHealth> {
    let supervised = app.supervised(id).await?;
    Ok(Json(DeploymentHealth { fault: app.supervisor.check(&supervised).await.err() }))
}

/// Take a deployment out of service
#[utoipa::path(delete, path = "/api/deployments/{id}", tag = "deployments", params(("id", description = "Its id or name")),
    responses((status = OK, body = Deployment)))]
pub(crate) async fn delete_deployment(app: App, admin: Caller, Path(id): Path<String>) -> Reply<Deployment> {
    let deployment = app.slow(move |instance| instance.undeploy(admin.principal, &id)).await?;
    app.supervisor.release(deployment.id);
    Ok(Json(deployment))
}

fn state(app: &App, deployment: Deployment) -> DeploymentState {
    DeploymentState { pid: app.supervisor.pid(deployment.id), deployment }
}

fn check_url(url: &str) -> Result<(), Problem> {
    let is_http = |uri: Uri| {
        matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some_and(|host| !host.is_empty())
    };
    if url.len() <= 2000 && !url.contains(['@', '?', '#']) && url.parse().is_ok_and(is_http) {
        return Ok(());
    }
    let detail = "url: expected http:// or https://, a host, and no credentials, query or fragment";
    Err(Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail))
}
