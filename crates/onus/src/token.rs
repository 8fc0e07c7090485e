//! `onus token`.

use anyhow::Result;
use clap::Subcommand;
use onus_instance::{Token, TokenRequest};
use onus_records::{Reach, Role};
use serde_json::json;

use crate::{
    grant::GrantOptions,
    location::{Location, local_caller},
    output::{Reply, note},
    table::table,
};

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Make a token and print it, this once
    #[command(after_help = "Example:\n  onus token create --name checkout --role caller --domain payments \
                            --actor treasury_approver")]
    Create {
        /// Whose it is
        #[arg(long)]
        name: String,
        /// admin does everything; caller decides and reads its own results; auditor reads everything; reviewer reads and settles reviews
        #[arg(long)]
        role: Role,
        /// A stored domain that a caller may use, with its deployments; repeat it for more
        #[arg(long, value_name = "NAME")]
        domain: Vec<String>,
        /// Let a caller use every stored domain, and so read its sources
        #[arg(long, conflicts_with = "domain")]
        any_domain: bool,
        /// An actor that a caller may speak for; repeat it for more
        #[arg(long, value_name = "NAME")]
        actor: Vec<String>,
        /// Let a caller vouch for any actor
        #[arg(long, conflicts_with = "actor")]
        any_actor: bool,
        #[command(flatten)]
        limits: GrantOptions,
    },
    /// Let a token use files or other objects that were made at a provider outside the gateway
    #[command(after_help = "Example:\n  onus token give checkout --provider openai vs_68a1 file-9XkQ")]
    Give {
        /// Its id, or its name
        token: String,
        /// Which provider holds them
        #[arg(long, value_name = "NAME")]
        provider: String,
        /// Their ids there
        #[arg(required = true, value_name = "ID")]
        objects: Vec<String>,
    },
    /// List the tokens, without their secrets
    #[command(after_help = "Example:\n  onus token list")]
    List,
    /// Revoke a token, with effect at once
    #[command(after_help = "Example:\n  onus token revoke checkout")]
    Revoke {
        /// Its id, or its name
        token: String,
    },
}

impl Command {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        match self {
            Self::Create { name, role, domain, any_domain, actor, any_actor, limits } => {
                let instance = location.open()?;
                for name in domain.iter().filter(|name| instance.hosted_domain(name).is_err()) {
                    note(format_args!("warning: there is no stored domain {name:?} yet"));
                }
                let reach = |is_any, names| if is_any { Reach::Any } else { Reach::Only(names) };
                let (domains, actors) = (reach(any_domain, domain), reach(any_actor, actor));
                let request = TokenRequest { name, role, domains, actors, grant: limits.grant(&instance)? };
                let new = instance.create_token(local_caller(&instance)?, request)?;
                Reply::new(&new, &new.token)
            }
            Self::Give { token, provider, objects } => {
                let instance = location.open_existing()?;
                let token = instance.give_objects(local_caller(&instance)?, &token, &provider, objects)?;
                Reply::new(&token, format!("The token {} of {:?} may use them.", token.id, token.name))
            }
            Self::List => {
                let tokens = location.open_existing()?.tokens()?;
                let rows = tokens.iter().cloned().map(|token| {
                    let Token { id, name, role, domains, actors, created_at, revoked_at, .. } = token;
                    let [role, domains, actors] = [role.to_string(), domains.to_string(), actors.to_string()];
                    [id, name, role, domains, actors, created_at, revoked_at.unwrap_or_default()]
                });
                let header = ["ID", "NAME", "ROLE", "DOMAINS", "ACTORS", "CREATED", "REVOKED"];
                Reply::new(&json!({"tokens": tokens}), table(header, rows))
            }
            Self::Revoke { token } => {
                let instance = location.open_existing()?;
                let token = instance.revoke_token(local_caller(&instance)?, &token)?;
                Reply::new(&token, format!("The token {} of {:?} is revoked.", token.id, token.name))
            }
        }
    }
}
