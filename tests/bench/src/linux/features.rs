//! The plugin's CPU time for each other feature, on a small and a large input, through the C ABI.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

use base64::prelude::*;
use cliproxy_sdk::__private::Library;
use cliproxy_tests::chat_chunk;
use serde_json::{Value, json};

use super::inputs::{self, chat, decoded, encoded, recorded};
use super::measure::{cpu_per_run, heading, median, time};
use super::plugins::{self, EMPTY};

const EVENTS_PER_READ: usize = 10;

struct Bench {
    library: Library,
    /// The last message of each stream.
    closed: mpsc::Receiver<Vec<u8>>,
    reads_per_stream: Arc<AtomicUsize>,
}

pub fn report() {
    let bench = Bench::new();
    heading(&["Feature", "Small", "Large"]);
    let row = |name: &str, unit: &str, sizes: [usize; 2], measure: &dyn Fn(usize) -> f64| {
        let [small, large] = sizes.map(|size| {
            format!("{} for {size} {unit}", time(median((0..5).map(|_| measure(size)).collect())))
        });
        println!("| {name} | {small} | {large} |");
    };
    for (name, format, path) in [
        ("chat", "openai", "/v1/chat/completions"),
        ("Responses", "openai-response", "/v1/responses"),
        ("Messages", "claude", "/v1/messages"),
        ("Gemini", "gemini", "/v1beta/models/m:streamGenerateContent"),
    ] {
        row(&format!("Write a {name} stream"), "pieces", [10, 10_000], &|pieces| {
            bench.write_stream(format, path, pieces)
        });
    }
    row("Write a whole reply", "pieces", [10, 10_000], &|pieces| {
        bench.execute(&pieces.to_string(), 0, "word ")
    });
    row("Read a conversation", "KiB", [2, 2000], &|size| bench.execute("conversation", size, " "));
    row("Get each message's role by its path", "KiB", [2, 2000], &|size| {
        bench.execute("paths", size, "assistant")
    });
    row("Read SSE", "events", [10, 10_000], &|events| {
        bench.reads_per_stream.store(events / EVENTS_PER_READ, Relaxed);
        bench.execute("events", 0, &events.to_string())
    });
    row("Rewrite a request's texts", "KiB", [2, 2000], &|size| bench.rewrite_request(size));
    row("Rewrite a stream", "events", [10, 10_000], &|events| bench.rewrite_stream(events));
    row("Per-request state, with its completion", "other requests", [0, 100_000], &|others| {
        bench.per_request(others)
    });
    row("Update saved state, writes included", "entries", [10, 100_000], &|entries| {
        let mut record = recorded("usage.handle.json");
        record["Detail"]["TotalTokens"] = entries.into();
        let record = record.to_string();
        // Long enough for several writes of the file.
        cpu_per_run(|| (0..100_000).for_each(|_| bench.call("usage.handle", &record))) / 100_000.0
    });
}

impl Bench {
    fn new() -> Self {
        let (close, closed) = mpsc::channel();
        let (reads_per_stream, reads_left) = (Arc::new(AtomicUsize::new(0)), AtomicUsize::new(0));
        let reads = reads_per_stream.clone();
        let events = format!("data: {}\n\n", chat_chunk(json!({ "content": "word " }), None))
            .repeat(EVENTS_PER_READ);
        let read = json!({ "ok": true, "result": { "payload": BASE64_STANDARD.encode(events) } })
            .to_string();
        let library = plugins::load("sdk_features", "", move |method, request| match method {
            "host.http.do_stream" => {
                reads_left.store(reads.load(Relaxed), Relaxed);
                br#"{"ok":true,"result":{"status_code":200,"stream_id":"1"}}"#.to_vec()
            }
            "host.http.stream_read" if reads_left.fetch_sub(1, Relaxed) > 0 => read.clone().into(),
            "host.http.stream_read" => br#"{"ok":true,"result":{"done":true}}"#.to_vec(),
            "host.stream.close" => close.send(request.to_vec()).map(|()| EMPTY.to_vec()).unwrap(),
            _ => EMPTY.to_vec(),
        });
        Self { library, closed, reads_per_stream }
    }

