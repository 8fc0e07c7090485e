//! What the clouds' libraries need of this machine: its files, programs, network and cryptography.

use std::{process::Stdio, sync::LazyLock, time::Duration};

use bytes::Bytes;
use onus_http::HttpError;
use reqsign_core::{
    CommandExecute, CommandOutput, Context, Error, FileRead, HttpSend, OsEnv, Result, Sleep,
    crypto::CryptoProvider,
};
use ring::{digest, hmac, rand::SystemRandom, signature};
use rustls_pki_types::{PrivateKeyDer, pem::PemObject};

/// Off its cloud, a metadata service's address does not answer at all.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const TIMEOUT: Duration = Duration::from_secs(15);

/// It keeps no connection, since its callers are on different runtimes, and an hour apart.
static CLIENT: LazyLock<std::result::Result<reqwest::Client, HttpError>> = LazyLock::new(|| {
    let client = onus_http::builder()?.connect_timeout(CONNECT_TIMEOUT).timeout(TIMEOUT);
    Ok(client.pool_max_idle_per_host(0).build()?)
});

#[derive(Debug)]
pub(crate) struct Host;

impl Host {
    pub(crate) fn context() -> Context {
        let context = Context::new().with_env(OsEnv).with_file_read(Self).with_command_execute(Self);
        context.with_http_send(Self).with_sleep(Self).with_crypto(Self)
    }
}

impl HttpSend for Host {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        let failed = |error| unexpected(HttpError::from(error));
        let client = CLIENT.as_ref().map_err(unexpected)?;
        let answer = client.execute(request.try_into().map_err(failed)?).await.map_err(failed)?;
        let mut reply = http::Response::new(Bytes::new());
        (*reply.status_mut(), *reply.headers_mut()) = (answer.status(), answer.headers().clone());
        *reply.body_mut() = answer.bytes().await.map_err(failed)?;
        Ok(reply)
    }
}

impl FileRead for Host {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        tokio::fs::read(path).await.map_err(|error| unexpected(format!("{path}: {error}")).with_source(error))
    }
}

impl CommandExecute for Host {
    async fn command_execute<'a>(&'a self, program: &'a str, args: &'a [&'a str]) -> Result<CommandOutput> {
        let mut command = tokio::process::Command::new(program);
        let output = command.args(args).stdin(Stdio::null()).kill_on_drop(true).output();
        let output = tokio::time::timeout(4 * TIMEOUT, output).await.map_err(unexpected)?;
        let output = output.map_err(|error| Error::command_unavailable(format!("{program}: {error}")))?;
        let status = output.status.code().unwrap_or(-1);
        Ok(CommandOutput { status, stdout: output.stdout, stderr: output.stderr })
    }
}

impl Sleep for Host {
    async fn sleep(&self, duration: Duration) -> Result<()> {
        tokio::time::sleep(duration).await;
        Ok(())
    }
}

impl CryptoProvider for Host {
    /// AWS names the files of its sign-on cache by this.
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        sized(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        sized(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }

    fn rsa_pkcs1v15_sha256_sign(&self, private_key_pem: &[u8], message: &[u8]) -> Result<Vec<u8>> {
        let key = match PrivateKeyDer::from_pem_slice(private_key_pem) {
            Ok(PrivateKeyDer::Pkcs1(key)) => signature::RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
            Ok(key) => signature::RsaKeyPair::from_pkcs8(key.secret_der()).ok(),
            Err(_) => None,
        };
        let key = key.ok_or_else(|| Error::config_invalid("the private key is not an RSA key in PEM"))?;
        let mut signed = vec![0; key.public().modulus_len()];
        key.sign(&signature::RSA_PKCS1_SHA256, &SystemRandom::new(), message, &mut signed)
            .map_err(unexpected)?;
        Ok(signed)
    }
}

fn sized<const N: usize>(bytes: impl AsRef<[u8]>) -> Result<[u8; N]> {
    bytes.as_ref().try_into().map_err(unexpected)
}

fn unexpected(cause: impl ToString) -> Error {
    Error::unexpected(cause.to_string())
}
