//! Lists, reads and saves credential files through the host.

use cliproxy_sdk::{credential::CredentialIndex, prelude::*};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
enum Operation {
    List,
    Get {
        auth_index: CredentialIndex,
    },
    #[serde(alias = "get_runtime")]
    Runtime {
        auth_index: CredentialIndex,
    },
    Save {
        name: String,
        json: Value,
    },
}

#[management]
struct AuthFiles;

impl Management for AuthFiles {
    fn routes(routes: &mut Routes<Self>) {
        routes.page("status", "Host Auth Files", include_str!("status.html"));
        routes.post("run", |_, cx, operation: Option<Operation>| {
            run(cx, operation.unwrap_or(Operation::List)).map_err(Error::reveal)
        });
    }
}

fn run(cx: &Context, operation: Operation) -> Result<Value> {
    let credentials = cx.credentials();
    Ok(match operation {
        Operation::List => json!({"files": credentials.list()?}),
        Operation::Get { auth_index } => {
            let file = credentials.file(&auth_index)?;
            let json: Value = file.json()?;
            json!({"auth_index": auth_index, "name": file.name(), "path": file.path(), "json": json})
        }
        Operation::Runtime { auth_index } => json!({"auth": credentials.info(&auth_index)?}),
        Operation::Save { name, json } => {
            json!({"name": name, "path": credentials.save(&name, &json)?})
        }
    })
}

#[cfg(test)]
mod tests;
