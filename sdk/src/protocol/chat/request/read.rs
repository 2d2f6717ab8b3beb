use crate::error::Result;
use crate::protocol::conversation::content;
use crate::protocol::conversation::media::Meaning;
use crate::protocol::conversation::request::{Arguments, Block, Call, Outcome, Request};
use crate::protocol::json::Json;
use crate::protocol::{Attachment, Effort, Role, Signature, openai};

pub(super) fn request<'a>(body: Json<'_, 'a>) -> Result<Request<'a>> {
    let [messages, tools, limit, old_limit, temperature] =
        body.fields(["messages", "tools", "max_completion_tokens", "max_tokens", "temperature"])?;
    let mut request = Request::default();
    request.options.max_output_tokens = content::count(limit.or(old_limit))?;
    request.options.sampling.temperature = temperature.parse()?;
    openai::read_tools(tools, &mut request)?;
    for json in messages.required("messages")?.items()? {
        message(json, &mut request)?;
    }
    request.leniently(|request| options(body, request));
    Ok(request)
}

fn options<'a>(body: Json<'_, 'a>, request: &mut Request<'a>) -> Result<()> {
    let [stop, format, choices, modalities, search] =
        body.fields(["stop", "response_format", "n", "modalities", "web_search_options"])?;
    openai::read_options(body, request)?;
    openai::read_response_format(format, request)?;
    request.options.stop = content::strings(stop)?;
    request.options.effort = effort(body)?;
    if !search.is_null() {
        request.web_search = Some(Vec::new());
    }
    if content::count(choices)? > Some(1) {
        request.refuse("`n` above 1");
    }
    if modalities.items()?.any(|modality| !modality.is("text")) {
        request.refuse("`modalities` other than text");
    }
    request.refuse_any(body, ["logprobs", "logit_bias", "audio", "functions"])?;
    // How vLLM and llama.cpp are told to constrain a reply.
    request.refuse_any(body, ["guided_json", "guided_regex", "guided_choice", "guided_grammar"])?;
    request.refuse_any(body, ["structured_outputs", "grammar", "json_schema"])
}

/// OpenAI's level, OpenRouter's `reasoning`, or the `thinking` of DeepSeek and LiteLLM.
fn effort(body: Json) -> Result<Option<Effort>> {
    let [level, reasoning, thinking] =
        body.fields(["reasoning_effort", "reasoning", "thinking"])?;
    let [inner, budget] = reasoning.fields(["effort", "max_tokens"]).unwrap_or([level; 2]);
    let level = level.or(inner);
    match level.is_null() {
        true if !budget.is_null() => Ok(budget.parse()?.map(Effort::of_budget)),
        _ if thinking.is_object() => content::thinking(thinking, level),
        _ => content::effort(level),
    }
}

fn message<'a>(json: Json<'_, 'a>, request: &mut Request<'a>) -> Result<()> {
    let [role, content, calls, call_id, reasoning, other_reasoning, refusal, name, old_call, audio] =
        json.fields([
            "role",
            "content",
            "tool_calls",
            "tool_call_id",
            "reasoning_content",
            "reasoning",
            "refusal",
            "name",
            "function_call",
            "audio",
        ])?;
    let role = Role::named(&role.text()?)?;
    let mut blocks = openai::read_content(content)?;
    if role == Role::Tool {
        let mark = blocks.pop_if(|last| matches!(last, Block::CacheMark(_)));
        let outcome =
            Outcome { call_id: call_id.text()?, name: name.text()?, blocks, ..Outcome::default() };
        blocks = [Block::Outcome(outcome)].into_iter().chain(mark).collect();
    }
    if let Some(text) =
        [reasoning, other_reasoning].iter().find(|text| text.is_string() && text.is_set())
    {
        blocks.insert(0, Block::Reasoning(text.escaped()?));
    }
    if refusal.is_string() && refusal.is_set() {
        // Beside other text it is a part apart, since an edit has to leave the message one text.
        blocks.push(match blocks.iter().any(|block| matches!(block, Block::Text(_))) {
            true => Attachment::block("refusal".into(), refusal, Meaning::Text(refusal.escaped()?)),
            false => Block::Text(refusal.escaped()?),
        });
    }
    request.leniently(|_| {
        // Those that the model made come back where the reply had them.
        let images = json.get("images")?;
        blocks.extend(images.items().and_then(|_| openai::read_content(images))?);
        Ok(())
    });
    if old_call.is_set() || audio.is_set() {
        request.refuse_any(json, ["function_call", "audio"])?;
    }
    for call in calls.items()? {
        let [id, function, custom, extra] =
            call.fields(["id", "function", "custom", "extra_content"])?;
        let [name, arguments, input] =
            function.or(custom).fields(["name", "arguments", "input"])?;
        let arguments = match input.present() {
            Some(input) => Arguments::FreeForm(input.escaped()?),
            None => Arguments::read(arguments)?,
        };
        request.read_signature(
            extra.get("google")?.get("thought_signature")?,
            Signature::chat,
            &mut blocks,
        )?;
        blocks.push(Block::Call(Call {
            id: id.text()?,
            name: name.text()?,
            namespace: "".into(),
            arguments,
        }));
    }
    request.add(role, blocks);
    Ok(())
}
