//! Reading JSON as a type, with errors that say where.

use serde::{
    Deserialize, Deserializer,
    de::{
        Error as _, IntoDeserializer, Unexpected, Visitor,
        value::{MapDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};
use serde_json::{Error, Value};
use serde_path_to_error::Segment;

use crate::{Fault, Node};

/// `node` as a `T`, or the place in it that does not fit.
pub fn deserialize<'a, T: Deserialize<'a>>(node: &Node<'a>) -> Result<T, Fault> {
    serde_path_to_error::deserialize(ByName(node.value())).map_err(|error| {
        let mut fault = node.fault(error.inner().to_string());
        for segment in error.path() {
            fault.path = match segment {
                Segment::Seq { index } => fault.path.join(*index),
                Segment::Map { key } => fault.path.join(key.as_str()),
                Segment::Enum { .. } | Segment::Unknown => break,
            };
        }
        fault
    })
}

/// A value whose structs can be read only from objects. serde would also fill one from an array, by position.
struct ByName<'a>(&'a Value);

impl<'a> Deserializer<'a> for ByName<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Value::Array(items) => SeqDeserializer::new(items.iter().map(ByName)).deserialize_any(visitor),
            Value::Object(members) => {
                let members = members.iter().map(|(name, value)| (name.as_str(), ByName(value)));
                MapDeserializer::new(members).deserialize_any(visitor)
            }
            scalar => scalar.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        if self.0.is_array() {
            return Err(Error::invalid_type(Unexpected::Other("array"), &"an object"));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.0.deserialize_newtype_struct(name, visitor)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.0.deserialize_enum(name, variants, visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        seq tuple tuple_struct map identifier
    }
}

impl<'a> IntoDeserializer<'a, Error> for ByName<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
