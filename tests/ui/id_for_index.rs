use cliproxy_sdk::prelude::*;

fn first_file(cx: &Context, request: &PickRequest) {
    request.candidates().for_each(|candidate| drop(cx.credentials().file(candidate.id())));
}
