//! Every route, with who may use it. The OpenAPI document is made from the same table, so neither can
//! have a route that the other lacks.

use std::sync::Arc;

use axum::{Extension, Router, middleware::from_fn_with_state};
use onus_domain::MAX_DOMAIN_BYTES;
use utoipa::{
    OpenApi,
    openapi::{
        Content, Ref, ResponseBuilder,
        path::Operation,
        security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme},
    },
};
use utoipa_axum::{
    router::{OpenApiRouter, UtoipaMethodRouter},
    routes,
};

use crate::{
    access::{
        Access::{self, *},
        authorize,
    },
    api::{
        backtest, chain, decisions, deployments, domains, evidence, insight, packages, reviewers, reviews,
        route_health, sign_on, tokens, trials, upkeep,
    },
    body::BodyLimits,
    console, gateway,
    observe::observe,
    probes,
    problem::{self, Problem},
    service::Service,
};

const SCHEME: &str = "token";
/// Anyone may send this much.
const SIGN_ON_BYTES: usize = 16 << 10;

type Route = UtoipaMethodRouter<Arc<Service>>;

fn table(limits: BodyLimits) -> Vec<(Access, Route)> {
    // JSON may spell a domain's text at more than its own length.
    let upload = BodyLimits { bytes: limits.bytes.max(MAX_DOMAIN_BYTES / 2 * 3), time: 10 * limits.time };
    let call = BodyLimits { bytes: onus_gateway::MAX_BODY_BYTES, time: 4 * limits.time };
    vec![
        (Public, routes!(probes::health)),
        (Public, routes!(probes::ready)),
        (Readers, routes!(probes::metrics)),
        (Public, routes!(evidence::openapi)),
        (Public, routes!(evidence::public_key)),
        (Readers, routes!(evidence::public_keys)),
        (Public, routes!(evidence::verifier)),
        (Public, routes!(evidence::policy_evaluator)),
        (Deciders, routes!(decisions::decide)),
        (Deciders, routes!(decisions::adjudication_run)),
        (Deciders, routes!(decisions::evaluate)),
        (Deciders, routes!(decisions::route)),
        (Deciders, routes!(decisions::replay)),
        (Deciders, routes!(decisions::verify_through_deployment)),
        (Deciders, routes!(decisions::decide_through_deployment)),
        (Readers, routes!(domains::list_domains)),
        (Admins, routes!(domains::create_domain)),
        (Readers, routes!(domains::get_domain)),
        (Admins, routes!(domains::delete_domain)),
        (Readers, routes!(domains::get_source)),
        (Admins, routes!(domains::remove_source)),
        (Readers, routes!(domains::list_sources)),
        (Admins, with_body(upload, routes!(domains::replace_sources))),
        (Admins, with_body(upload, routes!(domains::add_sources))),
        (Admins, routes!(domains::build_domain)),
        (Readers, routes!(domains::list_facts)),
        (Readers, routes!(domains::test_domain)),
        (Readers, routes!(domains::get_policy)),
        (Admins, routes!(domains::put_policy)),
        (Readers, routes!(domains::list_policy_versions)),
        (Readers, routes!(trials::try_policy)),
        (Admins, routes!(deployments::freeze_domain)),
        (Readers, routes!(deployments::list_frozen_packages)),
        (Readers, routes!(deployments::get_frozen_package)),
        (Readers, routes!(deployments::list_deployments)),
        (Admins, routes!(deployments::create_deployment)),
        (Readers, routes!(deployments::get_deployment)),
        (Readers, routes!(deployments::deployment_health)),
        (Admins, routes!(deployments::delete_deployment)),
        (Users, routes!(packages::list_packages)),
        (Users, routes!(packages::get_package)),
        (
            Users,
            with_body(BodyLimits { bytes: 4 * limits.bytes, ..limits }, routes!(packages::verify_package)),
        ),
        (Users, routes!(chain::list_records)),
        (Users, routes!(chain::get_record)),
        (Users, routes!(insight::get_ranking)),
        (Readers, routes!(insight::retry_record)),
        (Readers, routes!(insight::get_input)),
        (Readers, routes!(insight::overview)),
        (Readers, routes!(chain::export)),
        (Readers, routes!(chain::export_bundle)),
        (Readers, routes!(chain::audit_needs)),
        (Readers, routes!(backtest::backtest)),
        (Admins, routes!(chain::checkpoint)),
        (Admins, routes!(chain::rotate_key)),
        (Readers, routes!(upkeep::anchor_status)),
        (Admins, routes!(upkeep::purge)),
        (Admins, routes!(upkeep::erase_principal)),
        (AnyToken, routes!(reviews::list_reviews)),
        (AnyToken, routes!(reviews::get_review)),
        (Reviewers, routes!(reviews::give_opinion)),
        (Deciders, routes!(reviews::use_approval)),
        (Deciders, routes!(reviews::report_result)),
        (Admins, routes!(reviews::teach)),
        (Staff, routes!(reviewers::list_reviewers)),
        (Reviewers, routes!(reviewers::add_reviewer)),
        (Admins, routes!(reviewers::remove_reviewer)),
        (Public, routes!(sign_on::offer_sign_on)),
        (Public, with_body(BodyLimits { bytes: SIGN_ON_BYTES, ..limits }, routes!(sign_on::sign_on))),
        (AnyToken, routes!(tokens::session)),
        (Readers, routes!(tokens::list_tokens)),
        (Admins, routes!(tokens::create_token)),
        (Admins, routes!(tokens::revoke_token)),
        (Admins, routes!(tokens::give_objects)),
        (Deciders, with_profile(with_body(call, routes!(gateway::chat)))),
        (Deciders, with_profile(with_body(call, routes!(gateway::messages)))),
        (Deciders, with_profile(with_body(call, routes!(gateway::responses)))),
        (Deciders, with_profile(with_body(call, routes!(gateway::embeddings)))),
        (Deciders, with_profile(with_body(call, routes!(gateway::count_message_tokens)))),
        (Deciders, with_profile(with_body(call, routes!(gateway::count_response_tokens)))),
        (Deciders, with_profile(routes!(gateway::get_response))),
        (Deciders, with_profile(routes!(gateway::delete_response))),
        (Deciders, with_profile(routes!(gateway::cancel_response))),
        (Deciders, with_profile(routes!(gateway::list_response_input))),
        (Users, with_profile(routes!(gateway::models))),
        (Users, with_profile(routes!(gateway::model))),
        (Users, with_profile(routes!(gateway::pinned_model))),
        (Readers, routes!(insight::get_routing)),
        (Readers, routes!(route_health::routes_health)),
        (Admins, routes!(route_health::reset_route)),
        (Admins, routes!(route_health::check_route)),
        (Readers, routes!(trials::try_route)),
        (Deciders, routes!(gateway::rank)),
        (Admins, routes!(gateway::reload_routing)),
    ]
}

