//! Gemini requests. Google takes each key in camel case and in snake case.

mod read;
mod schema;
mod write;

use super::Gemini;
use crate::error::Result;
use crate::protocol::conversation::request::{Declaration, Request};
use crate::protocol::conversation::schema::Schema;
use crate::protocol::conversation::{Additions, RequestDialect};
use crate::protocol::json::{Json, Output, Tree};
use crate::protocol::{Role, Target};
use crate::types::{Body, Edit};

/// What a request to count tokens wraps a whole request in.
const WRAPPER: &str = "generateContentRequest";

impl RequestDialect for Gemini {
    const SHALLOW: &[&str] = &["args", "response", "parameters", "parametersJsonSchema"];

    fn read_request<'a>(body: Json<'_, 'a>) -> Result<Request<'a>> {
        read::request(body.get(WRAPPER)?.or(body))
    }

    fn is_valid_call_id(_: &str) -> bool {
        true
    }

    fn write_request(request: Request, to: &Target, out: &mut Output) -> Result<()> {
        out.raw("{");
        if to.is_count {
            out.key(WRAPPER).raw("{").key("model").string(&resource(to));
        }
        write::members(request, to, out)?;
        out.raw(if to.is_count { "}}" } else { "}" });
        Ok(())
    }

    fn write_tool(tool: &Declaration, out: &mut Output) -> Result<()> {
        tool.write_heading(out.item("{"));
        // `parameters` takes only a subset of OpenAPI.
        Schema::write_parameters(tool.schema.as_ref(), out.key("parametersJsonSchema"))?;
        out.raw("}");
        Ok(())
    }

    fn retarget(edit: Edit, body: &Body, to: &Target) -> Result<Edit> {
        // The model is in the URL, and Google refuses a body that names another.
        let edit = edit.remove("model");
        if !to.is_count && to.effort.is_none() {
            return Ok(edit);
        }
        let tree = Tree::parse(body.text()?, Self::SHALLOW)?;
        let [wrapped, config] = tree.root().fields([WRAPPER, "generationConfig"])?;
        Ok(match to.effort {
            _ if !wrapped.is_null() => edit.set(format!("{}.model", wrapped.key()), resource(to)),
            Some(effort) if !to.is_count => {
                let thinking = spelling(config.get("thinkingConfig")?, "thinkingConfig");
                let path = format!("{}.{thinking}", spelling(config, "generationConfig"));
                edit.set_json(path, write::thinking_config(effort, to))
            }
            _ => edit,
        })
    }

    fn add(mut edit: Edit, body: Json, additions: Additions) -> Result<Edit> {
        let wrapped = body.get(WRAPPER)?;
        let path = |rest: &str| {
            wrapped.present().map_or(rest.into(), |inner| format!("{}.{rest}", inner.key()))
        };
        let [system, contents, tools] =
            wrapped.or(body).fields(["systemInstruction", "contents", "tools"])?;
        if contents.is_object() && !additions.messages.is_empty() {
            return Err(contents.malformed("a list, to add a message to"));
        }
        if let Some(text) = &additions.system {
            if system.get("parts")?.is_object() {
                return Err(system.get("parts")?.malformed("a list, to add a text to"));
            }
            let parts = path(&format!("{}.parts", spelling(system, "systemInstruction")));
            edit = edit.append_json(&parts, [format!(r#"{{"text":{}}}"#, text.json())]);
        }
        let messages = additions.messages.iter().map(|(role, text)| {
            format!(r#"{{"role":"{}","parts":[{{"text":{}}}]}}"#, role_name(*role), text.json())
        });
        let lists = tools.items()?.map(|toolbox| toolbox.get("functionDeclarations"));
        let lists = lists.collect::<Result<Vec<_>>>()?;
        let list = match lists.iter().position(|list| !list.is_null()) {
            Some(index) => format!("tools.{index}.{}", lists[index].key()),
            None => format!("tools.{}.functionDeclarations", lists.len()),
        };
        if tools.is_null() && !additions.tools.is_empty() {
            edit = edit.set_json(path("tools"), "[]".into());
        }
        Ok(edit.append_json(&path("contents"), messages).append_json(&path(&list), additions.tools))
    }
}

fn role_name(role: Role) -> &'static str {
    if role == Role::Assistant { "model" } else { "user" }
}

fn resource(to: &Target) -> String {
    format!("models/{}", to.model.trim_start_matches("models/"))
}

/// The key as the client wrote it, or `name` if it is missing.
fn spelling(member: Json, name: &str) -> String {
    let key = member.key();
    if key.is_empty() { name.into() } else { key.into() }
}
