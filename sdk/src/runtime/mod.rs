//! One instance of a plugin: registration, reloads, dispatch and shutdown.

mod failure;
mod manifest;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, OnceLock};

use arc_swap::ArcSwapOption;
use cliproxy_abi::{feature, method};
use http::StatusCode;

use crate::capability::{About, Call, Moment, Need, Registry, Reply, unchanged};
use crate::config::form::{self, Complaint, Field};
use crate::config::{self, Config, Fingerprint, Live, UnknownKeys};
use crate::error::{Error, Result, note_panic_locations};
use crate::host::{Context, Home, Link, Transport, logger};
use crate::sync::lock;
use crate::types::Body;
use crate::wire::{self, message};

/// A plugin. The attributes implement it; nobody else should.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a plugin",
    note = "mark the struct with a capability, such as `#[scheduler]`"
)]
pub trait Plugin: Send + Sync + Sized + 'static {
    #[doc(hidden)]
    type Settings: Config;

    #[doc(hidden)]
    const ABOUT: &'static About;

    #[doc(hidden)]
    fn declare(registry: &mut Registry<Self>);

    #[doc(hidden)]
    fn build(cx: &Context, settings: Live<Self::Settings>) -> Result<Self>;
}

/// What a host holds after init. Neither method panics.
pub(crate) trait Instance: Send + Sync {
    /// Always answers with an envelope.
    fn call(&self, method: &str, request: &[u8]) -> Vec<u8>;

    fn shutdown(&self);
}

/// Runs no author code and makes no host call: this may be only a probe.
pub(crate) fn instantiate<P: Plugin>(
    transport: Box<dyn Transport>,
    home: Home,
) -> Box<dyn Instance> {
    Box::new(Runtime::<P> {
        link: Link::new(transport, home),
        registry: OnceLock::new(),
        form: OnceLock::new(),
        plugin: ArcSwapOption::empty(),
        configuration: Mutex::new(Configuration { settings: None, last_error: String::new() }),
    })
}

struct Runtime<P: Plugin> {
    link: Arc<Link>,
    /// Built at the first registration, when the host's schema is known.
    registry: OnceLock<Registry<P>>,
    form: OnceLock<Vec<Field>>,
    /// Built with the first usable settings, and then kept.
    plugin: ArcSwapOption<P>,
    /// Only registrations take this lock.
    configuration: Mutex<Configuration<P::Settings>>,
}

struct Configuration<S> {
    settings: Option<(Live<S>, Fingerprint)>,
    /// The host repeats each reconfigure several times, and once is enough in the log.
    last_error: String,
}

message! {
    struct Registration<'a> {
        "config_yaml" settings: Body<'a>,
        "schema_version" schema: Option<u32>,
    }
}

impl<P: Plugin> Instance for Runtime<P> {
    fn call(&self, method: &str, request: &[u8]) -> Vec<u8> {
        let _logging = logger::enter(&self.link);
        Error::catch(|| self.dispatch(method, request))
            .unwrap_or_else(|error| failure::answer(&self.link, method, request, &error))
    }

    fn shutdown(&self) {
        let _logging = logger::enter(&self.link);
        self.link.start_closing();
        let stopped = Error::catch(|| {
            self.announce(Moment::Shutdown);
            // An author's destructor can block or panic, and the host must not wait for good.
            self.plugin.swap(None).map_or(Ok(()), |plugin| {
                self.link.spawn("shutdown", move || {
                    drop(plugin);
                    Ok(())
                })
            })
        });
        stopped.unwrap_or_else(|error| error.log("shutdown"));
        self.link.finish_closing();
    }
}

impl<P: Plugin> Runtime<P> {
    fn dispatch(&self, method: &str, frame: &[u8]) -> Reply {
        match method {
            // After a failed register the host's next try is a reconfigure.
            method::PLUGIN_REGISTER | method::PLUGIN_RECONFIGURE => self.register(method, frame),
            method::PLUGIN_QUIESCE => {
                // Such a host refuses every call before it shuts a plugin down.
                self.link.close_client_streams();
                self.announce(Moment::Quiesce);
                unchanged()
            }
            _ => {
                let registry = self
                    .registry
                    .get()
                    .ok_or_else(|| Error::internal("the plugin is not registered"))?;
                // A stream is admitted by its outlet, since it outlives this call.
                let blocks =
                    matches!(method, method::EXECUTOR_EXECUTE | method::EXECUTOR_COUNT_TOKENS);
                let _admission = blocks.then(|| self.link.admit()).transpose()?;
                let plugin = self.plugin.load();
                registry.dispatch(&Call {
                    plugin: plugin.as_ref(),
                    link: &self.link,
                    method,
                    frame,
                })
            }
        }
    }

