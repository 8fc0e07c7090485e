//! Asking a server for its tools, with the SDK's client.

use std::{io, time::Duration};

use rmcp::{
    ClientLifecycleMode, ClientServiceExt, RoleClient,
    model::{ClientJsonRpcMessage, ProtocolVersion, ServerJsonRpcMessage},
    service::ClientInitializeError,
    transport::Transport,
};
use serde_json::{Value, json};
use tokio::{sync::mpsc, time::timeout};

use crate::{
    McpError,
    link::{Link, Server},
    message::Message,
};

const MAX_PAGES: usize = 1000;
/// A command such as `npx` may first download the server.
const PATIENCE: Duration = Duration::from_secs(120);

/// The tools that `server` lists, on all its pages, as one array.
pub async fn list_tools(server: Server) -> Result<Value, McpError> {
    let Link { to_server, from_server, close, ended } = server.connect()?;
    let listed = timeout(PATIENCE, ask(Typed { to_server, from_server })).await;
    close.cancel();
    let ended = ended.await.map_err(io::Error::other)?;
    match listed.unwrap_or_else(|_| Err(format!("it took over {PATIENCE:?}"))) {
        Ok(tools) => Ok(tools),
        Err(cause) => ended.and(Err(McpError::Reply(format!("the server did not list its tools: {cause}")))),
    }
}

async fn ask(transport: Typed) -> Result<Value, String> {
    let lifecycle =
        ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None };
    let client = ().serve_with_lifecycle(transport, lifecycle).await.map_err(|cause| match cause {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => fallback.to_string(),
        cause => cause.to_string(),
    })?;
    let tools = client.list_all_tools_with_max_pages(MAX_PAGES).await.map_err(|cause| cause.to_string())?;
    Ok(json!(tools.items))
}

/// A link, as the SDK's types.
struct Typed {
    to_server: mpsc::Sender<Message>,
    from_server: mpsc::Receiver<Message>,
}

impl Transport<RoleClient> for Typed {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let to_server = self.to_server.clone();
        async move {
            let message = Message::read(&serde_json::to_string(&message)?)?;
            to_server.send(message).await.map_err(|_| io::Error::other("the server has gone"))
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            if let Ok(message) = serde_json::from_str(&self.from_server.recv().await?.text) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
