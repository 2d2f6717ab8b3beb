//! `examples/claude-web-search-router`, with mocks for Codex and Tavily.

use super::*;

const ID: &str = "claude-web-search-router";

fn search(host: &Host, stream: bool) -> Reply {
    let request = json!({
        "model": MOCK_MODEL, "max_tokens": 99, "stream": stream,
        "tools": [{"type": "web_search_20250305", "name": "web_search"}],
        "messages": [{"role": "user", "content": "Perform a web search for the query: tides"}],
    });
    host.post("/v1/messages", &request).send().ok()
}

fn streamed_text(reply: &Reply) -> String {
    let events = reply.events();
    assert_eq!(events.last().unwrap().name.as_deref(), Some("message_stop"), "{}", reply.body);
    events.iter().filter_map(|it| it.json()["delta"]["text"].as_str().map(String::from)).collect()
}

#[test]
fn a_search_goes_to_codex_and_then_to_tavily() {
    let (usual, codex) = (Upstream::saying("usual"), Upstream::new(|_| codex_says("from codex")));
    let found = json!({"answer": "from tavily", "results": [{"url": "https://a.test/1"}]});
    let tavily = Upstream::new(move |_| Answer::json(200, found.clone()));
    let settings = format!("tavily_api_keys: [tvly-fake]\ntavily_url: {}", tavily.url());
    let codex_key = codex_key(&codex, &["gpt-5.4-mini"]);
    let host = with(&usual, ID, &settings).set("codex-api-key", &codex_key).start();
    host.wait_for_model("gpt-5.4-mini");

    assert_eq!(search(&host, false).json()["content"][0]["text"], "from codex");
    assert_eq!(streamed_text(&search(&host, true)), "from codex");
    assert_eq!(codex.last().json()["tools"][0]["type"], "web_search");

    codex.answer_with(|_| Answer::json(429, json!({"error": {"message": "429 slow down"}})));
    let whole = search(&host, false).json();
    assert_eq!(whole["content"][1]["content"][0]["title"], "a.test");
    assert_eq!(whole["content"][2]["text"], "from tavily");
    assert_eq!(tavily.last().json()["query"], "tides");
    let tries = codex.requests().len();
    assert_eq!(streamed_text(&search(&host, true)), "from tavily");
    assert_eq!(codex.requests().len(), tries, "Codex should have moved behind Tavily");

    assert!(usual.requests().is_empty());
    assert_eq!(host.chat(MOCK_MODEL, "hi").send().chat_text(), "usual");
}

#[test]
fn a_search_goes_to_the_default_provider_or_its_usual_way() {
    let (usual, codex) = (Upstream::saying("usual"), Upstream::new(|_| codex_says("from codex")));
    let settings = "route: default_provider\ndefault_provider: codex\ndefault_provider_model: big";
    let host =
        with(&usual, ID, settings).set("codex-api-key", &codex_key(&codex, &["big"])).start();
    host.wait_for_model("big");
    assert_eq!(search(&host, false).json()["content"][0]["text"], "from codex");
    host.reload(|setup| setup.settings(ID, "route: xai_web_search"));
    assert_eq!(search(&host, false).json()["content"][0]["text"], "usual");
}
