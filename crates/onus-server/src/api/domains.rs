//! Stored domains: their files, builds and policies.

use std::collections::BTreeMap;

use axum::{
    Json,
    extract::{Path, Query},
    http::StatusCode,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use onus_claims::Fact;
use onus_instance::{DomainBuilt, HostedDomain, Instance, PolicyVersion, StoredFile};
use onus_json::Fault;
use onus_records::ExpectationSummary;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::{App, Caller, Created, Reply, created};
use crate::{body::Body, problem::Problem};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(crate) struct Named {
    /// The domain's id or name.
    #[param(example = "payments")]
    pub(super) id: String,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Domains {
    domains: Vec<HostedDomain>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewDomain {
    /// Letters, digits, inner spaces and any of `-_.`, with at least one letter.
    #[schema(example = "claims-handling", max_length = 100)]
    name: String,
    description: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Sources {
    /// By path.
    files: BTreeMap<String, StoredFile>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Upload {
    /// Each file, by its path in a domain's folder, or by its name alone for the usual place. The policy has its own route.
    #[schema(example = json!({"corpus/funding.md": "Treasury funds HHS."}))]
    files: BTreeMap<String, FileContent>,
}

/// A file's text, or the bytes of one that is not text.
#[derive(Deserialize, ToSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a file is its text, or an object with its bytes in `base64`"
)]
enum FileContent {
    Text(String),
    Bytes {
        #[schema(content_encoding = "base64")]
        base64: String,
    },
}

impl Upload {
    fn bytes(self) -> Result<BTreeMap<String, Vec<u8>>, Fault> {
        let decoded = |(path, content): (String, _)| match content {
            FileContent::Text(text) => Ok((path, text.into_bytes())),
            FileContent::Bytes { base64 } => match BASE64_STANDARD.decode(base64) {
                Ok(bytes) => Ok((path, bytes)),
                Err(cause) => Err(Fault::new(format!("{path:.400}: this is not base64: {cause}"))),
            },
        };
        self.files.into_iter().map(decoded).collect()
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(crate) struct About {
    /// Only the facts about this entity.
    entity: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(crate) struct OneFile {
    /// Its path in the domain.
    #[param(example = "corpus/handbook.md")]
    path: String,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct FileText {
    /// As it is stored: extracted and masked.
    text: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(crate) struct Base {
    /// The version that the change began from, or 0 for none. If another has been saved since, the answer is 409.
    base_version: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Facts {
    facts: Vec<Fact>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct PolicyPut {
    #[serde(flatten)]
    newest: PolicyVersion,
    /// What is obeyed, and is probably not meant.
    warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct PolicyVersions {
    /// Oldest first.
    versions: Vec<PolicyVersion>,
}

/// List the domains
#[utoipa::path(get, path = "/api/domains", tag = "domains", responses((status = OK, body = Domains)))]
pub(crate) async fn list_domains(app: App) -> Reply<Domains> {
    Ok(Json(Domains { domains: app.quick(Instance::hosted_domains).await? }))
}

/// Create an empty domain
#[utoipa::path(post, path = "/api/domains", tag = "domains", request_body = NewDomain,
    responses((status = CREATED, body = HostedDomain)))]
pub(crate) async fn create_domain(
    app: App,
    admin: Caller,
    Body(new): Body<NewDomain>,
) -> Created<HostedDomain> {
    app.slow(move |instance| instance.create_domain(admin.principal, &new.name, new.description.as_deref()))
        .await
        .map(created)
}

/// Get a domain
#[utoipa::path(get, path = "/api/domains/{id}", tag = "domains", params(Named), responses((status = OK, body = HostedDomain)))]
pub(crate) async fn get_domain(app: App, Path(Named { id }): Path<Named>) -> Reply<HostedDomain> {
    app.quick(move |instance| instance.hosted_domain(&id)).await.map(Json)
}

/// Delete a domain, with its files and policies
///
/// Its records and frozen packages stay. While a token or a setting names it, the answer is 409.
#[utoipa::path(delete, path = "/api/domains/{id}", tag = "domains", params(Named), responses((status = OK, body = HostedDomain)))]
pub(crate) async fn delete_domain(
    app: App,
    admin: Caller,
    Path(Named { id }): Path<Named>,
) -> Reply<HostedDomain> {
    app.slow(move |instance| instance.delete_domain(admin.principal, &id)).await.map(Json)
}

/// Get the text of one of a domain's files
#[utoipa::path(get, path = "/api/domains/{id}/source", tag = "domains", params(Named, OneFile),
    responses((status = OK, body = FileText)))]
pub(crate) async fn get_source(
    app: App,
    Path(Named { id }): Path<Named>,
    Query(file): Query<OneFile>,
) -> Reply<FileText> {
    Ok(Json(FileText { text: app.quick(move |instance| instance.hosted_file(&id, &file.path)).await? }))
}

/// Remove one of a domain's files
#[utoipa::path(delete, path = "/api/domains/{id}/source", tag = "domains", params(Named, OneFile),
    responses((status = OK, body = HostedDomain)))]
pub(crate) async fn remove_source(
    app: App,
    admin: Caller,
    Path(Named { id }): Path<Named>,
    Query(file): Query<OneFile>,
) -> Reply<HostedDomain> {
    app.slow(move |instance| instance.remove_file(admin.principal, &id, &file.path)).await.map(Json)
}

/// List a domain's files
#[utoipa::path(get, path = "/api/domains/{id}/sources", tag = "domains", params(Named),
    responses((status = OK, body = Sources)))]
pub(crate) async fn list_sources(app: App, Path(Named { id }): Path<Named>) -> Reply<Sources> {
    Ok(Json(Sources { files: app.quick(move |instance| instance.hosted_files(&id)).await? }))
}

/// Replace all of a domain's files
///
/// Decisions use the last build until the next.
#[utoipa::path(put, path = "/api/domains/{id}/sources", tag = "domains", params(Named), request_body = Upload,
    responses((status = OK, body = HostedDomain)))]
pub(crate) async fn replace_sources(
    app: App,
    admin: Caller,
    Path(Named { id }): Path<Named>,
    Body(upload): Body<Upload>,
) -> Reply<HostedDomain> {
    app.slow(move |instance| instance.upload(admin.principal, &id, upload.bytes()?, false)).await.map(Json)
}

/// Add files to a domain, or replace those with the same paths
#[utoipa::path(post, path = "/api/domains/{id}/sources", tag = "domains", params(Named), request_body = Upload,
    responses((status = OK, body = HostedDomain)))]