    fn call(&self, method: &str, request: &str) {
        self.library
            .lend(method, request.as_bytes(), |reply| assert!(reply.starts_with(br#"{"ok":true"#)));
    }

    fn result(&self, method: &str, request: &Value) -> Value {
        plugins::answer(&self.library, method, request)["result"].take()
    }

    fn repeat(&self, method: &str, request: &Value) -> f64 {
        let request = request.to_string();
        cpu_per_run(|| self.call(method, &request))
    }

    fn execute(&self, model: &str, kib: usize, expected: &str) -> f64 {
        let mut request = inputs::execute(&chat(model, kib << 10));
        request["Model"] = model.into();
        let reply = decoded(&self.result("executor.execute", &request)["Payload"]);
        assert!(reply["choices"][0]["message"]["content"].as_str().unwrap().contains(expected));
        self.repeat("executor.execute", &request)
    }

    fn write_stream(&self, format: &str, path: &str, pieces: usize) -> f64 {
        let mut request = recorded("executor.execute_stream.routed-self.json");
        (request["Model"], request["Format"]) = (pieces.to_string().into(), format.into());
        request["Metadata"]["request_path"] = path.into();
        let request = request.to_string();
        cpu_per_run(|| {
            let is_whole = self.library.lend("executor.execute_stream", request.as_bytes(), |it| {
                it.starts_with(br#"{"ok":true,"result":{"chunks":["#)
            });
            assert!(is_whole || self.closed.recv().unwrap() == br#"{"stream_id":"3"}"#);
        })
    }

    fn rewrite_request(&self, kib: usize) -> f64 {
        let mut request = inputs::with_body(
            "request.intercept_before.json",
            &["Body"],
            &chat("texts", kib << 10),
        );
        request["Model"] = "texts".into();
        assert!(
            !decoded(&self.result("request.intercept_before", &request)["Body"])
                .to_string()
                .contains("item")
        );
        self.repeat("request.intercept_before", &request)
    }

    /// One event in ten is changed.
    fn rewrite_stream(&self, events: usize) -> f64 {
        const METHOD: &str = "response.intercept_stream_chunk";
        let start = recorded("response.intercept_stream_chunk.header-init.json").to_string();
        let [changed, kept] = ["item ", "word "].map(|text| {
            let mut chunk = recorded("response.intercept_stream_chunk.json");
            chunk["Body"] = encoded(&chat_chunk(json!({ "content": text }), None));
            chunk
        });
        self.call(METHOD, &start);
        assert_eq!(
            decoded(&self.result(METHOD, &changed)["Body"])["choices"][0]["delta"]["content"],
            "it "
        );
        let [changed, kept] = [changed, kept].map(|chunk| chunk.to_string());
        cpu_per_run(|| {
            self.call(METHOD, &start);
            (0..events).for_each(|number| {
                self.call(METHOD, if number % 10 == 0 { &changed } else { &kept })
            });
        })
    }

    fn per_request(&self, others: usize) -> f64 {
        let [request, complete] =
            ["request.intercept_before.json", "request.complete.json"].map(recorded);
        let id = request["RequestID"].as_str().unwrap();
        let [request, complete] = [&request, &complete].map(Value::to_string);
        (0..others).for_each(|other| {
            self.call("request.intercept_before", &request.replace(id, &other.to_string()))
        });
        // An id that has completed reaches no hook again.
        static RUNS: AtomicUsize = AtomicUsize::new(0);
        cpu_per_run(|| {
            let fresh = format!("run-{}", RUNS.fetch_add(1, Relaxed));
            self.call("request.intercept_before", &request.replace(id, &fresh));
            self.call("request.complete", &complete.replace(id, &fresh));
        })
    }
}
