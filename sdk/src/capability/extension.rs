//! Parts of the contract that are newer than this SDK.

use cliproxy_abi::schema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Need, Options, Registry, reply};
use crate::error::{Error, Result};
use crate::host::Context;
use crate::wire::{Text, message};

/// Declares flags and answers methods that have no typed form. [`Context::field`] reads a new field
/// and [`Context::call`] makes a new host call.
///
/// ```
/// use cliproxy_sdk::{Extension, Extensions, extension, prelude::*, testing::*};
///
/// #[extension]
/// struct Greeter;
///
/// impl Extension for Greeter {
///     fn extend(extensions: &mut Extensions<Self>) {
///         extensions.flag("greeter", true);
///         extensions.method("greeter.greet", |_, _, request: Value| Ok(json!({ "hello": request["name"] })));
///     }
/// }
///
/// let reply = Harness::new::<Greeter>("").call("greeter.greet", json!({"name": "you"}));
/// assert_eq!(reply.unwrap()["hello"], "you");
/// ```
///
/// Goes with [`#[extension]`](macro@crate::extension).
#[diagnostic::on_unimplemented(
    message = "`#[extension]` needs `impl Extension for {Self}`",
    note = "write `impl Extension for {Self} {{ fn extend(extensions: &mut Extensions<Self>) {{ … }} }}`"
)]
pub trait Extension: Send + Sync + 'static {
    /// Declares, once for each instance.
    fn extend(extensions: &mut Extensions<Self>)
    where
        Self: Sized;
}

/// Where an [`Extension`] declares.
pub struct Extensions<'a, P>(&'a mut Registry<P>);

message! {
    struct AnyRequest<'a> {
        "host_callback_id" callback_id: Text<'a>,
    }
}

impl<P> Extensions<'_, P> {
    /// Sets a key of the manifest's `capabilities`.
    pub fn flag(&mut self, key: &str, value: impl Into<Value>) {
        self.0.set(key, value);
    }

    /// Answers a method. Request and reply are the wire's JSON, with bytes in base64.
    pub fn method<In: DeserializeOwned, Out: Serialize>(
        &mut self,
        method: &'static str,
        handler: impl Fn(&P, &Context, In) -> Result<Out> + Send + Sync + 'static,
    ) {
        self.0.on(method, move |call| {
            let request: AnyRequest = call.parse()?;
            reply(&handler(call.plugin()?, &call.context(&request.callback_id), call.parse()?)?)
        });
    }

    /// Says that the plugin cannot work on a host with an older schema, naming what it lacks.
    pub fn require(&mut self, schema: u32, what: &str) {
        let met = self.0.link.ensure_schema(schema, what, schema::first_host(schema));
        self.0.unmet.extend(met.err().map(|error| (Need::Essential, error)));
    }
}

impl<P> std::fmt::Debug for Extensions<'_, P> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Extensions").field(&self.0.flags).finish()
    }
}

#[doc(hidden)]
pub fn declare<P: Extension>(registry: &mut Registry<P>, _: Options<P>) {
    let declared = Error::catch(|| {
        P::extend(&mut Extensions(registry));
        Ok(())
    });
    registry.unmet.extend(declared.err().map(|error| (Need::Essential, error)));
}
