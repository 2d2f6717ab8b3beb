use cliproxy_sdk::{CredentialInfo, ModelRequest};

fn with<'a>(request: ModelRequest<'a>, info: &CredentialInfo) -> ModelRequest<'a> {
    request.credential_id(&info.index)
}
