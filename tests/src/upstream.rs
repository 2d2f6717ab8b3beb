//! A mock provider on loopback. It speaks HTTP by hand, so that it can also speak it badly.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::{PATIENCE, client::parse};

type Handler = dyn Fn(&Received) -> Answer + Send + Sync;
type Step = Box<dyn FnOnce(&mut Sender) -> io::Result<()> + Send>;

/// A server that records each request and answers as its handler says. Dropping it stops it.
pub struct Upstream {
    address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    handler: Mutex<Arc<Handler>>,
    received: Mutex<Vec<Received>>,
    abandoned: AtomicUsize,
    stopped: AtomicBool,
}

impl Upstream {
    /// Answers each request, on a thread of its own, with what `handler` returns.
    pub fn new(handler: impl Fn(&Received) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let shared = Arc::new(Shared {
            handler: Mutex::new(Arc::new(handler)),
            received: Mutex::default(),
            abandoned: AtomicUsize::new(0),
            stopped: AtomicBool::new(false),
        });
        let upstream = Self { address: listener.local_addr().unwrap(), shared: shared.clone() };
        thread::spawn(move || {
            for socket in listener.incoming().take_while(|_| !shared.stopped.load(SeqCst)) {
                let shared = shared.clone();
                thread::spawn(move || socket.and_then(|socket| shared.serve(socket)));
            }
        });
        upstream
    }

    /// A chat-completions provider that always says `text`: word by word, if asked for a stream.
    pub fn saying(text: &str) -> Self {
        let words: Vec<String> = text.split_inclusive(' ').map(String::from).collect();
        Self::new(move |request| Answer::chat(request, &words))
    }

    /// Replaces the handler.
    pub fn answer_with(&self, handler: impl Fn(&Received) -> Answer + Send + Sync + 'static) {
        *self.shared.handler.lock().unwrap() = Arc::new(handler);
    }

    /// `http://127.0.0.1:<port>`
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<Received> {
        self.shared.received.lock().unwrap().clone()
    }

    /// The newest request.
    #[track_caller]
    pub fn last(&self) -> Received {
        self.requests().pop().expect("the upstream got a request")
    }

    /// How many callers hung up before their answer ended.
    pub fn abandoned(&self) -> usize {
        self.shared.abandoned.load(SeqCst)
    }
}

impl Drop for Upstream {
    fn drop(&mut self) {
        self.shared.stopped.store(true, SeqCst);
        let _wakes_the_listener = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn serve(&self, socket: TcpStream) -> io::Result<()> {
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(2 * PATIENCE))?;
        let request = Received::read(BufReader::new(&socket))?;
        self.received.lock().unwrap().push(request.clone());
        let handler = self.handler.lock().unwrap().clone();
        if handler(&request).write(Sender(socket)).is_err() {
            self.abandoned.fetch_add(1, SeqCst);
        }
        Ok(())
    }
}

/// A request as the upstream saw it.
#[derive(Clone, Debug)]
pub struct Received {
    /// Such as `POST`.
    pub method: String,
    /// The path with its query.
    pub path: String,
    /// The headers, in order.
    pub headers: Vec<(String, String)>,
    /// The body, as it came.
    pub body: String,
}

impl Received {
    /// A header's first value.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
        found.map(|(_, value)| &**value)
    }

    /// The bearer token; empty if there is none.
    pub fn key(&self) -> &str {
        self.header("authorization").and_then(|value| value.strip_prefix("Bearer ")).unwrap_or("")
    }

    /// The body as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        parse(&self.body)
    }

    fn read(mut socket: impl BufRead) -> io::Result<Self> {
        let mut head = Vec::new();
        while socket.read_until(b'\n', &mut head)? > "\r\n".len() {}
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut parsed = httparse::Request::new(&mut headers);
        if parsed.parse(&head).map_err(io::Error::other)?.is_partial() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let mut request = Self {
            method: parsed.method.unwrap().into(),
            path: parsed.path.unwrap().into(),
            headers: parsed.headers.iter().map(|h| (h.name.into(), text(h.value))).collect(),
            body: String::new(),
        };
        assert_eq!(request.header("transfer-encoding"), None, "the mock needs a Content-Length");
        let mut body = vec![0; request.header("content-length").map_or(0, |n| n.parse().unwrap())];
        socket.read_exact(&mut body)?;
        request.body = text(&body);
        Ok(request)
    }
}

