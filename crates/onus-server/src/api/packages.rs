//! Reading and checking evidence packages.

use std::slice;

use axum::{
    Json,
    extract::{Path, Query},
    http::{StatusCode, header},
    response::IntoResponse,
};
use onus_files::FileFault;
use onus_history::{Page, RecordSummary, Search};
use onus_instance::{Instance, Token};
use onus_kernel::KernelError;
use onus_ledger::StoredPackage;
use onus_records::{Adjudication, Evaluation, PackageId, Seq};
use onus_verify::{Keys, PackageReport, Pin};
use serde::Serialize;
use utoipa::ToSchema;

use super::{App, Caller, Reply, paging::Filter};
use crate::{body::Raw, problem::Problem};

/// A signed `earl-evidence-package/1` document.
#[derive(ToSchema)]
#[expect(dead_code, reason = "a package is served as the text that was signed; this describes it")]
pub(super) struct EvidencePackage {
    format: String,
    package_id: String,
    issued_at: String,
    /// The key that signed it.
    #[schema(value_type = Object)]
    issuer: (),
    /// The domain or deployment, and its substrate identity.
    #[schema(value_type = Object)]
    subject: (),
    /// The masked text, with any sources and expectations.
    #[schema(value_type = Object)]
    request: (),
    result: Adjudication,
    evaluation: Option<Evaluation>,
    /// The package that this one replays.
    replay_of: Option<String>,
    #[schema(value_type = Object)]
    signature: (),
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Packages {
    /// The record of each package, with its `package_id`.
    packages: Vec<RecordSummary>,
    /// The `cursor` of the next page, if there is one.
    next_cursor: Option<Seq>,
}

/// List evidence packages
///
/// A caller sees only its own.
#[utoipa::path(get, path = "/api/evidence-packages", tag = "evidence", params(Filter), responses((status = OK, body = Packages)))]
pub(crate) async fn list_packages(app: App, token: Caller, Query(filter): Query<Filter>) -> Reply<Packages> {
    let (search, limit) = filter.search(&token)?;
    let search = Search { with_package: true, ..search };
    let Page { records, next_cursor, .. } =
        app.quick(move |instance| search.page(&*instance.ledger().snapshot()?, limit)).await?;
    Ok(Json(Packages { packages: records, next_cursor }))
}

/// Get an evidence package, as it was issued
#[utoipa::path(get, path = "/api/evidence-packages/{id}", tag = "evidence",
    params(("id" = String, Path, description = "The package's id")), responses((status = OK, body = EvidencePackage)))]
pub(crate) async fn get_package(
    app: App,
    token: Caller,
    Path(id): Path<PackageId>,
) -> Result<impl IntoResponse, Problem> {
    let package = app.quick(move |instance| visible_package(instance, &token, id)).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], package.text))
}

/// Check a package, pinned to the keys that this instance has had
///
/// The answer is `{valid, checks}`, as from `onus-verify --package`. What is no package is not valid.
#[utoipa::path(post, path = "/api/evidence-packages/verify", tag = "evidence", request_body = Value,
    responses((status = OK, body = Object)))]
pub(crate) async fn verify_package(app: App, Raw(package): Raw) -> Reply<PackageReport> {
    if package.is_empty() {
        return Err(Problem::new(StatusCode::BAD_REQUEST, "the body is empty; send the package's file"));
    }
    let verify = move |instance: &Instance| {
        let public = instance.settings().folder.join("public");
        let keys = Keys::load(slice::from_ref(&public)).map_err(FileFault::of(&public))?;
        Ok::<_, FileFault>(onus_verify::verify_package(&package, Pin::AnyOf(&keys)))
    };
    app.quick(verify).await.map(Json)
}

/// Another caller's package is not found, so that its existence is not given away either.
pub(super) fn visible_package(
    instance: &Instance,
    token: &Token,
    id: PackageId,
) -> Result<StoredPackage, KernelError> {
    let record = instance.ledger().snapshot()?.record_of_package(&id.to_string())?;
    record
        .filter(|record| token.may_read(record))
        .map_or_else(|| Err(KernelError::NoPackage(id)), |_| instance.kernel().package(id))
}
