//! Mock proxies on loopback: HTTP, HTTPS and SOCKS5, and TLS in front of any server.

use std::{
    io::{self, BufRead, BufReader, ErrorKind::WouldBlock, Read, Write},
    net::{Ipv4Addr, Shutdown, TcpListener, TcpStream},
    sync::{Arc, LazyLock, Mutex},
    thread,
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivatePkcs8KeyDer};

use crate::{Received, Setup};

/// A name that only these proxies can look up. To them it is loopback.
pub const BEHIND_PROXY: &str = "provider.test";

const USER: &str = "me";
const PASSWORD: &str = "p@ss:hunter2";

/// A proxy that demands a password, reaches only loopback, and signs what it carries in clear.
pub struct Proxy {
    url: String,
    targets: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    /// An `http`, `https` or `socks5` proxy. [`Carried::route`] gives `name` for its requests.
    pub fn new(scheme: &'static str, name: &'static str) -> Self {
        let targets = Arc::new(Mutex::new(Vec::new()));
        let seen = targets.clone();
        let port = listen(move |socket| {
            let mut client = BufReader::new(socket);
            let (target, unsent) = if scheme == "socks5" {
                greet_socks(&mut client)?
            } else {
                greet_http(&mut client)?
            };
            let Some(("127.0.0.1" | BEHIND_PROXY, port)) = target.rsplit_once(':') else {
                return Ok(());
            };
            seen.lock().unwrap().push(target.clone());
            carry(client, &unsent, TcpStream::connect(format!("127.0.0.1:{port}"))?, name)
        });
        let port = if scheme == "https" { tls_before(port) } else { port };
        let password = PASSWORD.replace('@', "%40");
        Self { url: format!("{scheme}://{USER}:{password}@127.0.0.1:{port}"), targets }
    }

    /// Its URL, with the user and password.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The `host:port` of each connection that it has made.
    pub fn targets(&self) -> Vec<String> {
        self.targets.lock().unwrap().clone()
    }
}

/// How a request reached the upstream.
pub trait Carried {
    /// The name of the [`Proxy`] that carried it, or `direct`.
    fn route(&self) -> &str;
}

impl Carried for Received {
    fn route(&self) -> &str {
        self.header("x-route").unwrap_or("direct")
    }
}

/// A host for tests with TLS.
pub trait TrustingMocks {
    /// Has the host, and the plugins in it, trust the certificate of [`tls_before`].
    fn trusting_mocks(self) -> Self;
}

impl TrustingMocks for Setup {
    fn trusting_mocks(self) -> Self {
        self.file("mocks.pem", CERTIFICATE.cert.pem()).env("SSL_CERT_FILE", "mocks.pem")
    }
}

static CERTIFICATE: LazyLock<rcgen::CertifiedKey<rcgen::KeyPair>> = LazyLock::new(|| {
    rcgen::generate_simple_self_signed(["127.0.0.1".into(), BEHIND_PROXY.into()]).unwrap()
});

/// A port that speaks TLS, and passes the content on to `port`.
pub fn tls_before(port: u16) -> u16 {
    let key = PrivatePkcs8KeyDer::from(CERTIFICATE.signing_key.serialize_der());
    #[allow(deprecated, reason = "the SDK's provider, so that no second one is built")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![CERTIFICATE.cert.der().clone()], key.into());
    let config = Arc::new(config.unwrap());
    listen(move |socket| {
        let mut tls = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
        tls.conn.complete_io(&mut tls.sock)?;
        let mut server = TcpStream::connect(("127.0.0.1", port))?;
        // A TLS stream cannot be split between two threads, so the directions take turns.
        for socket in [&tls.sock, &server] {
            socket.set_read_timeout(Some(Duration::from_millis(5)))?;
        }
        while pass(&mut tls, &mut server)? && pass(&mut server, &mut tls)? {}
        tls.conn.send_close_notify();
        tls.flush()
    })
}

/// Whether `from` is still open.
fn pass(from: &mut impl Read, to: &mut impl Write) -> io::Result<bool> {
    let mut buffer = [0; 16 << 10];
    match from.read(&mut buffer) {
        Err(error) if error.kind() == WouldBlock => Ok(true),
        Err(error) => Err(error),
        Ok(length) => to.write_all(&buffer[..length]).map(|()| length > 0),
    }
}

fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> u16 {
    let (listener, serve) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(serve));
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for socket in listener.incoming() {
            let serve = serve.clone();
            thread::spawn(move || serve(socket?));
        }
    });
    port
}

type Client = BufReader<TcpStream>;

/// The target, and the head of a request that is to be forwarded rather than tunnelled.
fn greet_http(client: &mut Client) -> io::Result<(String, String)> {
    let mut head = String::new();
    while client.read_line(&mut head)? > "\r\n".len() {}
    if !head.contains(&STANDARD.encode(format!("{USER}:{PASSWORD}"))) {
        client.get_mut().write_all(b"HTTP/1.1 407 Who\r\ncontent-length: 0\r\n\r\n")?;
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let target = head.split(' ').nth(1).unwrap_or_default();
    if let Some(url) = target.strip_prefix("http://") {
        let address = url.split('/').next().unwrap_or_default();
        return Ok((address.into(), head.replacen(&format!("http://{address}"), "", 1)));
    }
    client.get_mut().write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    Ok((target.into(), String::new()))
}

/// RFC 1928, with the password of RFC 1929.
fn greet_socks(client: &mut Client) -> io::Result<(String, String)> {
    fn bytes<const N: usize>(client: &mut Client) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        client.read_exact(&mut bytes).map(|()| bytes)
    }
    fn counted(client: &mut Client) -> io::Result<String> {
        let [length] = bytes(client)?;
        io::read_to_string(client.take(length.into()))
    }

    let (_version, _methods) = (bytes::<1>(client)?, counted(client)?);
    client.get_mut().write_all(&[5, 2])?;
    let (_version, user, password) = (bytes::<1>(client)?, counted(client)?, counted(client)?);
    let refused = user != USER || password != PASSWORD;
    client.get_mut().write_all(&[1, refused.into()])?;
    let host = match bytes(client)? {
        [5, 1, 0, 1] if !refused => Ipv4Addr::from(bytes::<4>(client)?).to_string(),
        [5, 1, 0, 3] if !refused => counted(client)?,
        _ => return Err(io::ErrorKind::InvalidData.into()),
    };
    let port = u16::from_be_bytes(bytes(client)?);
    client.get_mut().write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok((format!("{host}:{port}"), String::new()))
}

/// Signs only a connection's first request, which is all that the mock upstream takes.
fn carry(client: Client, unsent: &str, mut server: TcpStream, name: &str) -> io::Result<()> {
    const TLS_HANDSHAKE: u8 = 22;
    let (mut from_server, mut to_client) = (server.try_clone()?, client.get_ref().try_clone()?);
    thread::spawn(move || {
        let _ = io::copy(&mut from_server, &mut to_client);
        to_client.shutdown(Shutdown::Both)
    });
    let mut client = unsent.as_bytes().chain(client);
    if client.fill_buf()?.first().is_some_and(|&first| first != TLS_HANDSHAKE) {
        let mut line = String::new();
        client.read_line(&mut line)?;
        server.write_all(format!("{line}x-route: {name}\r\n").as_bytes())?;
    }
    let _ = io::copy(&mut client, &mut server);
    server.shutdown(Shutdown::Both)
}
