use super::schema;
use crate::error::Result;
use crate::protocol::conversation::content;
use crate::protocol::conversation::media::{Meaning, Source};
use crate::protocol::conversation::request::{
    Arguments, Block, Call, Declaration, Outcome, Request, quoted,
};
use crate::protocol::json::{Escaped, Json};
use crate::protocol::{Attachment, Effort, Media, MediaKind, Role, Signature, ToolChoice};

pub(super) fn request<'a>(body: Json<'_, 'a>) -> Result<Request<'a>> {
    let [system, contents, tools, config] =
        body.fields(["systemInstruction", "contents", "tools", "generationConfig"])?;
    let [limit, temperature] = config.fields(["maxOutputTokens", "temperature"])?;
    let mut request = Request { has_answers_in_pieces: true, ..Request::default() };
    request.options.max_output_tokens = content::count(limit)?;
    request.options.sampling.temperature = temperature.parse()?;
    tools.items()?.try_for_each(|json| toolbox(json, &mut request))?;
    let system = parts(system.get("parts")?, &mut request)?;
    request.add(Role::System, system);
    for turn in one_or_list(contents.required("contents")?)? {
        let [role, list] = turn.fields(["role", "parts"])?;
        let blocks = parts(list, &mut request)?;
        request.add(Role::named(&role.text()?.to_ascii_lowercase())?, blocks);
    }
    request.leniently(|request| {
        generation(config, request)?;
        tool_choice(body.get("toolConfig")?.get("functionCallingConfig")?, request)?;
        request.refuse_any(body, ["cachedContent"])
    });
    Ok(request)
}

/// Google takes an object in place of a list of one, and its own examples are written so.
fn one_or_list<'t, 'a>(json: Json<'t, 'a>) -> Result<impl Iterator<Item = Json<'t, 'a>>> {
    let list = (!json.is_object()).then(|| json.items()).transpose()?;
    Ok(list.into_iter().flatten().chain(json.is_object().then_some(json)))
}

fn toolbox<'a>(json: Json<'_, 'a>, request: &mut Request<'a>) -> Result<()> {
    for function in json.get("functionDeclarations")?.items()? {
        let [name, description, parameters, json_schema] =
            function.fields(["name", "description", "parameters", "parametersJsonSchema"])?;
        request.add_tool(Declaration {
            name: name.text()?,
            description: description.escaped()?,
            schema: schema::read(json_schema.or(parameters)),
            origin: Some(function.source()),
            ..Declaration::default()
        });
    }
    for tool in json.children().filter(|tool| !tool.is_null()) {
        match &*tool.key().replace('_', "").to_ascii_lowercase() {
            "functiondeclarations" => {}
            "googlesearch" | "googlesearchretrieval" => request.web_search = Some(Vec::new()),
            _ => request.refuse(format_args!("the tool {}", quoted(&tool.key()))),
        }
    }
    Ok(())
}

fn generation<'a>(config: Json<'_, 'a>, request: &mut Request<'a>) -> Result<()> {
    let [sampling @ .., stop, thinking] = config.fields([
        "topP",
        "topK",
        "seed",
        "presencePenalty",
        "frequencyPenalty",
        "stopSequences",
        "thinkingConfig",
    ])?;
    let options = &mut request.options;
    content::sampling(sampling, &mut options.sampling)?;
    options.stop = content::strings(stop)?;
    let [level, budget, is_shown] =
        thinking.fields(["thinkingLevel", "thinkingBudget", "includeThoughts"])?;
    let level = if level.is("THINKING_LEVEL_UNSPECIFIED") { None } else { content::effort(level)? };
    let budget = budget.parse::<f64>()?.map(|tokens| Effort::of_budget(tokens as i64));
    options.effort = level.or(budget).or(is_shown.is_true().then_some(Effort::Auto));

    let [mime_type, openapi, json_schema, candidates, modalities] = config.fields([
        "responseMimeType",
        "responseSchema",
        "responseJsonSchema",
        "candidateCount",
        "responseModalities",
    ])?;
    options.response_schema = schema::read(json_schema.or(openapi)).map(Into::into);
    match &*mime_type.text()? {
        "" | "text/plain" => {}
        "application/json" => options.wants_json = true,
        _ => request.refuse("a `responseMimeType` other than text and JSON"),
    }
    if content::count(candidates)? > Some(1) {
        request.refuse("`candidateCount` above 1");
    }
    if content::strings(modalities)?.iter().any(|modality| !modality.eq_ignore_ascii_case("text")) {
        request.refuse("`responseModalities` other than text");
    }
    request.refuse_any(config, ["responseLogprobs", "speechConfig", "imageConfig"])
}

