//! The SDK's own client, where an author asks for it.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::mpsc,
    thread,
};

use super::*;

fn is_from_own_client(request: &Received) -> bool {
    request.header("user-agent").is_some_and(|agent| agent.starts_with("cliproxy-sdk/"))
}

fn asking(url: &str) -> Host {
    let host = courier(url, "own_client: true", &[("a", json!({}))]).start();
    host.wait_for_model("a");
    host
}

#[test]
fn it_follows_the_global_proxy_through_reloads() {
    let upstream = provider();
    let host = asking(&upstream.url());
    let proxy = Proxy::new("https", "global");
    for (url, route) in [(proxy.url(), "global"), ("", "direct")] {
        host.reload(|setup| with_global(setup, url));
        wait_until("the own client to be used", || {
            host.chat("a", "hi").send().ok();
            let sent = chats(&upstream).pop().unwrap();
            assert_eq!(sent.route(), route);
            is_from_own_client(&sent)
        });
    }
}

/// An upstream that keeps its connections, and tells which one each POST with a body came on.
fn keeping_alive(reply: String) -> (String, mpsc::Receiver<usize>) {
    fn next_body(socket: &mut BufReader<TcpStream>) -> Option<usize> {
        let mut head = String::new();
        while socket.read_line(&mut head).ok()? > "\r\n".len() {}
        let head = head.to_lowercase();
        let length = head.split_once("content-length: ")?.1.lines().next()?.parse().ok()?;
        socket.read_exact(&mut vec![0; length]).ok().map(|()| length)
    }

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (tell, connections) = mpsc::channel();
    thread::spawn(move || {
        for (number, socket) in listener.incoming().enumerate() {
            let (tell, reply, mut socket) =
                (tell.clone(), reply.clone(), BufReader::new(socket.unwrap()));
            thread::spawn(move || -> Option<()> {
                loop {
                    if next_body(&mut socket)? > 0 {
                        tell.send(number).ok()?;
                    }
                    socket.get_mut().write_all(reply.as_bytes()).ok()?;
                }
            });
        }
    });
    (url, connections)
}

#[track_caller]
fn assert_reuse(connections: &mpsc::Receiver<usize>, ask: impl Fn() -> Call) {
    wait_until("ten requests on at most two connections", || {
        (0..10).for_each(|_| drop(ask().send().ok()));
        connections.try_iter().collect::<std::collections::BTreeSet<_>>().len() <= 2
    });
}

#[test]
fn it_reuses_its_connections() {
    let (url, connections) = keeping_alive("HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}".into());
    let host = asking(&url);
    assert_reuse(&connections, || host.chat("a", "hi"));
}

fn relay(url: &str) -> Setup {
    let settings = format!("base_url: {url}\napi_key: key\nmodels: [m]\nown_client: true");
    Host::builder().plugin(example("relay"), &settings)
}

#[test]
fn the_relay_reuses_the_connection_of_a_stream() {
    let last = chat_chunk(json!({"content": "hi"}), Some("stop"));
    let events = format!("data: {last}\n\ndata: [DONE]\n\n");
    let head = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n";
    let (url, connections) =
        keeping_alive(format!("{head}{:x}\r\n{events}\r\n0\r\n\r\n", events.len()));
    let host = relay(&url).start();
    host.wait_for_model("m");
    assert_reuse(&connections, || host.chat_stream("m", "hi"));
}

#[test]
fn the_relay_keeps_to_the_global_proxy() {
    let (upstream, proxy) = (provider(), Proxy::new("socks5", "global"));
    let host = with_global(relay(&upstream.url()), proxy.url()).start();
    host.wait_for_model("m");
    assert_eq!(host.chat_stream("m", "hi").send().ok().chat_text(), "one two");
    assert!(is_from_own_client(&upstream.last()) && upstream.last().route() == "global");

    host.reload(|setup| with_global(setup, &proxy.url().replace("socks5", "socks")));
    wait_until("the proxy to be refused", || host.chat("m", "hi").send().status == 503);
}

#[test]
fn a_redirect_keeps_the_route_and_the_body_and_gives_no_other_host_the_key() {
    let upstream = provider();
    let elsewhere = format!("http://{BEHIND_PROXY}:{}/third", port(&upstream));
    upstream.answer_with(move |request| match &*request.path {
        "/chat" => Answer::status(307).header("location", "second?page=2"),
        "/second?page=2" => Answer::status(308).header("location", &elsewhere),
        _ => Answer::chat(request, &["moved"]),
    });
    let credential = json!({"proxy_url": Proxy::new("socks5", "socks").url()});
    let host = courier(&upstream.url(), "", &[("a", credential)]).start();
    host.wait_for_model("a");
    assert_eq!(host.chat("a", "hi").send().ok().chat_text(), "moved");
    let sent = upstream.requests().into_iter().filter(|request| request.body.contains("hi"));
    let sent: Vec<_> = sent.map(|call| format!("{} {}", call.route(), call.bearer())).collect();
    assert_eq!(sent, ["socks a", "socks a", "socks "]);
}

#[test]
fn a_certificate_that_the_system_does_not_trust_is_refused() {
    let upstream = provider();
    let url = format!("https://127.0.0.1:{}", tls_before(port(&upstream)));
    let setup = courier(&url, "", &[("a", json!({"proxy_url": "direct"}))]);
    let host = setup.env("SSL_CERT_FILE", "").start();
    host.wait_for_model("a");
    assert_eq!(host.chat("a", "hi").send().status, 502);
    host.wait_for_log("invalid peer certificate");
    assert!(upstream.requests().is_empty());
}

#[test]
fn a_reply_that_is_cut_is_not_taken_for_complete() {
    let upstream = Upstream::new(|_| Answer::json(200, json!({"choices": []})).cut());
    let host = courier(&upstream.url(), "", &[("a", json!({"proxy_url": "direct"}))]).start();
    host.wait_for_model("a");
    assert_eq!(host.chat("a", "hi").send().status, 502);
}
