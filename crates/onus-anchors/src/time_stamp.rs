//! Asking an authority for an RFC 3161 time-stamp of a checkpoint's hash.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{Method, Uri};
use onus_credentials::Variable;
use onus_json::Digest;
use onus_ledger::random;
use onus_timestamp::{Token, request};
use serde_json::{Value, json};

use crate::{error::Failure, http::send};

/// Room for a long chain of certificates.
const MAX_REPLY_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub(crate) struct Authority {
    pub(crate) url: Uri,
    pub(crate) authorization: Option<Variable>,
}

impl Authority {
    /// Has `hash` stamped, and gives the proof. Only an auditor has roots to check it by, so its time is not copied out.
    pub(crate) fn stamp(&self, hash: Digest) -> Result<Value, Failure> {
        let nonce = u64::from_be_bytes(random().map_err(Failure::unsent)?);
        let authorization = self.authorization.as_ref().map(Variable::value).transpose()?;
        let headers = authorization.iter().map(|value| ("authorization", value.as_str()));
        let headers = headers.chain([("content-type", "application/timestamp-query")]);
        let body = request(hash.as_bytes(), nonce).map_err(Failure::unsent)?;
        let reply = send(Method::POST, &self.url.to_string(), headers, &body, MAX_REPLY_BYTES)?;
        if !reply.status().is_success() {
            let status = reply.status().as_u16();
            return Err(Failure::Status { method: Method::POST, status, code: String::new(), hint: "" });
        }
        let token = Token::read(reply.body())?;
        if (Digest::from(token.hash), token.nonce) != (hash, Some(nonce)) {
            return Err(Failure::OtherRequest);
        }
        Ok(json!({"reply": BASE64_STANDARD.encode(reply.body())}))
    }
}
