//! Reading the reflection, whose format is in `docs/reference/reflection.md`.

use anyhow::{Context as _, Result};
use serde_json::Value;

/// The members of an object, by what they hold.
pub(crate) trait Members {
    /// Empty if it is absent.
    fn list(&self, key: &str) -> &[Value];
    fn optional_number(&self, key: &str) -> Option<u32>;
    fn text(&self, key: &str) -> Result<&str>;

    fn number(&self, key: &str) -> Result<u32> {
        self.optional_number(key).with_context(|| format!("the reflection lacks a number `{key}`"))
    }

    fn numbers(&self, key: &str) -> Vec<u32> {
        self.list(key).iter().filter_map(as_number).collect()
    }

    fn names(&self, key: &str) -> Vec<&str> {
        self.list(key).iter().filter_map(Value::as_str).collect()
    }
}

impl Members for Value {
    fn list(&self, key: &str) -> &[Value] {
        self[key].as_array().map_or(&[], Vec::as_slice)
    }

    fn optional_number(&self, key: &str) -> Option<u32> {
        as_number(&self[key])
    }

    fn text(&self, key: &str) -> Result<&str> {
        self[key].as_str().with_context(|| format!("the reflection lacks a string `{key}`"))
    }
}

fn as_number(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

pub(crate) fn from_hex(text: &str) -> Result<Vec<u8>> {
    let byte = |digits| Ok(u8::from_str_radix(str::from_utf8(digits)?, 16)?);
    text.as_bytes().chunks(2).map(byte).collect()
}
