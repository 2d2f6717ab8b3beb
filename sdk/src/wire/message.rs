//! Messages from the host: private fields, declared once, behind accessors.

use http::StatusCode;
use serde::{Deserialize, Deserializer};

use super::Text;

/// Declares a message. Each line is `"WireKey" field: Stored`, and `=> Shown` adds its accessor.
///
/// Missing and unknown keys are fine, since hosts of every age send these.
macro_rules! message {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident $(<$life:lifetime>)? { $($fields:tt)* })*) => {
        $($crate::wire::message!(@bound [$($life)?] $(#[$meta])* $vis $name { $($fields)* });)*
    };
    (@bound [] $($rest:tt)*) => { $crate::wire::message!(@define [] "" $($rest)*); };
    (@bound [$life:lifetime] $($rest:tt)*) => { $crate::wire::message!(@define [$life] "'de: 'a" $($rest)*); };
    (@define [$($life:lifetime)?] $bound:literal $(#[$meta:meta])* $vis:vis $name:ident {
        $($(#[$doc:meta])* $key:literal $field:ident: $stored:ty $(=> $shown:ty)?,)*
    }) => {
        $(#[$meta])*
        #[derive(Debug, Default, serde::Deserialize)]
        #[serde(default, bound(deserialize = $bound))]
        $vis struct $name<$($life)?> {
            $(#[serde(rename = $key)] pub(crate) $field: $stored,)*
        }

        impl<$($life)?> $name<$($life)?> {
            $($crate::wire::message!(@accessor $(#[$doc])* $field $($shown)?);)*
        }
    };
    (@accessor $(#[$doc:meta])* $field:ident) => {};
    (@accessor $(#[$doc:meta])* $field:ident $shown:ty) => {
        $(#[$doc])*
        pub fn $field(&self) -> $shown {
            $crate::wire::View::view(&self.$field)
        }
    };
}
pub(crate) use message;

/// How an accessor shows a stored field.
pub(crate) trait View<'r, Shown> {
    fn view(&'r self) -> Shown;
}

impl<'r, T> View<'r, &'r T> for T {
    fn view(&'r self) -> &'r T {
        self
    }
}

impl<'r, T> View<'r, Option<&'r T>> for Option<T> {
    fn view(&'r self) -> Option<&'r T> {
        self.as_ref()
    }
}

impl<'r> View<'r, &'r str> for Text<'_> {
    fn view(&'r self) -> &'r str {
        self
    }
}

/// Go has no absent strings, only empty ones.
impl<'r> View<'r, Option<&'r str>> for Text<'_> {
    fn view(&'r self) -> Option<&'r str> {
        (!self.is_empty()).then_some(self)
    }
}

impl View<'_, bool> for Option<bool> {
    fn view(&self) -> bool {
        self.unwrap_or(false)
    }
}

impl View<'_, Option<bool>> for Option<bool> {
    fn view(&self) -> Option<bool> {
        *self
    }
}

impl View<'_, i64> for Option<i64> {
    fn view(&self) -> i64 {
        self.unwrap_or(0)
    }
}

impl View<'_, u64> for Option<i64> {
    fn view(&self) -> u64 {
        View::<Option<u64>>::view(self).unwrap_or(0)
    }
}

impl View<'_, Option<u64>> for Option<i64> {
    fn view(&self) -> Option<u64> {
        self.and_then(|count| count.try_into().ok())
    }
}

/// Go's 0 is no status at all.
impl View<'_, Option<StatusCode>> for Option<i64> {
    fn view(&self) -> Option<StatusCode> {
        StatusCode::from_u16(u16::try_from((*self)?).ok()?).ok()
    }
}

/// A JSON array. `null` reads as empty.
#[derive(Debug)]
pub(crate) struct List<T>(pub Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        super::nullable(deserializer).map(Self)
    }
}

impl<'r, T> View<'r, &'r [T]> for List<T> {
    fn view(&'r self) -> &'r [T] {
        &self.0
    }
}

impl<'r> View<'r, Vec<&'r str>> for List<Text<'_>> {
    fn view(&'r self) -> Vec<&'r str> {
        self.0.iter().map(|text| &**text).collect()
    }
}
