use cliproxy_sdk::prelude::*;

#[plugin(name = "idle")]
struct Idle;
