//! A careful hand-written plugin: owned serde structs for the host's messages, and standard base64.

#![allow(dead_code, reason = "like the Go structs, these hold every field of a message")]

mod glue;

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use base64::prelude::*;
use glue::{EMPTY, call_host, ok};
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::{Value, json, value::RawValue};

type Headers = Option<HashMap<String, Vec<String>>>;
type Metadata = Option<HashMap<String, Value>>;

#[derive(Default)]
struct Bytes(Vec<u8>);

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Option::<String>::deserialize(deserializer)?.unwrap_or_default();
        BASE64_STANDARD.decode(text).map(Self).map_err(D::Error::custom)
    }
}

macro_rules! messages {
    ($($name:ident { $($key:literal $field:ident: $kind:ty),* $(,)? })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct $name { $(#[serde(rename = $key)] $field: $kind),* }
    )*};
}

messages! {
    PickRequest {
        "Provider" provider: String, "Providers" providers: Option<Vec<String>>, "Model" model: String,
        "Stream" stream: bool, "Options" options: PickOptions, "Candidates" candidates: Option<Vec<Candidate>>,
    }
    PickOptions { "Headers" headers: Headers, "Metadata" metadata: Metadata }
    Candidate {
        "ID" id: String, "Provider" provider: String, "Priority" priority: i64, "Status" status: String,
        "Attributes" attributes: Option<HashMap<String, String>>, "Metadata" metadata: Metadata,
    }
    ExecuteRequest {
        "AuthID" auth_id: String, "AuthProvider" auth_provider: String, "Model" model: String,
        "Format" format: String, "Stream" stream: bool, "Alt" alt: String, "Headers" headers: Headers,
        "Query" query: Headers, "OriginalRequest" original: Bytes, "SourceFormat" source_format: String,
        "Payload" payload: Bytes, "Metadata" metadata: Metadata, "StorageJSON" storage: Bytes,
        "AuthMetadata" auth_metadata: Metadata, "AuthAttributes" attributes: Option<HashMap<String, String>>,
        "stream_id" stream_id: String, "host_callback_id" callback_id: String,
    }
    InterceptRequest {
        "RequestID" request_id: String, "TraceID" trace_id: String, "SourceFormat" source_format: String,
        "ToFormat" to_format: String, "Model" model: String, "RequestedModel" requested_model: String,
        "Stream" stream: bool, "Headers" headers: Headers, "Body" body: Bytes, "Metadata" metadata: Metadata,
    }
    Chunk {
        "RequestID" request_id: String, "SourceFormat" source_format: String, "Model" model: String,
        "RequestedModel" requested_model: String, "RequestHeaders" request_headers: Headers,
        "ResponseHeaders" response_headers: Headers, "OriginalRequest" original: Bytes,
        "RequestBody" request_body: Bytes, "Body" body: Bytes, "HistoryChunks" history: Option<Vec<Bytes>>,
        "ChunkIndex" index: i64, "Metadata" metadata: Metadata,
    }
    UsageRecord {
        "Provider" provider: String, "ExecutorType" executor_type: String, "Model" model: String,
        "Alias" alias: String, "APIKey" api_key: String, "AuthID" auth_id: String, "AuthIndex" auth_index: String,
        "AuthType" auth_type: String, "Source" source: String, "ReasoningEffort" effort: String,
        "ServiceTier" tier: String, "Generate" generate: bool, "RequestedAt" requested_at: String,
        "Latency" latency: i64, "TTFT" ttft: i64, "Failed" failed: bool, "Failure" failure: Failure,
        "Detail" detail: Detail, "ResponseHeaders" headers: Headers,
    }
    Failure { "StatusCode" status: i64, "Body" body: String }
    Detail {
        "InputTokens" input: u64, "OutputTokens" output: u64, "ReasoningTokens" reasoning: u64,
        "CachedTokens" cached: u64, "CacheReadTokens" read: u64, "CacheCreationTokens" creation: u64,
        "TotalTokens" total: u64,
    }
}

static TOKENS: AtomicU64 = AtomicU64::new(0);

fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> T {
    serde_json::from_slice(json).unwrap()
}

/// A reply with one field of bytes, built without a `Value` in between.
fn with_bytes(key: &str, bytes: &[u8]) -> Vec<u8> {
    #[derive(Serialize)]
    struct Envelope<'a> {
        ok: bool,
        result: BTreeMap<&'a str, String>,
    }
    serde_json::to_vec(&Envelope {
        ok: true,
        result: [(key, BASE64_STANDARD.encode(bytes))].into(),
    })
    .unwrap()
}

fn handle(method: &str, request: &[u8]) -> Vec<u8> {
    match method {
        "scheduler.pick" => {
            let candidates = parse::<PickRequest>(request).candidates.unwrap_or_default();
            let best = candidates.iter().max_by_key(|candidate| candidate.priority);
            best.map_or_else(
                || EMPTY.to_vec(),
                |best| ok(json!({ "Handled": true, "AuthID": best.id })),
            )
        }
        "model.route" => ok(
            json!({ "Handled": parse::<InterceptRequest>(request).requested_model == "bench", "TargetKind": "self" }),
        ),
        "executor.execute" => with_bytes("Payload", &parse::<ExecuteRequest>(request).payload.0),
        "executor.execute_stream" => {
            let id = parse::<ExecuteRequest>(request).stream_id;
            std::thread::spawn(move || {
                for chunk in glue::chunks() {
                    let emit = json!({ "stream_id": id, "payload": BASE64_STANDARD.encode(chunk) });
                    call_host(c"host.stream.emit", emit.to_string().as_bytes());
                }
                call_host(c"host.stream.close", json!({ "stream_id": id }).to_string().as_bytes());
            });
            EMPTY.to_vec()
        }
        "request.intercept_before" if glue::workload() == "header" => {
            let headers = parse::<InterceptRequest>(request).headers.unwrap_or_default();
            headers.get("X-Tenant").map_or_else(
                || EMPTY.to_vec(),
                |tenant| ok(json!({ "Headers": { "X-Team": tenant } })),
            )
        }
        "request.intercept_before" => {
            let body = parse::<InterceptRequest>(request).body.0;
            let mut fields: BTreeMap<&str, &RawValue> = parse(&body);
            fields.insert("service_tier", parse(br#""priority""#));
            with_bytes("Body", &serde_json::to_vec(&fields).unwrap())
        }
        "response.intercept_stream_chunk"
            if String::from_utf8_lossy(&parse::<Chunk>(request).body.0).contains("forbidden") =>
        {
            ok(json!({ "DropChunk": true }))
        }
        "usage.handle" => match parse::<UsageRecord>(request).detail.total {
            0 => br#"{"ok":false,"error":{"message":"no tokens"}}"#.to_vec(),
            tokens => {
                TOKENS.fetch_add(tokens, Relaxed);
                EMPTY.to_vec()
            }
        },
        _ => EMPTY.to_vec(),
    }
}
