//! Reading, exporting and sealing the chain.

use axum::{
    Json,
    extract::{Path, Query},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use onus_history::{AuditNeeds, ExportFormat, Page, Selection, export_archive, export_records};
use onus_instance::{Instance, Token};
use onus_ledger::{Committed, Record, Rotation};
use onus_records::{AdminAction, Seq};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    App, Caller, Reply,
    paging::{Filter, moment},
    streaming::download,
};
use crate::problem::Problem;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(crate) struct Stretch {
    /// `jsonl`, the default, which alone can be verified; `csv`; or `oscal`.
    #[serde(default)]
    #[param(value_type = Option<String>, pattern = "^(jsonl|csv|oscal)$")]
    format: ExportFormat,
    /// The first record.
    from: Option<u64>,
    /// The last record.
    to: Option<u64>,
    /// Start at this date (in UTC) or RFC 3339 time.
    since: Option<String>,
    /// End before this date or time.
    until: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub(crate) struct Period {
    /// Start at this date (in UTC) or RFC 3339 time.
    since: Option<String>,
    /// End before this date or time.
    until: Option<String>,
}

impl Period {
    fn selection(self) -> Result<Selection, Problem> {
        let (since, until) = (moment("since", self.since)?, moment("until", self.until)?);
        Ok(Selection { since, until, ..Selection::default() })
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Needs {
    #[serde(flatten)]
    needs: AuditNeeds,
    /// The model that this server reads with, where a domain names no other.
    usual_reader: String,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Checkpointed {
    /// None if the last record already was a checkpoint.
    record: Option<Committed>,
}

/// List records
///
/// A caller sees only its own.
#[utoipa::path(get, path = "/api/records", tag = "chain", params(Filter), responses((status = OK, body = Page)))]
pub(crate) async fn list_records(app: App, token: Caller, Query(filter): Query<Filter>) -> Reply<Page> {
    let (search, limit) = filter.search(&token)?;
    app.quick(move |instance| search.page(&*instance.ledger().snapshot()?, limit)).await.map(Json)
}

/// Get a record, as its line in an export
#[utoipa::path(get, path = "/api/records/{seq}", tag = "chain", params(("seq", description = "Its position", example = 0)),
    responses((status = OK, body = Object)))]
pub(crate) async fn get_record(
    app: App,
    token: Caller,
    Path(seq): Path<u64>,
) -> Result<impl IntoResponse, Problem> {
    Ok(line(&app.quick(move |instance| visible_record(instance, &token, seq)).await?))
}

pub(super) fn visible_record(instance: &Instance, token: &Token, seq: u64) -> Result<Record, Problem> {
    let record = instance.ledger().snapshot()?.record(Seq(seq))?.filter(|record| token.may_read(record));
    record.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, format!("there is no record {seq}")))
}

pub(super) fn line(record: &Record) -> impl IntoResponse + use<> {
    ([(header::CONTENT_TYPE, "application/json")], record.line())
}

/// Stream the chain, or a stretch of it, from one snapshot
#[utoipa::path(get, path = "/api/export", tag = "chain", params(Stretch),
    responses((status = OK, content((String = "application/x-ndjson"), (String = "text/csv"), (Object = "application/json")))))]
pub(crate) async fn export(app: App, Query(stretch): Query<Stretch>) -> Result<Response, Problem> {
    let Stretch { format, from, to, since, until } = stretch;
    let selection = Selection { from, to, since: moment("since", since)?, until: moment("until", until)? };
    selection.check()?;
    let (file_name, media_type) = match format {
        ExportFormat::Csv => ("chain.csv", "text/csv"),
        ExportFormat::Oscal => ("assessment-results.json", "application/json"),
        ExportFormat::Jsonl => ("chain.jsonl", "application/x-ndjson"),
    };
    download(&app, file_name, media_type, move |chain, out| {
        export_records(chain, &selection, format, out, &()).map(drop)
    })
}

/// Stream a bundle as a tar archive, for `onus audit`
#[utoipa::path(get, path = "/api/export/bundle", tag = "chain", params(Period),
    responses((status = OK, body = String, content_type = "application/x-tar")))]
pub(crate) async fn export_bundle(app: App, Query(period): Query<Period>) -> Result<Response, Problem> {
    let (instance, selection) = (std::sync::Arc::clone(&app.instance), period.selection()?);
    // Once the archive has begun, there is no way left to say why it cannot be made.
    app.quick(move |instance| selection.check_holds_records(&*instance.ledger().snapshot()?)).await?;
    download(&app, "bundle.tar", "application/x-tar", move |chain, out| {
        export_archive(chain, &selection, &|head| instance.ledger().sign_head(head), out)
    })
}

/// Say what the audit of a bundle will need besides the keys
#[utoipa::path(get, path = "/api/export/needs", tag = "chain", params(Period), responses((status = OK, body = Needs)))]
pub(crate) async fn audit_needs(app: App, Query(period): Query<Period>) -> Reply<Needs> {
    let selection = period.selection()?;
    let needs =
        app.quick(move |instance| AuditNeeds::of(&*instance.ledger().snapshot()?, &selection)).await?;
    Ok(Json(Needs { needs, usual_reader: app.instance.settings().usual_reader().to_owned() }))
}

/// Write a checkpoint now
#[utoipa::path(post, path = "/api/checkpoints", tag = "chain", responses((status = OK, body = Checkpointed)))]
pub(crate) async fn checkpoint(app: App) -> Reply<Checkpointed> {
    Ok(Json(Checkpointed { record: app.slow(|instance| instance.ledger().checkpoint()).await? }))
}

/// Retire the signing key for a new one
#[utoipa::path(post, path = "/api/keys/rotate", tag = "chain", responses((status = OK, body = Rotation)))]
pub(crate) async fn rotate_key(app: App, admin: Caller) -> Reply<Rotation> {
    if app.instance.settings().root_key.is_some() {
        return Err(Problem::new(
            StatusCode::CONFLICT,
            "under a root key, the keys that sign replace themselves",
        ));
    }
    let rotation = app.slow(move |instance| {
        instance.kernel().administer(admin.principal, |commit| commit.record(&AdminAction::KeyRotate))?;
        instance.ledger().rotate_key()
    });
    rotation.await.map(Json)
}
