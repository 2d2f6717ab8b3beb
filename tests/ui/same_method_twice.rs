use cliproxy_sdk::prelude::*;

#[body_patcher]
#[request_interceptor]
struct Both;
