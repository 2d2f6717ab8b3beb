//! JSON as Go writes and reads it.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::Failure;

/// Headers or a query.
pub type Pairs = Vec<(String, String)>;

/// A decoded struct: keys match in any case, and a missing field has its zero value.
pub trait Struct {
    fn field(&self, key: &str) -> &Value;

    fn text(&self, key: &str) -> &str {
        self.field(key).as_str().unwrap_or_default()
    }

    fn flag(&self, key: &str) -> bool {
        self.field(key).as_bool().unwrap_or_default()
    }

    fn number(&self, key: &str) -> i64 {
        self.field(key).as_i64().unwrap_or_default()
    }

    fn status(&self, key: &str) -> Option<u16> {
        u16::try_from(self.number(key)).ok().filter(|status| *status > 0)
    }

    fn list(&self, key: &str) -> &[Value] {
        self.field(key).as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self, key: &str) -> Vec<String> {
        self.list(key).iter().filter_map(Value::as_str).map(str::to_owned).collect()
    }

    fn bytes(&self, key: &str) -> Result<Vec<u8>, Failure> {
        match self.field(key) {
            Value::Null => Some(Vec::new()),
            value => value.as_str().and_then(|text| STANDARD.decode(text).ok()),
        }
        .ok_or_else(|| Failure::new(format!("`{key}` is not padded base64")))
    }

    fn pairs(&self, key: &str) -> Pairs {
        let map = self.field(key).as_object().into_iter().flatten();
        map.flat_map(|(name, values)| {
            let values = values.as_array().into_iter().flatten().filter_map(Value::as_str);
            values.map(|value| (name.clone(), value.to_owned()))
        })
        .collect()
    }
}

impl Struct for Value {
    fn field(&self, key: &str) -> &Value {
        let folded = || self.as_object()?.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
        self.get(key).or_else(|| folded().map(|(_, value)| value)).unwrap_or(&Value::Null)
    }
}

pub fn marshal(value: &Value) -> Vec<u8> {
    let mut json = value.to_string();
    // These occur only inside strings.
    for special in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
        json = json.replace(special, &format!("\\u{:04x}", u32::from(special)));
    }
    json.into_bytes()
}

pub fn bytes(bytes: impl AsRef<[u8]>) -> Value {
    if bytes.as_ref().is_empty() { Value::Null } else { STANDARD.encode(bytes).into() }
}

/// A `map[string][]string`, which is null when empty.
pub fn multimap(pairs: &Pairs) -> Value {
    let mut map = Value::Null;
    for (name, value) in pairs {
        match &mut map[name] {
            Value::Array(values) => values.push(json!(value)),
            absent => *absent = json!([value]),
        }
    }
    map
}

/// A header name as Go spells it.
pub fn canonical(name: &str) -> String {
    let capitalize = |word: &str| {
        let (first, rest) = word.split_at_checked(1).unwrap_or(("", word));
        first.to_ascii_uppercase() + &rest.to_ascii_lowercase()
    };
    name.split('-').map(capitalize).collect::<Vec<_>>().join("-")
}

pub fn header<'a>(headers: &'a Pairs, name: &str) -> Option<&'a str> {
    header_values(headers, name).first().copied()
}

pub fn header_values<'a>(headers: &'a Pairs, name: &str) -> Vec<&'a str> {
    let named = headers.iter().filter(|(key, _)| key.eq_ignore_ascii_case(name));
    named.map(|(_, value)| &**value).collect()
}

pub fn set_header(headers: &mut Pairs, name: &str, value: &str) {
    headers.retain(|(key, _)| !key.eq_ignore_ascii_case(name));
    append_header(headers, name, value);
}

pub fn append_header(headers: &mut Pairs, name: &str, value: &str) {
    headers.push((canonical(name), value.to_owned()));
}

/// Adds the fields of `more` to `object`.
pub fn extend(object: &mut Value, more: Value) {
    for (key, value) in more.as_object().into_iter().flatten() {
        object[key] = value.clone();
    }
}

pub fn now() -> String {
    jiff::Timestamp::now().to_string()
}

/// The result in an envelope.
pub fn open(envelope: &[u8]) -> Result<Value, Failure> {
    let envelope: Value = serde_json::from_slice(envelope)
        .map_err(|error| Failure::new(format!("the plugin's reply is not JSON: {error}")))?;
    match envelope.flag("ok") {
        true => Ok(envelope.field("result").clone()),
        false => Err(Failure::from_wire(envelope.field("error"))),
    }
}

/// Turns the text in every bytes field into base64.
pub fn encode_bodies(mut message: Value) -> Value {
    convert_bodies(&mut message, &|text| bytes(text));
    message
}

/// Turns the base64 in every bytes field into text.
pub fn decode_bodies(mut message: Value) -> Value {
    convert_bodies(&mut message, &|text| match STANDARD.decode(text) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).into(),
        Err(_) => text.into(),
    });
    message
}

fn convert_bodies(value: &mut Value, convert: &dyn Fn(&str) -> Value) {
    const BYTES: &str = "body payload originalrequest translatedrequest requestbody responsebody \
        decodedbody historychunks storagejson storage_json rawjson stdout stderr config_yaml \
        replacement_bytes";
    // Maps with free keys, and the usage record's `Failure`, whose `Body` is a string.
    const OPAQUE: &str = "metadata authmetadata attributes authattributes headers requestheaders \
        responseheaders query json fields flags triggeredflags failure";
    let among = |keys: &str, key: &str| keys.split(' ').any(|name| name.eq_ignore_ascii_case(key));
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| convert_bodies(item, convert)),
        Value::Object(fields) => {
            for (key, field) in fields.iter_mut().filter(|(key, _)| !among(OPAQUE, key)) {
                if !among(BYTES, key) {
                    convert_bodies(field, convert);
                    continue;
                }
                let bodies = match field {
                    Value::Array(items) => items.as_mut_slice(),
                    one => std::slice::from_mut(one),
                };
                for body in bodies {
                    match &*body {
                        Value::String(text) => *body = convert(text),
                        Value::Object(_) => *body = convert(&body.to_string()),
                        _ => {}
                    }
                }
            }
        }
        _ => {}
    }
}
