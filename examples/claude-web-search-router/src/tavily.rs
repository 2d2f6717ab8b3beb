//! Searching with Tavily, and answering as Claude's own search tool does.

use std::time::{SystemTime, UNIX_EPOCH};

use cliproxy_sdk::prelude::*;
use serde::Deserialize;

use crate::search;

pub const URL: &str = "https://api.tavily.com/search";

#[derive(Deserialize)]
struct Found {
    answer: Option<String>,
    results: Option<Vec<Hit>>,
}

#[derive(Deserialize)]
struct Hit {
    title: Option<String>,
    url: Option<String>,
    content: Option<String>,
}

/// The whole Messages reply.
pub fn answer(cx: &Context, url: &str, key: &str, request: &ExecuteRequest) -> Result<Value> {
    let query = search::query(request.body())?;
    let ask = json!({
        "api_key": key, "query": query, "search_depth": "basic", "include_answer": true,
        "max_results": search::max_results(request.body())?,
    });
    let reply = cx.http().post(url).json(&ask).send()?;
    if !reply.status().is_success() {
        // Its body is left out, since it can quote the key.
        let message = format!("Tavily answered {}", reply.status());
        return Err(Error::new(StatusCode::BAD_GATEWAY, message));
    }
    let found: Found = reply.json()?;
    let hits = found.results.iter().flatten();
    let hits: Vec<_> = hits.map(|hit| [&hit.title, &hit.url, &hit.content].map(trimmed)).collect();
    let text = match trimmed(&found.answer) {
        "" if hits.is_empty() => "No web search results were returned.".to_owned(),
        "" => hits.iter().map(summary).collect::<Vec<_>>().join("\n\n"),
        answer => answer.to_owned(),
    };
    let links = hits.iter().map(|&[title, url, _]| {
        let site = url.split_once("://").map_or(url, |(_, rest)| rest).split('/').next();
        let title = if title.is_empty() { site.unwrap_or_default() } else { title };
        json!({"type": "web_search_result", "title": title, "url": url, "page_age": null})
    });
    let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_nanos();
    let call = format!("srvtoolu_{now}");
    Ok(json!({
        "id": format!("msg_{now:x}"), "type": "message", "role": "assistant",
        "model": request.model(), "stop_reason": "end_turn", "stop_sequence": null,
        "content": [
            {"type": "server_tool_use", "id": call, "name": "web_search", "input": {"query": query}},
            {"type": "web_search_tool_result", "tool_use_id": call, "content": links.collect::<Value>()},
            {"type": "text", "text": text},
        ],
        "usage": {
            "input_tokens": estimate_tokens(request.body().text()?),
            "output_tokens": estimate_tokens(&text),
            "server_tool_use": {"web_search_requests": 1},
        },
    }))
}

/// Sends what [`answer`] made as a stream.
pub fn stream(mut message: Value, out: &mut Stream) -> Result<()> {
    let (blocks, usage) = (message["content"].take(), message["usage"].take());
    let end = json!({"stop_reason": message["stop_reason"].take(), "stop_sequence": null});
    message["content"] = json!([]);
    message["usage"] = json!({"input_tokens": usage["input_tokens"], "output_tokens": 0});
    out.send(json!({"type": "message_start", "message": message}))?;
    for (index, mut block) in blocks.as_array().into_iter().flatten().cloned().enumerate() {
        let delta = if let Some(input) = block.get_mut("input") {
            let input = std::mem::replace(input, json!({})).to_string();
            Some(json!({"type": "input_json_delta", "partial_json": input}))
        } else {
            let text = block.get_mut("text").map(|text| std::mem::replace(text, json!("")));
            text.map(|text| json!({"type": "text_delta", "text": text}))
        };
        out.send(json!({"type": "content_block_start", "index": index, "content_block": block}))?;
        if let Some(delta) = delta {
            out.send(json!({"type": "content_block_delta", "index": index, "delta": delta}))?;
        }
        out.send(json!({"type": "content_block_stop", "index": index}))?;
    }
    out.send(json!({"type": "message_delta", "delta": end, "usage": usage}))?;
    out.send(json!({"type": "message_stop"}))
}

/// About four characters make a token.
pub fn estimate_tokens(text: &str) -> u64 {
    (text.chars().count() as u64 / 4).max(1)
}

fn summary(&[title, url, snippet]: &[&str; 3]) -> String {
    let lines = [title, url].into_iter().filter(|line| !line.is_empty());
    lines.chain([snippet]).collect::<Vec<_>>().join("\n")
}

fn trimmed(text: &Option<String>) -> &str {
    text.as_deref().unwrap_or_default().trim()
}