#[derive(OpenApi)]
#[openapi(info(title = "Onus"), components(schemas(Problem)))]
struct Document;

pub(crate) fn router(service: &Arc<Service>) -> Router {
    let mut document = Document::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme(SCHEME, bearer);

    let mut router = OpenApiRouter::with_openapi(document);
    for (access, (schemas, mut paths, handler)) in table(service.limits.body()) {
        let items = paths.paths.values_mut();
        let operations =
            items.flat_map(|item| [&mut item.get, &mut item.post, &mut item.put, &mut item.delete]);
        operations.flatten().for_each(|operation| describe(operation, access));
        let guarded = handler.route_layer(from_fn_with_state((Arc::clone(service), access), authorize));
        router = router.routes((schemas, paths, guarded));
    }
    let (router, document) = router.split_for_parts();
    service.openapi.get_or_init(|| serde_json::json!(document).to_string().into());
    router
        .merge(console::router())
        .layer(from_fn_with_state(
            (Arc::clone(&service.metrics), service.traces.clone(), service.limits.body()),
            observe,
        ))
        .with_state(Arc::clone(service))
}

fn with_body(limits: BodyLimits, (schemas, paths, handler): Route) -> Route {
    (schemas, paths, handler.route_layer(Extension(limits)))
}

fn with_profile((schemas, mut paths, handler): Route) -> Route {
    gateway::add_profile(&mut paths);
    (schemas, paths, handler)
}

/// Adds what all operations share: their roles, and the shape of their errors.
fn describe(operation: &mut Operation, access: Access) {
    let roles = access.roles().map(|roles| roles.iter().map(ToString::to_string));
    operation.security = roles.map(|roles| vec![SecurityRequirement::new(SCHEME, roles)]);
    for (statuses, meaning) in
        [("4XX", "The request was refused"), ("5XX", "The request could not be carried out")]
    {
        let problem = Content::new(Some(Ref::from_schema_name("Problem")));
        let response = ResponseBuilder::new().description(meaning).content(problem::MEDIA_TYPE, problem);
        operation.responses.responses.entry(statuses.to_owned()).or_insert_with(|| response.build().into());
    }
}