pub(crate) async fn add_sources(
    app: App,
    admin: Caller,
    Path(Named { id }): Path<Named>,
    Body(upload): Body<Upload>,
) -> Reply<HostedDomain> {
    app.slow(move |instance| instance.upload(admin.principal, &id, upload.bytes()?, true)).await.map(Json)
}

/// Ground a domain's files, and decide on the result from now on
#[utoipa::path(post, path = "/api/domains/{id}/build", tag = "domains", params(Named),
    responses((status = OK, body = DomainBuilt)))]
pub(crate) async fn build_domain(
    app: App,
    admin: Caller,
    Path(Named { id }): Path<Named>,
) -> Reply<DomainBuilt> {
    app.slow(move |instance| instance.build_hosted(admin.principal, &id)).await.map(Json)
}

/// List what a domain knows
#[utoipa::path(get, path = "/api/domains/{id}/facts", tag = "domains", params(Named, About),
    responses((status = OK, body = Facts)))]
pub(crate) async fn list_facts(
    app: App,
    Path(Named { id }): Path<Named>,
    Query(about): Query<About>,
) -> Reply<Facts> {
    Ok(Json(Facts {
        facts: app
            .slow(move |instance| Ok::<_, Problem>(instance.hosted(&id)?.facts(about.entity.as_deref())?))
            .await?,
    }))
}

/// Check a domain's curriculum, recording nothing
#[utoipa::path(post, path = "/api/domains/{id}/test", tag = "domains", params(Named),
    responses((status = OK, body = ExpectationSummary)))]
pub(crate) async fn test_domain(app: App, Path(Named { id }): Path<Named>) -> Reply<ExpectationSummary> {
    let (place, none) =
        (app.readings.enter()?, || Problem::new(StatusCode::CONFLICT, "the domain has no curriculum"));
    app.slow(move |instance| (instance.hosted(&id)?.test(&())?.ok_or_else(none), drop(place)).0)
        .await
        .map(Json)
}

/// Get a domain's newest policy
#[utoipa::path(get, path = "/api/domains/{id}/policy", tag = "domains", params(Named),
    responses((status = OK, body = PolicyVersion)))]
pub(crate) async fn get_policy(app: App, Path(Named { id }): Path<Named>) -> Reply<PolicyVersion> {
    let none =
        || Problem::new(StatusCode::NOT_FOUND, "the domain has no policy, so the default dispositions apply");
    app.quick(move |instance| instance.newest_policy(&id)?.ok_or_else(none)).await.map(Json)
}

/// Put a policy in force
///
/// The body is an `earl-domain-policy/1` document. One that equals the newest is no new version.
#[utoipa::path(put, path = "/api/domains/{id}/policy", tag = "domains", params(Named, Base),
    request_body(content = Object, example = json!({"format": "earl-domain-policy/1", "name": "defaults"})),
    responses((status = OK, body = PolicyPut)))]
pub(crate) async fn put_policy(
    app: App,
    admin: Caller,
    Path(Named { id }): Path<Named>,
    Query(Base { base_version }): Query<Base>,
    Body(document): Body<Value>,
) -> Reply<PolicyPut> {
    let (newest, warnings) =
        app.slow(move |instance| instance.put_policy(admin.principal, &id, &document, base_version)).await?;
    Ok(Json(PolicyPut { newest, warnings }))
}

/// List every policy that a domain has had
#[utoipa::path(get, path = "/api/domains/{id}/policy/versions", tag = "domains", params(Named),
    responses((status = OK, body = PolicyVersions)))]
pub(crate) async fn list_policy_versions(app: App, Path(Named { id }): Path<Named>) -> Reply<PolicyVersions> {
    Ok(Json(PolicyVersions { versions: app.quick(move |instance| instance.policy_versions(&id)).await? }))
}
