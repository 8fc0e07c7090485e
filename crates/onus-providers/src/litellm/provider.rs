//! The provider behind one of LiteLLM's deployments.

use std::env;

use onus_json::Node;
use serde_json::{Map, Value};

use super::Settings;
use crate::Provider;

pub(super) const ENTRA_SWITCH: &str = "enable_azure_ad_token_refresh";
const FROM_ENVIRONMENT: &str = "os.environ/";

/// The vendors that speak OpenAI's dialect: LiteLLM's prefix, the address, and the variable that it takes a key from.
const COMPATIBLE: [(&str, &str, &str); 17] = [
    ("openai", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    ("cerebras", "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
    ("deepinfra", "https://api.deepinfra.com/v1/openai", "DEEPINFRA_API_KEY"),
    ("deepseek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    ("fireworks_ai", "https://api.fireworks.ai/inference/v1", "FIREWORKS_AI_API_KEY"),
    ("groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    ("mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    ("nvidia_nim", "https://integrate.api.nvidia.com/v1", "NVIDIA_NIM_API_KEY"),
    ("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    ("perplexity", "https://api.perplexity.ai", "PERPLEXITYAI_API_KEY"),
    ("sambanova", "https://api.sambanova.ai/v1", "SAMBANOVA_API_KEY"),
    ("together_ai", "https://api.together.xyz/v1", "TOGETHERAI_API_KEY"),
    ("xai", "https://api.x.ai/v1", "XAI_API_KEY"),
    ("hosted_vllm", "", ""),
    ("litellm_proxy", "", ""),
    ("lm_studio", "", ""),
    ("openai_like", "", ""),
];

pub(super) struct Deployment {
    /// LiteLLM's name for who serves it.
    pub(super) vendor: String,
    /// The model as the configuration and the price list name it, without the vendor.
    pub(super) listed: String,
    /// The model as the provider names it.
    pub(super) model: String,
    /// Its `[providers.NAME]`.
    pub(super) table: Value,
}

/// A table that is being written from a deployment's parameters.
struct Table<'a> {
    keys: Map<String, Value>,
    params: &'a mut Settings,
    notes: &'a mut Vec<String>,
}

impl Deployment {
    pub(super) fn read(params: &mut Settings, notes: &mut Vec<String>) -> Result<Self, String> {
        let mut table = Table { keys: Map::new(), params, notes };
        let named = table.setting("model", "")?.ok_or("it has no model")?;
        let (vendor, listed) = match (table.params.text("custom_llm_provider"), named.split_once('/')) {
            (Some(vendor), _) => {
                let listed = named.strip_prefix(&format!("{vendor}/")).unwrap_or(&named).to_owned();
                (vendor, listed)
            }
            (None, Some((vendor, listed))) => (vendor.to_owned(), listed.to_owned()),
            (None, None) => (vendor_of(&named)?.to_owned(), named),
        };
        if listed.contains('*') {
            return Err("a catalog names each model, so list those that the wildcard stands for".to_owned());
        }
        let model = match vendor.as_str() {
            "anthropic" => table.anthropic(&listed),
            "azure" | "azure_ai" => table.azure(&vendor, &listed),
            "bedrock" => table.bedrock(&listed),
            "vertex_ai" | "vertex_ai_beta" => table.vertex(&listed),
            "gemini" => table.gemini(&listed),
            "ollama" | "ollama_chat" => table.ollama(&listed),
            _ => table.compatible(&vendor, &listed),
        }?;
        table.headers();
        let table = Value::from(table.keys);
        Provider::read(&Node::root(&table)).map_err(|fault| fault.to_string())?;
        Ok(Self { vendor, listed, model, table })
    }
}

/// Each gives the provider's own name for the model.
impl Table<'_> {
    fn compatible(&mut self, vendor: &str, model: &str) -> Result<String, String> {
        let known = COMPATIBLE.iter().find(|(name, ..)| *name == vendor);
        let (_, usual, variable) =
            known.ok_or_else(|| format!("Onus has no provider like \"{vendor:.40}\""))?;
        let given = self.setting("api_base", "")?;
        let variable = self.vendors_key(variable, given.is_some());
        let base = given.or_else(|| Some((*usual).to_owned()).filter(|it| !it.is_empty()));
        self.set([("kind", "openai"), ("base_url", &base.ok_or("it has no api_base")?)]);
        self.key(variable, vendor);
        Ok(model.trim_start_matches("responses/").to_owned())
    }

    fn ollama(&mut self, model: &str) -> Result<String, String> {
        let base = self.setting("api_base", "")?.unwrap_or_else(|| "http://localhost:11434".to_owned());
        self.set([("kind", "openai"), ("base_url", &versioned(&base))]);
        self.key("", "ollama");
        Ok(model.to_owned())
    }

    fn anthropic(&mut self, model: &str) -> Result<String, String> {
        let given = self.setting("api_base", "")?;
        let base = given.as_deref().unwrap_or("https://api.anthropic.com").trim_end_matches("/messages");
        self.set([("kind", "anthropic"), ("base_url", &versioned(base))]);
        let variable = self.vendors_key("ANTHROPIC_API_KEY", given.is_some());
        self.key(variable, "anthropic");
        Ok(model.to_owned())
    }

    fn gemini(&mut self, model: &str) -> Result<String, String> {
        self.set([("kind", "gemini")]);
        if let Some(base) = self.setting("api_base", "")? {
            self.set([("base_url", &format!("{}/openai", base.trim_end_matches('/')))]);
        }
        self.key("GEMINI_API_KEY", "gemini");
        Ok(model.to_owned())
    }

    fn azure(&mut self, vendor: &str, model: &str) -> Result<String, String> {
        let prefix = vendor.to_uppercase();
        let base = self.setting("api_base", &format!("{prefix}_API_BASE"))?.ok_or("it has no api_base")?;
        let ends = ["/openai/deployments", "/anthropic", "/models"];
        let resource =
            ends.iter().find_map(|it| base.split_once(it)).map_or(&*base, |(resource, _)| resource);
        self.set([("kind", "azure"), ("base_url", resource)]);
        let version =
            self.setting("api_version", "")?.filter(|it| it.starts_with(|c: char| c.is_ascii_digit()));
        match version.filter(|_| vendor == "azure") {
            _ if vendor == "azure_ai" && model.contains("claude") => self.set([("dialect", "anthropic")]),
            Some(version) => {
                self.set([("api_version", &version)]);
                // The API of September 2024 was the first to know the newer name.
                if version.as_str() < "2024-09" {
                    self.set([("limit_member", "max_tokens")]);
                }
            }
            None => {}
        }
        let entra = [
            ("tenant_id", "AZURE_TENANT_ID"),
            ("client_id", "AZURE_CLIENT_ID"),
            ("client_secret", "AZURE_CLIENT_SECRET"),
        ];
        let uses_entra = self.params.take(ENTRA_SWITCH).is_some_and(|it| it == true);
        if !(self.chain(&entra) || uses_entra) || self.params.members.contains_key("api_key") {
            self.key(&format!("{prefix}_API_KEY"), vendor);
        }
        Ok(model.rsplit('/').next().unwrap_or(model).to_owned())
    }

    fn bedrock(&mut self, model: &str) -> Result<String, String> {
        let model = ["converse/", "invoke/"].iter().find_map(|it| model.strip_prefix(it)).unwrap_or(model);
        let (own_region, model) = match model.split_once('/') {
            Some((region, model)) if !region.contains([':', '.']) && region.contains('-') => {
                (Some(region), model)
            }
            _ => (None, model),
        };
        let dialect = match model {
            _ if model.contains("anthropic.") => "anthropic",
            _ if model.contains("openai.") => "openai",
            _ => {
                return Err(
                    "Onus reaches Bedrock's Anthropic and OpenAI models, and this names neither".to_owned()
                );
            }
        };
        let region =
            self.setting("aws_region_name", "AWS_REGION_NAME")?.or_else(|| env::var("AWS_REGION").ok());
        let region = own_region.map(str::to_owned).or(region);
        self.set([
            ("kind", "bedrock"),
            ("dialect", dialect),
            ("region", &region.ok_or("it has no aws_region_name")?),
        ]);
        for (param, key) in [("aws_profile_name", "profile"), ("aws_bedrock_runtime_endpoint", "base_url")] {
            self.setting(param, "")?.iter().for_each(|value| self.set([(key, value)]));
        }
        if self.params.members.contains_key("aws_role_name") {
            return Err(
                "it assumes a role: put that in an AWS profile, and give it as aws_profile_name".to_owned()
            );
        }
        self.key("", "bedrock");
        self.chain(&[
            ("aws_access_key_id", "AWS_ACCESS_KEY_ID"),
            ("aws_secret_access_key", "AWS_SECRET_ACCESS_KEY"),
            ("aws_session_token", "AWS_SESSION_TOKEN"),
        ]);
        Ok(self.setting("model_id", "")?.unwrap_or_else(|| model.to_owned()))
    }

    fn vertex(&mut self, model: &str) -> Result<String, String> {
        let project =
            self.setting("vertex_project", "VERTEXAI_PROJECT")?.or(self.setting("vertex_ai_project", "")?);
        let region =
            self.setting("vertex_location", "VERTEXAI_LOCATION")?.or(self.setting("vertex_ai_location", "")?);
        let is_claude = model.starts_with("claude");
        self.set([
            ("kind", "vertex"),
            ("dialect", if is_claude { "anthropic" } else { "openai" }),
            ("project", &project.ok_or("it has no vertex_project")?),
            ("region", region.as_deref().unwrap_or("us-central1")),
        ]);
        self.chain(&[("vertex_credentials", "GOOGLE_APPLICATION_CREDENTIALS")]);
        Ok(if is_claude || model.contains('/') { model.to_owned() } else { format!("google/{model}") })
    }

    fn set<const N: usize>(&mut self, keys: [(&str, &str); N]) {
        self.keys.extend(keys.map(|(key, value)| (key.to_owned(), value.into())));
    }

    /// A parameter that is no secret. `onus.toml` holds its value, so one in a variable is read now.
    fn setting(&mut self, param: &str, usual_variable: &str) -> Result<Option<String>, String> {
        let Some(text) = self.params.text(param) else {
            return Ok(Some(usual_variable).filter(|it| !it.is_empty()).and_then(|it| env::var(it).ok()));
        };
        let value = match text.strip_prefix(FROM_ENVIRONMENT) {
            Some(name) => {
                env::var(name).map_err(|_| format!("its {param} is in {name:.80}, which is not set here"))?
            }
            None => text,
        };
        if value.contains("://") && value.contains('?') {
            return Err(format!("its {param} has a query, which may be a secret; give that in query_env"));
        }
        Ok(Some(value))
    }

    /// A vendor's own key is not sent to another address unless someone says so.
    fn vendors_key<'v>(&mut self, variable: &'v str, is_elsewhere: bool) -> &'v str {
        if is_elsewhere && !variable.is_empty() && !self.params.members.contains_key("api_key") {
            self.notes.push(format!(
                "it has an api_base and no api_key; if {variable} is meant for it, set api_key_env"
            ));
        }
        if is_elsewhere { "" } else { variable }
    }

    fn key(&mut self, usual_variable: &str, vendor: &str) {
        let variable = match self.params.text("api_key") {
            None => usual_variable.to_owned(),
            Some(key) if ["", "none", "empty"].contains(&&*key.to_lowercase()) => String::new(),
            Some(key) => key.strip_prefix(FROM_ENVIRONMENT).map(str::to_owned).unwrap_or_else(|| {
                // Two keys that are written out may differ, so each has a variable of its own.
                let entry: String = self
                    .params
                    .place
                    .chars()
                    .take_while(|c| *c != ' ')
                    .filter(char::is_ascii_digit)
                    .collect();
                let variable = format!("{}_API_KEY_{entry}", vendor.to_uppercase());
                self.notes
                    .push(format!("its api_key is written out, and was not copied: put it in {variable}"));
                variable
            }),
        };
        if !variable.is_empty() {
            self.set([("api_key_env", &variable)]);
        }
    }

    /// A cloud's chain reads only its own variables. Gives whether the deployment has any of these parameters.
    fn chain(&mut self, variables: &[(&str, &str)]) -> bool {
        let given = variables
            .iter()
            .filter_map(|(param, variable)| Some((param, variable, self.params.text(param)?)));
        let given: Vec<_> = given.collect();
        let other = given
            .iter()
            .filter(|(_, variable, value)| value.strip_prefix(FROM_ENVIRONMENT) != Some(variable));
        self.notes.extend(
            other.map(|(param, variable, _)| format!("its {param} was not copied: put it in {variable}")),
        );
        !given.is_empty()
    }

    fn headers(&mut self) {
        let mut variables = Map::new();
        for param in ["extra_headers", "headers"] {
            let Some(Value::Object(headers)) = self.params.take(param) else { continue };
            for (name, value) in headers {
                match value.as_str().and_then(|it| it.strip_prefix(FROM_ENVIRONMENT)) {
                    Some(variable) => _ = variables.insert(name, variable.into()),
                    None => self.notes.push(format!(
                        "its header {name:.80} is written out, and was not copied: name a variable in headers_env"
                    )),
                }
            }
        }
        self.keys.extend((!variables.is_empty()).then(|| ("headers_env".to_owned(), variables.into())));
    }
}

/// LiteLLM knows a few models without a prefix.
fn vendor_of(model: &str) -> Result<&'static str, String> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| model.starts_with(prefix));
    match model {
        _ if starts(&["gpt-", "chatgpt-", "o1", "o3", "o4", "text-embedding-", "ft:"]) => Ok("openai"),
        _ if starts(&["claude-"]) => Ok("anthropic"),
        _ if starts(&["gemini-"]) => Ok("vertex_ai"),
        _ if model.contains("anthropic.") => Ok("bedrock"),
        _ => Err("its model has no prefix to say who serves it, such as openai/".to_owned()),
    }
}

fn versioned(base: &str) -> String {
    format!("{}/v1", base.trim_end_matches('/').trim_end_matches("/v1"))
}
