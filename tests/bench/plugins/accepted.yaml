# Where the Go plugin and the SDK's differ. None of it is in a call that the benchmark times.
- {call: plugin., at: name, reason: The SDK takes it from the package.}
- {call: plugin., at: form, reason: Only the SDK's scheduler has a setting.}
- {call: executor.identifier, reason: The SDK takes it from the package.}
- {call: model.static, reason: "The SDK fills in a model's owner and kind, and names the provider after the package."}
- {call: model.for_auth, reason: As for model.static.}
- {call: executor.count_tokens, reason: The Go plugin has no token count.}
- {call: executor.http_request, reason: "Neither has it, and only the SDK says so."}
