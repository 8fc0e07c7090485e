//! What a host lets terms name: fields, tiers and custom transforms.

use std::{collections::BTreeMap, fmt, sync::Arc};

use onus_json::{Fault, Node, unknown};
use serde_json::{Map, Value};

use crate::field::{BoolField, CORE, Field, NumField};
use crate::{Candidate, Context};

/// A request's parameters, as an Xform sees them.
pub type Params = Map<String, Value>;

/// The observation vocabulary, the tier order and the registered transforms of one host.
#[derive(Clone, Debug)]
pub struct Schema {
    declared: BTreeMap<String, Field>,
    tiers: Vec<String>,
    customs: BTreeMap<String, Custom>,
}

impl Default for Schema {
    fn default() -> Self {
        let tiers = ["fallback", "marketplace", "partner"].map(String::from).into();
        Self { declared: BTreeMap::new(), tiers, customs: BTreeMap::new() }
    }
}

impl Schema {
    /// The core schema with what `host` adds in its optional members `fields` and `tier_order`.
    pub fn read(host: &Node<'_>) -> Result<Self, Fault> {
        let mut schema = Self::default();
        if let Some(fields) = host.optional("fields") {
            for (name, declaration) in fields.members()? {
                schema.declared.insert(name.to_owned(), read_field(name, &declaration)?);
            }
        }
        if let Some(order) = host.optional("tier_order") {
            schema.tiers.clear();
            for tier in order.items()? {
                let name = tier.string()?.to_owned();
                if schema.tiers.contains(&name) {
                    return Err(tier.fault(format!("the tier {name:?} is listed twice")));
                }
                schema.tiers.push(name);
            }
        }
        Ok(schema)
    }

    /// Lets terms name `transform` with `custom`. It must be pure, or decisions will not replay.
    pub fn register(
        &mut self,
        name: &str,
        transform: impl Fn(&mut Params, &Candidate, &Context) + Send + Sync + 'static,
    ) {
        self.customs.insert(name.to_owned(), Custom { name: name.to_owned(), apply: Arc::new(transform) });
    }

    /// Checks that `value` suits the declared field `name`.
    pub fn check_field_value(&self, name: &str, value: &Node<'_>) -> Result<(), Fault> {
        match self.declared.get(name) {
            Some(Field::Num(_)) => value.number().map(drop),
            Some(Field::Bool(_)) => boolean(value).map(drop),
            None => {
                Err(value.fault(unknown("declared field", name, self.declared.keys().map(String::as_str))))
            }
        }
    }

    /// The tier that `node` names, then the tiers above it.
    pub fn tiers_from(&self, node: &Node<'_>) -> Result<(&String, &[String]), Fault> {
        let name = node.string()?;
        let rank = self.tiers.iter().position(|tier| tier == name);
        rank.and_then(|rank| self.tiers.split_at(rank).1.split_first())
            .ok_or_else(|| node.fault(unknown("tier", name, self.tiers.iter().map(String::as_str))))
    }

    pub(crate) fn num_field(&self, node: &Node<'_>) -> Result<NumField, Fault> {
        match self.field(node)? {
            Field::Num(field) => Ok(field),
            Field::Bool(field) => Err(node.fault(format!("{:?} is a Bool field, not a Num", field.name()))),
        }
    }

    pub(crate) fn bool_field(&self, node: &Node<'_>) -> Result<BoolField, Fault> {
        match self.field(node)? {
            Field::Bool(field) => Ok(field),
            Field::Num(field) => Err(node.fault(format!("{:?} is a Num field, not a Bool", field.name()))),
        }
    }

    pub(crate) fn custom(&self, node: &Node<'_>) -> Result<Custom, Fault> {
        let name = node.string()?;
        let known = self.customs.keys().map(String::as_str);
        self.customs.get(name).cloned().ok_or_else(|| node.fault(unknown("custom transform", name, known)))
    }

    fn field(&self, node: &Node<'_>) -> Result<Field, Fault> {
        let name = node.string()?;
        self.declared
            .get(name)
            .or_else(|| CORE.iter().find(|field| field.name() == name))
            .cloned()
            .ok_or_else(|| {
                let known = CORE.iter().map(Field::name).chain(self.declared.keys().map(String::as_str));
                node.fault(unknown("field", name, known))
            })
    }
}

fn read_field(name: &str, declaration: &Node<'_>) -> Result<Field, Fault> {
    if CORE.iter().any(|field| field.name() == name) {
        return Err(declaration.fault("a core field cannot be declared again"));
    }
    if Candidate::ATTRIBUTES.contains(&name) {
        return Err(declaration.fault("this name is taken by an attribute of every candidate"));
    }
    declaration.only_keys(&["sort", "default"])?;
    let is_num = declaration.required("sort")?.choice("sort", &[("Num", true), ("Bool", false)])?;
    let default = declaration.required("default")?;
    Ok(match is_num {
        true => Field::Num(NumField::Declared(name.to_owned(), default.number()?)),
        false => Field::Bool(BoolField::Declared(name.to_owned(), boolean(&default)?)),
    })
}

fn boolean(node: &Node<'_>) -> Result<bool, Fault> {
    node.value().as_bool().ok_or_else(|| node.expected("true or false"))
}

type Transform = dyn Fn(&mut Params, &Candidate, &Context) + Send + Sync;

#[derive(Clone)]
pub(crate) struct Custom {
    pub(crate) name: String,
    pub(crate) apply: Arc<Transform>,
}

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Custom").field(&self.name).finish()
    }
}
