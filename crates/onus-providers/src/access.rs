//! What is added to a request so that a provider takes it.

use onus_credentials::{Aws, CredentialError, Entra, Google, Variable};
use onus_json::{Fault, Node};
use onus_routing::{Dialect, ProviderKind};
use reqwest::{
    Request,
    header::{AUTHORIZATION, HeaderName, HeaderValue},
};

use crate::{Provider, plain};

const ENTRA_SCOPE: &str = "https://cognitiveservices.azure.com/.default";
/// These frame a request, so another value could only break it.
const FRAMING: [&str; 6] =
    ["host", "content-length", "content-type", "transfer-encoding", "connection", "accept-encoding"];

#[derive(Debug)]
pub(crate) struct Access {
    /// Each with what goes before its value. A key is among them.
    headers: Vec<(HeaderName, &'static str, Variable)>,
    query: Vec<(String, Variable)>,
    cloud: Option<Cloud>,
}

/// What stands in for a key.
#[derive(Debug)]
enum Cloud {
    Aws { keys: Aws, region: String },
    Entra(Entra),
    Google(Google),
}

impl Provider {
    /// The secrets in its variables and its URL, which no message may repeat. It fails if a variable is not set.
    pub fn secrets(&self) -> Result<Vec<String>, CredentialError> {
        let Access { headers, query, .. } = &self.access;
        let variables = headers.iter().map(|(.., it)| it).chain(query.iter().map(|(_, it)| it));
        let written = self.address.query_values().map(|value| Ok(value.to_owned()));
        variables.map(|it| Ok(it.value()?.to_string())).chain(written).collect()
    }

    /// Adds its credentials to `request`, which must not change afterwards. This may first have to fetch them.
    pub async fn authorise(&self, request: &mut Request) -> Result<(), CredentialError> {
        let Access { headers, query, cloud } = &self.access;
        for (name, variable) in query {
            request.url_mut().query_pairs_mut().append_pair(name, &variable.value()?);
        }
        for (name, scheme, variable) in headers {
            request.headers_mut().insert(name, secret(scheme, &variable.value()?, name)?);
        }
        // These futures are large, and every call to any provider would copy them.
        let proof = match cloud {
            None => return Ok(()),
            Some(Cloud::Google(google)) => Box::pin(google.headers(request.url().as_str())).await?,
            Some(Cloud::Entra(entra)) => {
                [(AUTHORIZATION, secret("Bearer ", &entra.token().await?, &AUTHORIZATION)?)]
                    .into_iter()
                    .collect()
            }
            Some(Cloud::Aws { keys, region }) => {
                let keys = Box::pin(keys.keys()).await?;
                let body = request.body().and_then(|body| body.as_bytes()).unwrap_or_default();
                // A proxy may change other headers on the way.
                let signed = request
                    .headers()
                    .iter()
                    .filter(|(name, _)| *name == "content-type" || name.as_str().starts_with("x-amz"));
                let signed = signed.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
                keys.sign(("bedrock", region), (request.method(), request.url().as_str()), signed, body)?
            }
        };
        request.headers_mut().extend(proof);
        Ok(())
    }
}

impl Access {
    pub(crate) fn read(table: &Node<'_>, kind: ProviderKind, dialect: Dialect) -> Result<Self, Fault> {
        let key = Variable::optional(table, "api_key_env")?;
        let unused = ["profile", "entra_scope"].into_iter().find_map(|name| table.optional(name));
        if let Some(unused) = unused.filter(|_| key.is_some()) {
            return Err(unused.fault("this has no use beside api_key_env"));
        }
        let text = |key| table.optional(key).map(|it| it.string()).transpose();
        let cloud = match kind {
            _ if key.is_some() => None,
            ProviderKind::Azure => {
                Some(Cloud::Entra(Entra::new(text("entra_scope")?.unwrap_or(ENTRA_SCOPE))))
            }
            ProviderKind::Bedrock => {
                let region = plain(&table.required("region")?)?.to_owned();
                Some(Cloud::Aws { keys: Aws::chain(text("profile")?), region })
            }
            ProviderKind::Vertex => Some(Cloud::Google(Google::default())),
            ProviderKind::OpenAi | ProviderKind::Anthropic | ProviderKind::Gemini => None,
        };
        let (name, scheme) = match (kind, dialect) {
            (ProviderKind::Azure, Dialect::OpenAi) => ("api-key", ""),
            (ProviderKind::Azure | ProviderKind::Anthropic, _) => ("x-api-key", ""),
            (ProviderKind::Vertex, _) => ("x-goog-api-key", ""),
            (ProviderKind::OpenAi | ProviderKind::Gemini | ProviderKind::Bedrock, _) => {
                ("authorization", "Bearer ")
            }
        };
        let mut headers = Vec::from_iter(key.map(|key| (HeaderName::from_static(name), scheme, key)));
        for (name, node, variable) in variables(table, "headers_env")? {
            let name = HeaderName::try_from(name).map_err(|_| node.fault("this is not a header's name"))?;
            let is_taken =
                headers.iter().any(|(other, ..)| *other == name) || cloud.is_some() && name == AUTHORIZATION;
            if is_taken || FRAMING.contains(&name.as_str()) {
                return Err(node.fault("the gateway sets this header itself"));
            }
            headers.push((name, "", variable));
        }
        let query = variables(table, "query_env")?.into_iter().map(|(name, _, it)| (name.to_owned(), it));
        Ok(Self { headers, query: query.collect(), cloud })
    }
}

fn variables<'a>(provider: &Node<'a>, key: &str) -> Result<Vec<(&'a str, Node<'a>, Variable)>, Fault> {
    let Some(table) = provider.optional(key) else { return Ok(Vec::new()) };
    table.members()?.map(|(name, node)| Ok((name, node, Variable::required(&table, name)?))).collect()
}

fn secret(scheme: &str, text: &str, name: &HeaderName) -> Result<HeaderValue, CredentialError> {
    let mut value = HeaderValue::try_from([scheme, text].concat())
        .map_err(|_| CredentialError::NoHeader(name.to_string()))?;
    value.set_sensitive(true);
    Ok(value)
}