/// A chat-completions chunk.
pub fn chat_chunk(delta: Value, finish_reason: Option<&str>) -> Value {
    json!({
        "id": "chatcmpl-mock", "object": "chat.completion.chunk", "created": 1,
        "model": "mock-upstream-model",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
    })
}

/// A reply, as a script: the status and headers, then each step in the order it was added.
#[must_use]
pub struct Answer {
    status: u16,
    headers: String,
    steps: Vec<Step>,
    cut: bool,
}

impl Answer {
    /// A reply with no body yet.
    pub fn status(status: u16) -> Self {
        Self { status, headers: String::new(), steps: Vec::new(), cut: false }
    }

    /// A whole JSON reply.
    pub fn json(status: u16, body: Value) -> Self {
        Self::status(status).header("content-type", "application/json").raw(body.to_string())
    }

    /// A stream with no events yet.
    pub fn sse() -> Self {
        Self::status(200).header("content-type", "text/event-stream")
    }

    /// A complete chat-completions reply with usage: a chunk a piece if `request` asks for a stream.
    pub fn chat(request: &Received, pieces: &[impl AsRef<str>]) -> Self {
        let pieces = pieces.iter().map(AsRef::as_ref);
        let usage = json!({"prompt_tokens": 3, "completion_tokens": 5, "total_tokens": 8});
        if !serde_json::from_str::<Value>(&request.body).is_ok_and(|body| body["stream"] == true) {
            let message = json!({"role": "assistant", "content": pieces.collect::<String>()});
            let body = json!({
                "id": "chatcmpl-mock", "object": "chat.completion", "created": 1,
                "model": "mock-upstream-model", "usage": usage,
                "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            });
            return Self::json(200, body);
        }
        let mut last = chat_chunk(json!({}), Some("stop"));
        last["usage"] = usage;
        let opening = Self::sse().data(chat_chunk(json!({"role": "assistant"}), None));
        pieces
            .fold(opening, |answer, text| answer.data(chat_chunk(json!({"content": text}), None)))
            .data(last)
            .data("[DONE]")
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    /// Sends these bytes in one write.
    pub fn raw(self, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        self.then(move |out| out.send(&bytes))
    }

    /// Sends an event with no name.
    pub fn data(self, data: impl ToString) -> Self {
        self.raw(format!("data: {}\n\n", data.to_string()))
    }

    /// Sends a named event.
    pub fn event(self, name: &str, data: impl ToString) -> Self {
        self.raw(format!("event: {name}\ndata: {}\n\n", data.to_string()))
    }

    /// Sends nothing for a while.
    pub fn pause(self, time: Duration) -> Self {
        self.then(move |_| {
            thread::sleep(time);
            Ok(())
        })
    }

    /// Sends nothing more until the caller hangs up, which [`Upstream::abandoned`] then counts.
    pub fn hang(self) -> Self {
        self.then(|out| out.0.read_exact(&mut [0]))
    }

    /// Closes the connection after the last step, with the body unfinished.
    pub fn cut(self) -> Self {
        Self { cut: true, ..self }
    }

    /// Runs any code, such as a loop of sends or a wait on a channel.
    pub fn then(
        mut self,
        step: impl FnOnce(&mut Sender) -> io::Result<()> + Send + 'static,
    ) -> Self {
        self.steps.push(Box::new(step));
        self
    }

    fn write(self, mut out: Sender) -> io::Result<()> {
        let Self { status, headers, steps, cut } = self;
        let framing = "connection: close\r\ntransfer-encoding: chunked\r\n\r\n";
        out.0.write_all(format!("HTTP/1.1 {status} Mock\r\n{headers}{framing}").as_bytes())?;
        steps.into_iter().try_for_each(|step| step(&mut out))?;
        if !cut {
            // A caller may well leave once it has the last event.
            let _ = out.0.write_all(b"0\r\n\r\n");
        }
        Ok(())
    }
}

/// The body of a reply in progress.
pub struct Sender(TcpStream);

impl Sender {
    /// Sends these bytes in one write. Fails once the caller has left.
    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.is_empty() {
            return Ok(()); // An empty HTTP chunk would end the body.
        }
        self.0.write_all(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat())
    }
}