    fn register(&self, method: &str, frame: &[u8]) -> Reply {
        let request: Registration = wire::parse_text("request", frame)?;
        let yaml = request.settings.bytes()?;
        self.link.http.expect_new_settings();
        let mut configuration = lock(&self.configuration);
        let registry = self.registry.get_or_init(|| self.declare(request.schema.unwrap_or(1)));

        // The form runs the author's functions for defaults, so it is made once and may fail alone.
        let form = self.form.get_or_init(|| {
            Error::catch(|| Ok(<P::Settings as Config>::__fields())).unwrap_or_default()
        });

        let Err(error) = Error::catch(|| self.configure(registry, &mut configuration, yaml, frame))
        else {
            configuration.last_error.clear();
            self.announce(Moment::Active);
            return manifest::answer(registry, form::to_json(form, None), None);
        };
        let (cause, detail) = (error.to_string(), format!("{error:#}"));
        let (consequence, not_serving) = match configuration.settings {
            Some(_) => ("the last good settings stay in use", None),
            // A plugin that fails its registration is dropped, and traffic then passes.
            None if registry.guards_traffic => ("what this plugin guards is refused", None),
            // Only a registered plugin has a form in which the operator can fix its settings.
            None if !form.is_empty() && registry.unmet.is_empty() && !self.rolls_back(method) => {
                ("this plugin serves nothing", Some(&*detail))
            }
            None => return Err(Error::new(StatusCode::INTERNAL_SERVER_ERROR, detail)),
        };
        if detail != configuration.last_error {
            log::error!("{detail}; {consequence} until that is fixed");
            configuration.last_error.clone_from(&detail);
        }
        self.announce(Moment::Active);
        let complaint = Complaint { cause: &cause, consequence };
        manifest::answer(registry, form::to_json(form, Some(&complaint)), not_serving)
    }

    /// Whether a failure now may bring back the version that was running. If there was none, the
    /// host keeps this instance, and its next reconfigure gets the form.
    fn rolls_back(&self, method: &str) -> bool {
        method == method::PLUGIN_REGISTER
            && self.link.has(feature::QUIESCE)
            && self.link.home.has_another_version()
    }

    fn declare(&self, host_schema: u32) -> Registry<P> {
        self.link.agree_on_schema(host_schema);
        logger::install(&self.link, std::any::type_name::<P>());
        note_panic_locations();
        let mut registry = Registry::new(self.link.clone(), P::ABOUT);
        P::declare(&mut registry);
        let guard = registry.guards_traffic;
        registry.unmet.retain(|(need, error)| {
            let fatal = *need == Need::Essential || (*need == Need::Feature && !guard);
            if !fatal {
                log::warn!("{error}");
            }
            fatal
        });
        registry
    }

    fn configure(
        &self,
        registry: &Registry<P>,
        current: &mut Configuration<P::Settings>,
        yaml: &[u8],
        frame: &[u8],
    ) -> Result<()> {
        if let Some((_, error)) = registry.unmet.first() {
            return Err(error.clone());
        }
        let known = current.settings.as_ref().map(|(_, fingerprint)| fingerprint);
        let unknown = if registry.guards_traffic { UnknownKeys::Refuse } else { UnknownKeys::Warn };
        let Some((settings, fingerprint)) = config::load::<P::Settings>(yaml, known, unknown)?
        else {
            return Ok(());
        };
        if let Some((live, known)) = &mut current.settings {
            live.replace(settings);
            self.link.settings_changes.fetch_add(1, SeqCst);
            *known = fingerprint;
            self.announce(Moment::SettingsChanged);
        } else {
            let live = Live::new(settings);
            self.plugin.store(Some(Arc::new(P::build(
                &Context::new(&self.link, "", frame),
                live.clone(),
            )?)));
            current.settings = Some((live, fingerprint));
        }
        Ok(())
    }

    fn announce(&self, moment: Moment) {
        let hook = self.registry.get().and_then(|registry| registry.hook.as_ref());
        if let (Some(hook), Some(plugin)) = (hook, self.plugin.load_full()) {
            hook(&plugin, moment);
        }
    }
}
