use cliproxy_sdk::{body_patcher, prelude::*};

#[body_patcher]
#[request_interceptor]
struct Both;
