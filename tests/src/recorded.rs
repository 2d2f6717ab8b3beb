//! The requests and replies in `tests/recordings`, which its README describes.

use std::fs;

use crate::{Answer, Client, Received};

/// A recorded request or reply.
#[derive(Clone, Debug)]
pub struct Recorded {
    /// The API that it belongs to.
    pub format: Client,
    /// Its file's name. A stream's ends in `.sse`.
    pub name: String,
    /// Its body.
    pub body: String,
}

impl Recorded {
    /// Every request of the agents and the official clients.
    pub fn requests() -> Vec<Self> {
        Self::all("requests")
    }

    /// Every reply, whole and streamed.
    pub fn replies() -> Vec<Self> {
        Self::all("replies")
    }

    /// Where a request goes. Only Gemini's path has the model.
    pub fn path(&self, model: &str) -> String {
        match (self.format, self.name.contains(".count.")) {
            (Client::Chat, _) => "/v1/chat/completions".into(),
            (Client::Responses, _) => "/v1/responses".into(),
            (Client::Messages, false) => "/v1/messages".into(),
            (Client::Messages, true) => "/v1/messages/count_tokens".into(),
            (Client::Gemini, false) => format!("/v1beta/models/{model}:generateContent"),
            (Client::Gemini, true) => format!("/v1beta/models/{model}:countTokens"),
        }
    }

    fn all(kind: &str) -> Vec<Self> {
        let mut all = Vec::new();
        for format in Client::ALL {
            let folder = crate::root().join("tests/recordings").join(kind).join(format.name());
            for file in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                let name = file.file_name().into_string().unwrap();
                all.push(Self { format, name, body: fs::read_to_string(file.path()).unwrap() });
            }
        }
        all.sort_by_key(|one| (one.format as u8, one.name.clone()));
        all
    }
}

/// A vendor's reply from `tests/recordings`.
pub trait RecordedAnswer {
    /// The recorded reply `text`, `reasoning`, `calls` or `cut`, in the format of the request's path,
    /// and streamed if it asks for that. The request is not checked, so this suits load tests.
    fn recorded(request: &Received, name: &str) -> Self;
}

impl RecordedAnswer for Answer {
    fn recorded(request: &Received, name: &str) -> Self {
        let format = match request.path.split('?').next().unwrap().rsplit('/').next().unwrap() {
            "completions" => Client::Chat,
            "responses" => Client::Responses,
            "messages" => Client::Messages,
            _ => Client::Gemini,
        };
        let (answer, ending) =
            if request.path.contains(":stream") || request.json()["stream"] == true {
                (Self::sse(), "sse")
            } else {
                (Self::status(200).header("content-type", "application/json"), "json")
            };
        let path = format!("tests/recordings/replies/{}/{name}.{ending}", format.name());
        answer.raw(fs::read(crate::root().join(path)).unwrap())
    }
}
