use crate::error::Result;
use crate::protocol::conversation::content;
use crate::protocol::conversation::media::{Meaning, Source};
use crate::protocol::conversation::request::{Arguments, Block, Call, Outcome, Repair, Request};
use crate::protocol::conversation::signature::open_summary;
use crate::protocol::json::{Escaped, Json};
use crate::protocol::{Attachment, Effort, Media, MediaKind, Role, Signature, openai};

pub(super) fn request<'a>(body: Json<'_, 'a>) -> Result<Request<'a>> {
    let [instructions, input, tools, limit, temperature] =
        body.fields(["instructions", "input", "tools", "max_output_tokens", "temperature"])?;
    let mut request = Request::default();
    request.options.max_output_tokens = content::count(limit)?;
    request.options.sampling.temperature = temperature.parse()?;
    openai::read_tools(tools, &mut request)?;
    request.add(Role::System, openai::read_content(instructions)?);
    if input.required("input")?.is_array() {
        for json in input.children() {
            let Some((role, blocks)) = item(json, &mut request)? else { continue };
            // The model's turn is spread over items: reasoning, a message and each call.
            match request.turns.last_mut() {
                Some(last) if (last.role, role) == (Role::Assistant, Role::Assistant) => {
                    last.blocks.extend(blocks)
                }
                _ => request.add(role, blocks),
            }
        }
    } else {
        request.add(Role::User, openai::read_content(input)?);
    }
    request.leniently(|request| options(body, request));
    Ok(request)
}

fn options<'a>(body: Json<'_, 'a>, request: &mut Request<'a>) -> Result<()> {
    let [reasoning, text, top_logprobs, include] =
        body.fields(["reasoning", "text", "top_logprobs", "include"])?;
    openai::read_options(body, request)?;
    openai::read_response_format(text.get("format")?, request)?;
    let [effort, summary] = reasoning.fields(["effort", "summary"])?;
    let effort = content::effort(effort)?.or(summary.is_set().then_some(Effort::Auto));
    // An update among the items comes later.
    request.options.effort = request.options.effort.or(effort);
    if content::count(top_logprobs)? > Some(0) {
        request.refuse("`top_logprobs`");
    }
    if include.children().any(|field| field.is("message.output_text.logprobs")) {
        request.refuse("the log probabilities in `include`");
    }
    request.refuse_any(body, ["previous_response_id", "conversation", "prompt", "background"])
}

fn item<'a>(
    json: Json<'_, 'a>,
    request: &mut Request<'a>,
) -> Result<Option<(Role, Vec<Block<'a>>)>> {
    let [kind, role, content, call_id, name, namespace, arguments, input, output] =
        json.fields([
            "type",
            "role",
            "content",
            "call_id",
            "name",
            "namespace",
            "arguments",
            "input",
            "output",
        ])?;
    let kind = kind.text()?;
    let call = |name, arguments| -> Result<_> {
        let call = Call { id: call_id.text()?, name, namespace: namespace.text()?, arguments };
        Ok((Role::Assistant, vec![Block::Call(call)]))
    };
    let outcome = |blocks| -> Result<_> {
        let outcome = Outcome { call_id: call_id.text()?, blocks, ..Outcome::default() };
        Ok((Role::Tool, vec![Block::Outcome(outcome)]))
    };
    let attachment = |role, meaning| (role, vec![Attachment::block(kind.clone(), json, meaning)]);
    Ok(Some(match &*kind {
        "" if role.is_null() && content.is_null() && json.is_set() => {
            attachment(Role::User, Meaning::Unknown)
        }
        "message" | "" => (Role::named(&role.text()?)?, openai::read_content(content)?),
        "reasoning" => (Role::Assistant, reasoning(json, content, request)?),
        "function_call" => call(name.text()?, Arguments::read(arguments)?)?,
        "custom_tool_call" => call(name.text()?, Arguments::FreeForm(input.escaped()?))?,
        "function_call_output" | "custom_tool_call_output" => {
            outcome(openai::read_content(output)?)?
        }
        "tool_search_call" if call_id.is_set() => {
            call("tool_search".into(), Arguments::read(arguments)?)?
        }
        "tool_search_output" | "additional_tools" => {
            let first = request.tools.len();
            openai::read_tools(json.get("tools")?, request)?;
            if !call_id.is_set() {
                return Ok(None);
            }
            let found: Vec<_> = request.tools[first..].iter().map(|tool| &*tool.name).collect();
            let text = match &*found {
                [] => "No tools were found.".into(),
                found => format!("These tools can now be called: {}", found.join(", ")),
            };
            outcome(vec![Block::Text(Escaped::new(&text))])?
        }
        "configuration_update" => {
            request.leniently(|request| {
                let effort = content::effort(json.get("reasoning")?.get("effort")?)?;
                request.options.effort = effort.or(request.options.effort);
                Ok(())
            });
            return Ok(None);
        }
        "compaction_trigger" => {
            request.wants_compaction = true;
            return Ok(None);
        }
        "compaction" | "compaction_summary" => {
            match open_summary(&json.get("encrypted_content")?.text()?) {
                Some(summary) => {
                    let text = Escaped::new(&format!(
                        "A summary of the conversation so far:\n\n{summary}"
                    ));
                    let with = Some(content::message(Role::User, &text));
                    request.repairs.push(Repair { at: json.source(), with });
                    attachment(Role::User, Meaning::Text(text))
                }
                None => attachment(Role::Assistant, Meaning::Unknown),
            }
        }
        "image_generation_call" => {
            attachment(Role::Assistant, image(json).unwrap_or(Meaning::Unknown))
        }
        "web_search_call" | "tool_search_call" => attachment(Role::Assistant, Meaning::Record),
        kind if kind.ends_with("_output") => attachment(Role::Tool, Meaning::Unknown),
        _ => attachment(Role::Assistant, Meaning::Unknown),
    }))
}

fn image<'a>(item: Json<'_, 'a>) -> Result<Meaning<'a>> {
    let [result, format] = item.fields(["result", "output_format"])?;
    let mime_type =
        format!("image/{}", if format.is_set() { format.text()? } else { "png".into() });
    let source = Source::Base64(result.required("result")?.text()?);
    Ok(Meaning::Media(Media::new(MediaKind::Image, mime_type.into(), source)))
}

fn reasoning<'a>(
    item: Json<'_, 'a>,
    content: Json<'_, 'a>,
    request: &mut Request<'a>,
) -> Result<Vec<Block<'a>>> {
    let [id, summary, encrypted] = item.fields(["id", "summary", "encrypted_content"])?;
    let texts = openai::read_content(summary)?.into_iter().chain(openai::read_content(content)?);
    let mut blocks = texts
        .map(|block| match block {
            Block::Text(text) => Block::Reasoning(text),
            other => other,
        })
        .collect();
    let id = id.text()?;
    request.read_signature(encrypted, |value| Signature::responses(id, value), &mut blocks)?;
    Ok(blocks)
}
