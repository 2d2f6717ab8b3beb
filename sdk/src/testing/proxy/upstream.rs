//! A mock provider on loopback. It speaks HTTP by hand, so that it can also speak it badly.

use std::{
    io::{self, BufRead, BufReader},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

use serde_json::Value;

use super::{Answer, PATIENCE, reply::parse};
use crate::testing::go;

type Handler = dyn Fn(&Received) -> Answer + Send + Sync;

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
        if handler(&request).write(socket).is_err() {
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
        go::header(&self.headers, name)
    }

    /// Each value of a header.
    pub fn header_values(&self, name: &str) -> Vec<&str> {
        go::header_values(&self.headers, name)
    }

    /// The bearer token; empty if there is none.
    pub fn bearer(&self) -> &str {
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
