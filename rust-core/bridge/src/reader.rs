//! A serde deserializer for JavaScript's values.
//!
//! The errors of serde-wasm-bindgen's quote the value that was found, which may be a secret in the wrong
//! place, and the code that prints a float is 7 KB of a browser's download. These name the field instead.

use std::{fmt, vec};

use js_sys::{Array, Map, Number, Object, Reflect, Symbol};
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeSeed, Expected, Unexpected, Visitor};
use wasm_bindgen::prelude::*;

type Result<T> = std::result::Result<T, Mismatch>;

pub struct Reader(pub JsValue);

impl<'de> de::Deserializer<'de> for Reader {
    type Error = Mismatch;

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct identifier
    }

    /// Scalars only. The core takes no number that is not whole.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if let Some(text) = self.0.as_string() {
            visitor.visit_string(text)
        } else if let Some(flag) = self.0.as_bool() {
            visitor.visit_bool(flag)
        } else if Number::is_safe_integer(&self.0) {
            visitor.visit_i64(self.0.unchecked_into_f64() as i64)
        } else if self.0.is_null_or_undefined() {
            visitor.visit_unit()
        } else {
            Err(Mismatch::expected(&visitor))
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.0.is_null_or_undefined() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let array: Array = self.0.dyn_into().map_err(|_| Mismatch::expected(&"a list"))?;
        visitor.visit_seq(Items(array.to_vec().into_iter()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(Fields(self.entries()?.into_iter()))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, names: &[&str], visitor: V) -> Result<V::Value> {
        visitor.visit_map(Fields(self.fields(names)?.into_iter()))
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        visitor.visit_enum(MapAccessDeserializer::new(Fields(self.variant()?.into_iter())))
    }
}

impl Reader {
    /// Of a plain object or a `Map`. Any other collection would pass for an empty object, so it is refused.
    fn entries(self) -> Result<Vec<(String, JsValue)>> {
        let entries = if self.0.is_instance_of::<Map>() {
            Array::from(&self.0)
        } else if self.0.is_object() && !Symbol::iterator().js_in(&self.0) {
            Object::entries(self.0.unchecked_ref())
        } else {
            return Err(Mismatch::expected(&"an object"));
        };
        let entry = |entry: JsValue| {
            let entry: Array = entry.unchecked_into();
            Some((entry.get(0).as_string()?, entry.get(1)))
        };
        entries
            .iter()
            .map(entry)
            .collect::<Option<_>>()
            .ok_or_else(|| Mismatch::expected(&"keyed by strings"))
    }

    /// A field that is `undefined` is absent.
    fn fields(self, names: &[&str]) -> Result<Vec<(String, JsValue)>> {
        let mut fields = Vec::new();
        for &name in names {
            let value = Reflect::get(&self.0, &name.into()).map_err(|_| Mismatch::expected(&"an object"))?;
            fields.extend((!value.is_undefined()).then(|| (name.to_owned(), value)));
        }
        Ok(fields)
    }

    /// Its name alone, or an object with that one field.
    fn variant(self) -> Result<Vec<(String, JsValue)>> {
        let entries = match self.0.as_string() {
            Some(name) => Some(vec![(name, JsValue::UNDEFINED)]),
            None => self.entries().ok().filter(|entries| entries.len() == 1),
        };
        entries.ok_or_else(|| Mismatch::expected(&"a name, or an object with one field"))
    }
}

struct Items(vec::IntoIter<JsValue>);

impl<'de> de::SeqAccess<'de> for Items {
    type Error = Mismatch;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.0.next().map(|item| seed.deserialize(Reader(item))).transpose()
    }
}

struct Fields(vec::IntoIter<(String, JsValue)>);

impl<'de> de::MapAccess<'de> for Fields {
    type Error = Mismatch;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.0.as_slice().first().map(|(name, _)| seed.deserialize(StrDeserializer::new(name))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let (name, value) = self.0.next().expect("serde asks for a value after its key");
        seed.deserialize(Reader(value)).map_err(|mismatch| mismatch.in_field(&name))
    }
}

#[derive(Debug)]
pub enum Mismatch {
    /// What a value should have been, until the name of its field is known.
    Expected(String),
    Other(String),
}

impl Mismatch {
    fn expected(what: &dyn Expected) -> Self {
        Self::Expected(what.to_string())
    }

    fn in_field(self, name: &str) -> Self {
        match self {
            Self::Expected(what) => Self::Other(format!("`{name}` should be {what}")),
            other => other,
        }
    }
}

impl de::Error for Mismatch {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Other(message.to_string())
    }

    fn invalid_type(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::expected(expected)
    }

    fn invalid_value(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::expected(expected)
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Expected(what) => write!(f, "it should be {what}"),
            Self::Other(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Mismatch {}
