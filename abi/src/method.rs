//! Method names. Those that start with `HOST_` are the plugin's calls to the host.

macro_rules! methods {
    ($($name:ident = $wire:literal;)*) => {
        $(#[doc = concat!("`", $wire, "`")] pub const $name: &str = $wire;)*

        /// Every name in this module.
        pub const ALL: &[&str] = &[$($name),*];
    };
}

methods! {
    PLUGIN_REGISTER = "plugin.register";
    PLUGIN_RECONFIGURE = "plugin.reconfigure";
    PLUGIN_QUIESCE = "plugin.quiesce";
    MODEL_REGISTER = "model.register";
    MODEL_STATIC = "model.static";
    MODEL_FOR_AUTH = "model.for_auth";
    MODEL_ROUTE = "model.route";
    AUTH_IDENTIFIER = "auth.identifier";
    AUTH_PARSE = "auth.parse";
    AUTH_LOGIN_START = "auth.login.start";
    AUTH_LOGIN_POLL = "auth.login.poll";
    AUTH_REFRESH = "auth.refresh";
    FRONTEND_AUTH_IDENTIFIER = "frontend_auth.identifier";
    FRONTEND_AUTH_AUTHENTICATE = "frontend_auth.authenticate";
    SCHEDULER_PICK = "scheduler.pick";
    SCHEDULER_PICK_CANCEL = "scheduler.pick.cancel";
    SCHEDULER_CONTINUITY = "scheduler.continuity";
    EXECUTOR_IDENTIFIER = "executor.identifier";
    EXECUTOR_EXECUTE = "executor.execute";
    EXECUTOR_EXECUTE_STREAM = "executor.execute_stream";
    EXECUTOR_COUNT_TOKENS = "executor.count_tokens";
    EXECUTOR_HTTP_REQUEST = "executor.http_request";
    REQUEST_TRANSLATE = "request.translate";
    REQUEST_NORMALIZE = "request.normalize";
    REQUEST_INTERCEPT_BEFORE = "request.intercept_before";
    REQUEST_INTERCEPT_AFTER = "request.intercept_after";
    REQUEST_PATCH_BODY_BEFORE = "request.patch_body_before";
    REQUEST_PATCH_BODY_AFTER = "request.patch_body_after";
    REQUEST_COMPLETE = "request.complete";
    RESPONSE_TRANSLATE = "response.translate";
    RESPONSE_NORMALIZE_BEFORE = "response.normalize_before";
    RESPONSE_NORMALIZE_AFTER = "response.normalize_after";
    RESPONSE_INTERCEPT_AFTER = "response.intercept_after";
    RESPONSE_INTERCEPT_STREAM_CHUNK = "response.intercept_stream_chunk";
    WEBSOCKET_RESPONSE_EVENT = "websocket.response_event";
    THINKING_IDENTIFIER = "thinking.identifier";
    THINKING_APPLY = "thinking.apply";
    USAGE_HANDLE = "usage.handle";
    COMMAND_LINE_REGISTER = "command_line.register";
    COMMAND_LINE_EXECUTE = "command_line.execute";
    MANAGEMENT_REGISTER = "management.register";
    MANAGEMENT_HANDLE = "management.handle";
    QUOTA_IDENTIFIER = "quota.identifier";
    QUOTA_DESCRIBE = "quota.describe";
    QUOTA_FETCH = "quota.fetch";
    QUOTA_RESET = "quota.reset";

    HOST_HTTP_DO = "host.http.do";
    HOST_HTTP_DO_STREAM = "host.http.do_stream";
    HOST_HTTP_STREAM_READ = "host.http.stream_read";
    HOST_HTTP_STREAM_CLOSE = "host.http.stream_close";
    HOST_HTTP_OPERATION_OPEN = "host.http.operation_open";
    HOST_HTTP_CANCEL = "host.http.cancel";
    HOST_MODEL_EXECUTE = "host.model.execute";
    HOST_MODEL_EXECUTE_STREAM = "host.model.execute_stream";
    HOST_MODEL_STREAM_READ = "host.model.stream_read";
    HOST_MODEL_STREAM_CLOSE = "host.model.stream_close";
    HOST_STREAM_EMIT = "host.stream.emit";
    HOST_STREAM_CLOSE = "host.stream.close";
    HOST_LOG = "host.log";
    HOST_AUTH_LIST = "host.auth.list";
    HOST_AUTH_GET = "host.auth.get";
    HOST_AUTH_GET_RUNTIME = "host.auth.get_runtime";
    HOST_AUTH_SAVE = "host.auth.save";
    HOST_AUTH_MODELS = "host.auth.models";
    HOST_AFFINITY_LOOKUP = "host.affinity.lookup";
    HOST_ROUTING_RESET_COOLDOWN = "host.routing.reset_cooldown";
    HOST_CONTEXT_DONE = "host.context.done";
    HOST_CONTEXT_WAIT = "host.context.wait";
}
