//! Messages from the host: private fields, declared once, behind accessors.

use http::StatusCode;
use serde::{Deserialize, Deserializer};

use super::{Decode, Decoded, Text};

/// Declares a message. Each line is `"WireKey" field: Stored`, and `=> Shown` adds its accessor.
///
/// Missing and unknown keys are fine, since hosts of every age send these.
macro_rules! message {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident $(<$life:lifetime>)? {
        $($(#[$doc:meta])* $key:literal $field:ident: $stored:ty $(=> $shown:ty)?,)*
    })*) => {$(
        $(#[$meta])*
        #[derive(Debug)]
        $vis struct $name<$($life)?> {
            $(pub(crate) $field: $stored,)*
        }

        impl<$($life)?> $name<$($life)?> {
            $($crate::wire::message!(@accessor $(#[$doc])* $field $($shown)?);)*
        }

        impl<$($life)?> $crate::wire::Blank for $name<$($life)?> {
            fn blank() -> Self {
                Self { $($field: $crate::wire::Blank::blank(),)* }
            }
        }

        impl<'de $(: $life, $life)?> $crate::wire::Object<'de> for $name<$($life)?> {
            fn read_value<A: serde::de::MapAccess<'de>>(
                &mut self,
                key: &str,
                map: &mut A,
            ) -> std::result::Result<(), A::Error> {
                match key {
                    $($key => $crate::wire::Decoded(self.$field) = map.next_value()?,)*
                    _ => serde::de::IgnoredAny = map.next_value()?,
                }
                Ok(())
            }
        }

        impl<'de $(: $life, $life)?> $crate::wire::Decode<'de> for $name<$($life)?> {
            fn decode<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                $crate::wire::Object::read(from)
            }
        }
    )*};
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

impl<'r, T> View<'r, Option<&'r T>> for Option<Decoded<T>> {
    fn view(&'r self) -> Option<&'r T> {
        self.as_ref().map(|decoded| &decoded.0)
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

impl<'de, T: Decode<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items: Vec<Decoded<T>> = super::nullable(deserializer)?;
        Ok(Self(items.into_iter().map(|item| item.0).collect()))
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