fn tool_choice(config: Json, request: &mut Request) -> Result<()> {
    let [mode, names] = config.fields(["mode", "allowedFunctionNames"])?;
    let mut names = content::strings(names)?;
    request.options.tool_choice = match &*mode.text()?.to_ascii_uppercase() {
        "NONE" => ToolChoice::None,
        "ANY" if names.len() == 1 => ToolChoice::Tool(names.remove(0)),
        "ANY" => ToolChoice::Required,
        _ => ToolChoice::Auto,
    };
    request.options.allowed_tools = names.into_iter().map(|name| (String::new(), name)).collect();
    Ok(())
}

fn parts<'a>(list: Json<'_, 'a>, request: &mut Request<'a>) -> Result<Vec<Block<'a>>> {
    let mut blocks = Vec::new();
    match list.is_object() {
        true => part(list, &mut blocks, request).map(|()| blocks),
        false => content::blocks(list, |json, blocks| part(json, blocks, request)),
    }
}

fn part<'a>(
    part: Json<'_, 'a>,
    blocks: &mut Vec<Block<'a>>,
    request: &mut Request<'a>,
) -> Result<()> {
    let [text, thought, signature, call, response] =
        part.fields(["text", "thought", "thoughtSignature", "functionCall", "functionResponse"])?;
    if thought.is_true() && !text.is_null() {
        blocks.push(Block::Reasoning(text.escaped()?));
        return request.read_signature(signature, Signature::gemini, blocks);
    }
    request.read_signature(signature, Signature::gemini, blocks)?;
    blocks.push(if !call.is_null() {
        let [id, name, args] = call.fields(["id", "name", "args"])?;
        let arguments = Arguments::of_object(args);
        Block::Call(Call { id: id.text()?, name: name.text()?, namespace: "".into(), arguments })
    } else if !response.is_null() {
        Block::Outcome(outcome(response)?)
    } else if !text.is_null() {
        Block::Text(text.escaped()?)
    } else if part.children().count()
        == usize::from(!signature.is_null()) + usize::from(!thought.is_null())
    {
        return Ok(());
    } else {
        attachment(part)?
    });
    Ok(())
}

fn outcome<'a>(json: Json<'_, 'a>) -> Result<Outcome<'a>> {
    let [id, name, response, parts] = json.fields(["id", "name", "response", "parts"])?;
    let only = response
        .children()
        .next()
        .filter(|_| response.is_object() && response.children().count() == 1);
    let is_error = only.is_some_and(|only| only.key() == "error" && only.is_set());
    let text = match only.filter(|only| only.is_string() && (is_error || only.key() == "output")) {
        Some(text) => Some(text.escaped()?),
        None => response.present().map(|object| Escaped::new(object.source())),
    };
    let text = text.map(|text| Ok(Block::Text(text)));
    Ok(Outcome {
        call_id: id.text()?,
        name: name.text()?,
        blocks: text.into_iter().chain(parts.items()?.map(attachment)).collect::<Result<_>>()?,
        is_error,
        object: response.present().map(Json::source),
    })
}

fn attachment<'a>(part: Json<'_, 'a>) -> Result<Block<'a>> {
    let [inline, file, code, result] =
        part.fields(["inlineData", "fileData", "executableCode", "codeExecutionResult"])?;
    let (kind, meaning) = match (inline.present(), file.present()) {
        (Some(inline), _) => ("inlineData", media(inline)),
        (_, Some(file)) => ("fileData", media(file)),
        _ => (
            "part",
            code.get("code").and_then(|code| {
                Ok(Meaning::Text(code.or(result.get("output")?).required("code")?.escaped()?))
            }),
        ),
    };
    Ok(Attachment::block(kind.into(), part, meaning.unwrap_or(Meaning::Unknown)))
}

fn media<'a>(json: Json<'_, 'a>) -> Result<Meaning<'a>> {
    let [mime_type, data, uri, name] =
        json.fields(["mimeType", "data", "fileUri", "displayName"])?;
    let source = match uri.present().map(Json::text).transpose()? {
        None => Source::Base64(data.required("data")?.text()?),
        Some(uri)
            if uri.starts_with("http") && !uri.contains("//generativelanguage.googleapis.com/") =>
        {
            Source::Url(uri)
        }
        Some(uri) => Source::FileId(uri),
    };
    let mut media = Media::new(MediaKind::Document, mime_type.text()?, source);
    media.file_name = name.text()?;
    Ok(Meaning::Media(media))
}
