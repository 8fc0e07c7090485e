//! What one call brings to an evaluation.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The request and the seed.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Context {
    /// What `meets_req` and `scope_matches` read.
    pub request: Request,
    /// Seeds `sample` (as 0 when absent), `jitter` and `inject_seed`.
    pub seed: Option<i64>,
}

/// The features of a request that routing reads.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Request {
    /// What the caller asks of a route.
    pub requirements: Requirements,
    /// Any image implies the need `vision`.
    pub images: Vec<Value>,
    /// Any tool implies the need `tools`.
    pub tools: Vec<Value>,
    /// The type `json_object` implies the need `json_mode`.
    pub response_format: Option<ResponseFormat>,
    /// What a scoped candidate must equal.
    pub scope: Option<String>,
}

/// The form of reply that a request asks for.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ResponseFormat {
    /// The member `type`.
    #[serde(rename = "type")]
    pub kind: String,
}

/// What a caller asks of a route.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(default)]
pub struct Requirements {
    /// Of these, `tools`, `vision`, `json_mode` and `seed` name capabilities; others are ignored.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
    /// The least context window, in tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_context: Option<f64>,
    /// The only family that will do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_family: Option<String>,
    /// The only tier that will do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<String>,
    /// `tee_required` or `no_log`; any other word asks nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub privacy: Option<String>,
    /// The least observed throughput. A route that was never observed fails it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_tok_s: Option<f64>,
}

impl Request {
    /// The needs that are listed, then those that the request implies.
    pub(crate) fn needs(&self) -> impl Iterator<Item = &str> {
        let wants_json = self.response_format.as_ref().is_some_and(|format| format.kind == "json_object");
        let implied = [
            (!self.images.is_empty(), "vision"),
            (!self.tools.is_empty(), "tools"),
            (wants_json, "json_mode"),
        ];
        let implied = implied.into_iter().filter_map(|(applies, need)| applies.then_some(need));
        self.requirements.needs.iter().map(String::as_str).chain(implied)
    }
}
