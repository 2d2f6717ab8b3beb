//! Deleting, updating and stopping, at the worst moments.

use cliproxy_tests::*;

use super::{status, switch_to, ticker, update_to};

#[test]
fn deleting_a_plugin_ends_its_streams_and_spares_the_proxy() {
    for _ in 0..rounds(3, 100) {
        let upstream = Upstream::saying("still here");
        let host = Host::builder().upstream(&upstream).plugin(ticker(1), "").start();
        // Two that flow, one that fills the host's queue unread, and one whose handler is asleep.
        let prompts = ["1000000 1 1", "1000000 10 1", "1000000 0 4000", "2 2500 1"];
        let streams = prompts.map(|prompt| host.chat_stream("ticker", prompt).open());

        host.manage("DELETE", "/plugins/ticker").send().ok();
        for stream in streams {
            assert_eq!(stream.status, 200);
            let last = stream.filter(|event| event.data != "[DONE]").last().unwrap();
            assert!(last.data.contains("unloaded before its reply was complete"), "{last:?}");
        }
        host.wait_for_log("plugin unloaded");
        // Go's threads run the library's destructors when they end, so give them work.
        for _ in 0..20 {
            assert_eq!(host.chat(MOCK_MODEL, "hi").send().ok().chat_text(), "still here");
        }
        assert!(host.terminate().success());
    }
}

#[test]
fn the_proxy_exits_cleanly_after_an_update_and_a_rollback() {
    for _ in 0..rounds(3, 100) {
        let host = Host::builder().plugin(ticker(1), "").start();
        let serve = || assert_eq!(host.chat_stream("ticker", "3 0 1").send().chat_text(), "0 1 2 ");
        serve();
        update_to(&host, 2);
        serve();
        switch_to(&host, 1);
        serve();
        assert_eq!(status(&host)["requests"], 3);
        let exit = host.terminate();
        assert!(exit.success(), "{exit}");
    }
}

#[test]
fn deleting_a_relay_ends_its_upstream_calls_and_does_not_pass_for_the_end_of_a_reply() {
    let upstream = Upstream::new(|_| Answer::sse().data("first").hang());
    let settings = format!("url: {}", upstream.url());
    let host = Host::builder().plugin(fixture("everything"), &settings).start();
    let mut streams = [(); 4].map(|()| host.chat_stream("spy-model", "hi").open());
    for stream in &mut streams {
        assert!(stream.any(|event| event.chat_text() == "first"));
    }

    host.manage("DELETE", "/plugins/everything").send().ok();
    for mut stream in streams {
        assert!(stream.next().unwrap().data.contains("unloaded before its reply was complete"));
    }
    wait_until("the upstream calls to end", || upstream.abandoned() == 4);
    assert!(host.terminate().success());
}
