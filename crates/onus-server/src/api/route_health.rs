//! How this server finds its routes, and what an administrator can do about it.

use axum::{Json, http::StatusCode};
use onus_gateway::{Probed, RouteHealth, probe};
use onus_instance::Routes;
use onus_records::AdminAction;
use onus_routing::Route;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{App, Caller, Reply};
use crate::{body::Body, problem::Problem};

#[derive(Serialize, ToSchema)]
pub(crate) struct RoutesHealth {
    /// Each has its `route`, the seconds left of any breaker, disablement or pause, and its moving averages.
    #[schema(value_type = Vec<Object>)]
    routes: Vec<RouteHealth>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct OneRoute {
    /// `PROVIDER/FAMILY`.
    route: String,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct RouteCheck {
    /// One for each endpoint, as from `onus providers check --json`.
    #[schema(value_type = Vec<Object>)]
    routes: Vec<Probed>,
}

/// Get what this server has observed of each route
#[utoipa::path(get, path = "/api/routing/health", tag = "gateway", responses((status = OK, body = RoutesHealth)))]
pub(crate) async fn routes_health(app: App) -> Json<RoutesHealth> {
    Json(RoutesHealth { routes: app.gateway.health() })
}

/// Have this server forget a route's failures, with its provider's breaker
#[utoipa::path(post, path = "/api/routing/reset", tag = "gateway", request_body = OneRoute,
    responses((status = OK, body = RoutesHealth)))]
pub(crate) async fn reset_route(app: App, admin: Caller, Body(named): Body<OneRoute>) -> Reply<RoutesHealth> {
    let routes = app.instance.routes();
    let (route, action) = (named.among(&routes)?, AdminAction::RouteReset { route: named.route.clone() });
    app.slow(move |instance| {
        instance.kernel().administer(admin.principal, move |commit| commit.record(&action))
    })
    .await?;
    app.gateway.reset(route);
    Ok(routes_health(app).await)
}

/// Send a route a request of a few tokens, which its provider charges for, and say what is wrong with it
#[utoipa::path(post, path = "/api/routing/check", tag = "gateway", request_body = OneRoute,
    responses((status = OK, body = RouteCheck)))]
pub(crate) async fn check_route(app: App, Body(named): Body<OneRoute>) -> Reply<RouteCheck> {
    let routes = app.instance.routes();
    let name = named.among(&routes)?.name();
    let probed = probe(&routes, &app.instance.settings().masker, |route| route.name() == name, || {}).await;
    let failed =
        |error| Problem::logged(StatusCode::INTERNAL_SERVER_ERROR, "the route cannot be tried", error);
    Ok(Json(RouteCheck { routes: probed.map_err(failed)? }))
}

impl OneRoute {
    fn among<'r>(&self, routes: &'r Routes) -> Result<&'r Route, Problem> {
        let found = routes.routing.catalog().routes.iter().find(|route| route.name() == self.route);
        found.ok_or_else(|| {
            Problem::new(StatusCode::NOT_FOUND, format!("there is no route \"{:.200}\"", self.route))
        })
    }
}
