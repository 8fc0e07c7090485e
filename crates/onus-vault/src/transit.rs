//! A key in the transit engine of Vault or OpenBao.

use std::{
    collections::BTreeMap,
    fs,
    num::NonZeroU32,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use onus_credentials::Variable;
use onus_http::HttpError;
use onus_json::{Fault, Node, deserialize};
use onus_ledger::Vault;
use reqwest::{Method, Url, blocking::ClientBuilder};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use zeroize::Zeroizing;

use crate::COMMON_KEYS;

const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug)]
struct Transit {
    url: Url,
    namespace: Option<String>,
    mount: String,
    key: String,
    /// The vault may rotate its key, and the chain knows one version.
    version: NonZeroU32,
    token: Token,
}

#[derive(Debug)]
enum Token {
    Variable(Variable),
    /// An agent keeps it fresh.
    File(PathBuf),
}

#[derive(Deserialize)]
struct Reply<T> {
    data: Option<T>,
    #[serde(default)]
    errors: Vec<String>,
}

pub(crate) fn read(table: &Node<'_>, folder: &Path) -> Result<Arc<dyn Vault>, Fault> {
    let own = ["url", "namespace", "mount", "version", "token_env", "token_file"];
    table.only_keys(&[&COMMON_KEYS[..], &own].concat())?;
    let text = |key| table.optional(key).map(|it| it.string().map(str::to_owned)).transpose();
    let token = match (Variable::optional(table, "token_env")?, text("token_file")?) {
        (Some(variable), None) => Token::Variable(variable),
        (None, Some(file)) => Token::File(folder.join(file)),
        _ => return Err(table.fault("give one of token_env and token_file")),
    };
    let version = table.optional("version").as_ref().map(deserialize).transpose()?;
    let url = table.required("url")?;
    Ok(Arc::new(Transit {
        url: onus_http::confidential_url(url.string()?).map_err(|cause| url.fault(cause))?,
        namespace: text("namespace")?,
        mount: text("mount")?.unwrap_or_else(|| "transit".to_owned()),
        key: table.required("key")?.string()?.to_owned(),
        version: version.unwrap_or(NonZeroU32::MIN),
        token,
    }))
}

impl Vault for Transit {
    fn public_key(&self) -> Result<[u8; 32], String> {
        #[derive(Deserialize)]
        struct Key {
            #[serde(rename = "type")]
            kind: String,
            keys: BTreeMap<NonZeroU32, Value>,
        }

        let Key { kind, keys } = self.call(Method::GET, "keys", None)?;
        if kind != "ed25519" {
            return Err(format!("{:?} is of the type {kind:.40}, and must be ed25519", self.key));
        }
        let public = keys.get(&self.version).and_then(|it| decoded(it.get("public_key")?.as_str()?));
        public.ok_or_else(|| format!("{:?} has no version {} with a public half", self.key, self.version))
    }

    fn sign(&self, message: &[u8]) -> Result<[u8; 64], String> {
        #[derive(Deserialize)]
        struct Signed {
            signature: String,
        }

        let request = json!({"input": BASE64_STANDARD.encode(message), "key_version": self.version});
        let Signed { signature } = self.call(Method::POST, "sign", Some(&request))?;
        signature
            .rsplit(':')
            .next()
            .and_then(decoded)
            .ok_or_else(|| "its signature is not Ed25519's".to_owned())
    }
}

impl Transit {
    /// On a thread of its own, since a blocking client cannot run on one of a runtime's.
    fn call<T: DeserializeOwned + Send>(
        &self,
        method: Method,
        verb: &str,
        body: Option<&Value>,
    ) -> Result<T, String> {
        let called = thread::scope(|scope| scope.spawn(|| self.call_here(method, verb, body)).join());
        called.unwrap_or_else(|_| Err("the call panicked".to_owned()))
    }

    fn call_here<T: DeserializeOwned>(
        &self,
        method: Method,
        verb: &str,
        body: Option<&Value>,
    ) -> Result<T, String> {
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().push("v1").extend(self.mount.split('/')).extend([verb, &self.key]);
        }
        let (token, path) = (self.token()?, url.path().to_owned());
        let send = || -> Result<_, HttpError> {
            let client = ClientBuilder::from(onus_http::builder()?).timeout(TIMEOUT).build()?;
            let mut request = client.request(method, url).bearer_auth(token.trim());
            if let Some(namespace) = &self.namespace {
                request = request.header("x-vault-namespace", namespace);
            }
            let answer = request.body(body.map(Value::to_string).unwrap_or_default()).send()?;
            Ok((answer.status(), answer.bytes()?))
        };
        let (status, body) = send().map_err(|cause| format!("it could not be reached: {cause}"))?;
        match serde_json::from_slice(&body) {
            Ok(Reply { data: Some(data), .. }) if status.is_success() => Ok(data),
            reply => {
                let said = reply.map(|it| it.errors.join(" ").replace(token.trim(), "")).unwrap_or_default();
                let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
                Err(format!("{path} answered {status}. {said:.200}").trim_end().to_owned())
            }
        }
    }

    fn token(&self) -> Result<Zeroizing<String>, String> {
        match &self.token {
            Token::Variable(variable) => variable.value().map_err(|error| error.to_string()),
            Token::File(path) => fs::read_to_string(path)
                .map(Zeroizing::new)
                .map_err(|error| format!("{}: {error}", path.display())),
        }
    }
}

fn decoded<const N: usize>(text: &str) -> Option<[u8; N]> {
    BASE64_STANDARD.decode(text).ok()?.try_into().ok()
}
