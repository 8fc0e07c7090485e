//! The console's files, which are part of the binary. They hold no data, so they need no token.

use axum::{
    Router,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use onus_json::Digest;

/// Nothing from another origin, nothing inline, no frame, and no way from a string to markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($name:literal)*) => {
        [$((concat!("/console/", $name), include_str!(concat!("../console/", $name)))),*]
    };
}

/// Each file has a route of its own. A wildcard would hide the gateway from a profile named `console`.
pub(crate) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let files = files![
        "icon.svg" "lib/address.js" "lib/api.js" "lib/diff.js" "lib/dom.js" "lib/drafts.js" "lib/facts.js"
        "lib/format.js" "lib/json.js" "lib/keys.js" "lib/notation.js" "lib/repeat.js" "lib/roles.js"
        "lib/sign-on.js" "main.js" "pages/access.js" "pages/check.js" "pages/decisions.js"
        "pages/deployments.js" "pages/domain.js" "pages/domains.js" "pages/export.js" "pages/overview.js"
        "pages/policies.js" "pages/record.js" "pages/review.js" "pages/reviews.js" "pages/routes.js"
        "pages/sign-in.js" "shell.js" "styles/controls.css" "styles/data.css" "styles/editor.css"
        "styles/evidence.css" "styles/layout.css" "styles/theme.css" "views/action-record.js"
        "views/answer.js" "views/arguments.js" "views/backtest.js" "views/build-state.js" "views/call.js"
        "views/chain.js" "views/changes.js" "views/chart.js" "views/claims-record.js" "views/comparison.js"
        "views/domain-files.js" "views/domain-policy.js" "views/draft.js" "views/judgement.js"
        "views/map.js" "views/new-token.js" "views/opinion.js" "views/profile.js" "views/ranking.js"
        "views/review-state.js" "views/reviewers.js" "views/route-record.js" "views/search.js"
        "views/signing-key.js" "views/traffic.js" "widgets/controls.js" "widgets/display.js"
        "widgets/editor.js" "widgets/files.js" "widgets/icons.js" "widgets/paged.js" "widgets/revealed.js"
    ];
    let page = ("/", include_str!("../console/index.html"));
    files.into_iter().chain([page]).fold(Router::new(), |router, (path, text)| {
        let tag = format!("\"{}\"", Digest::of(text));
        router.route(path, get(async move |request: HeaderMap| serve(path, text, &tag, &request)))
    })
}

fn serve(path: &str, text: &'static str, tag: &str, request: &HeaderMap) -> Response {
    let media_type = match path.rsplit_once('.') {
        Some((_, "js")) => "text/javascript; charset=utf-8",
        Some((_, "css")) => "text/css; charset=utf-8",
        Some((_, "svg")) => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, tag),
    ];
    if request.get(header::IF_NONE_MATCH).is_some_and(|held| held == tag) {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }
    (headers, text).into_response()
}
