//! The routes in force, and where they lead.

use std::{collections::BTreeMap, sync::Arc};

use onus_json::{Fault, Node};
use onus_masking::Masker;
use onus_providers::Provider;
use onus_routing::Routing;

/// A host's routes, with the providers behind them. A call keeps those that it began with.
#[derive(Debug)]
pub struct Routes {
    /// What ranks them.
    pub routing: Arc<Routing>,
    /// By name.
    pub providers: BTreeMap<String, Provider>,
}

impl Routes {
    pub(crate) fn read(root: &Node<'_>, masker: &Masker) -> Result<Self, Fault> {
        let mut providers = BTreeMap::new();
        for (name, table) in
            root.optional("providers").as_ref().map(Node::members).transpose()?.into_iter().flatten()
        {
            providers.insert(name.to_owned(), Provider::read(&table)?);
        }
        Ok(Self { routing: Arc::new(Routing::read(root, masker)?), providers })
    }
}
