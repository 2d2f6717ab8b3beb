//! What holds for any body at all, when it is read, converted and edited.

use cliproxy_sdk::protocol::{Target, convert};
use cliproxy_sdk::{Body, Conversation, Format, Role};
use serde::de::IgnoredAny;

pub const FORMATS: [Format; 4] =
    [Format::ChatCompletions, Format::Responses, Format::Anthropic, Format::Gemini];

pub fn check(text: &str) {
    let body = Body::from(text.to_owned());
    for from in &FORMATS {
        match Conversation::parse(from, &body) {
            Ok(conversation) => {
                body.json::<IgnoredAny>().expect("only JSON is read");
                conversation.estimate_tokens();
                FORMATS.iter().for_each(|to| check_conversion(&conversation, from, &body, to));
                check_edit(conversation, from, &body);
            }
            Err(error) => assert_eq!(error.status().unwrap(), 400, "{error}"),
        }
    }
}

/// It is refused with a 400, or the result can be read and has all that the user said.
fn check_conversion(conversation: &Conversation, from: &Format, body: &Body, to: &Format) {
    let written = match convert(from, body, &Target::new(to.clone(), "m").streamed(true)) {
        Ok(converted) => Body::from(converted.body().clone()),
        Err(error) => return assert_eq!(error.status().unwrap(), 400, "{error}"),
    };
    let read = Conversation::parse(to, &written)
        .unwrap_or_else(|error| panic!("{from} to {to}: {error}: {}", written.text().unwrap()));
    let said = words_of_users(&read);
    let mut rest = said.chars();
    let is_kept =
        words_of_users(conversation).chars().all(|letter| rest.any(|kept| kept == letter));
    assert!(is_kept, "{from} to {to} lost text: {}", written.text().unwrap());
}

fn words_of_users(conversation: &Conversation) -> String {
    let users = conversation.messages().iter().filter(|message| message.role() == Role::User);
    users.map(|message| message.text().replace(char::is_whitespace, "")).collect()
}

/// The edited body reads as the edited conversation.
fn check_edit(mut conversation: Conversation, format: &Format, body: &Body) {
    conversation.add_system("Be \"brief\".");
    let user = conversation
        .messages()
        .iter()
        .rposition(|message| message.role() == Role::User && !message.text().is_empty());
    if let Some(index) = user {
        conversation.set_text(index, "Changed.\n").unwrap();
    }
    conversation.add_user("And then?");
    if let Some(first) = conversation.tools().first().map(|tool| tool.name().to_owned()) {
        conversation.remove_tool(&first);
    }
    conversation.set_tool("added", "", serde_json::json!({})).unwrap();

    let edited = match conversation.edit().and_then(|edit| edit.apply(body)) {
        Ok(edited) => Body::from(edited),
        Err(error) => return assert_eq!(error.status().unwrap(), 400, "{error}"),
    };
    let read = Conversation::parse(format, &edited).unwrap();
    let outline = |conversation: &Conversation| {
        let spoken = conversation.messages().iter().filter(|message| message.role() != Role::Tool);
        let texts = spoken.map(|message| (message.role(), message.text().into_owned()));
        let mut tools: Vec<_> =
            conversation.tools().iter().map(|tool| tool.name().to_owned()).collect();
        tools.sort();
        (texts.filter(|text| !text.1.is_empty()).collect::<Vec<_>>(), tools)
    };
    assert_eq!(outline(&read), outline(&conversation), "{format}: {}", edited.text().unwrap());
}
