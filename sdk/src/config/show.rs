//! Writes a default the way a user would type it.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    net::{IpAddr, SocketAddr},
    num::NonZero,
    path::PathBuf,
    time::Duration,
};

/// A type whose default may be published. `Serialize` will not do: a `Secret` has that, and has
/// none of this, nor has any list or map that holds one.
pub trait Show {
    /// An enum's names without their aliases.
    const CHOICES: Option<&'static [&'static str]> = None;

    /// `None` if there is nothing to say.
    fn show(&self) -> Option<String>;
}

macro_rules! displayed {
    ($($type:ty)*) => {$(
        impl Show for $type {
            fn show(&self) -> Option<String> {
                Some(self.to_string()).filter(|text| !text.is_empty())
            }
        }
    )*};
}

displayed! {
    bool char String Box<str> IpAddr SocketAddr f32 f64
    i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize
    NonZero<u8> NonZero<u16> NonZero<u32> NonZero<u64> NonZero<usize>
}

impl Show for PathBuf {
    fn show(&self) -> Option<String> {
        self.display().to_string().show()
    }
}

impl Show for Duration {
    fn show(&self) -> Option<String> {
        Some(super::duration::show(*self))
    }
}

impl<T: Show> Show for Option<T> {
    const CHOICES: Option<&'static [&'static str]> = T::CHOICES;

    fn show(&self) -> Option<String> {
        self.as_ref()?.show()
    }
}

impl<T: Show> Show for Vec<T> {
    fn show(&self) -> Option<String> {
        enclose("[", self.iter().filter_map(T::show).collect(), "]")
    }
}

impl<T: Show> Show for BTreeSet<T> {
    fn show(&self) -> Option<String> {
        enclose("[", self.iter().filter_map(T::show).collect(), "]")
    }
}

impl<T: Show, S> Show for HashSet<T, S> {
    fn show(&self) -> Option<String> {
        let sorted: BTreeSet<_> = self.iter().filter_map(T::show).collect();
        sorted.show()
    }
}

impl<K: Show, V: Show> Show for BTreeMap<K, V> {
    fn show(&self) -> Option<String> {
        show_map(self.iter().filter_map(|(key, value)| Some((key.show()?, value.show()))))
    }
}

impl<K: Show, V: Show, S> Show for HashMap<K, V, S> {
    fn show(&self) -> Option<String> {
        let entries = self.iter().filter_map(|(key, value)| Some((key.show()?, value.show())));
        show_map(entries.collect::<BTreeMap<_, _>>())
    }
}

/// Writes `{key: value}` for the entries that have something to show.
pub fn show_map<K: AsRef<str>>(
    entries: impl IntoIterator<Item = (K, Option<String>)>,
) -> Option<String> {
    let pair = |(key, value): (K, Option<String>)| Some(format!("{}: {}", key.as_ref(), value?));
    enclose("{", entries.into_iter().filter_map(pair).collect(), "}")
}

fn enclose(open: &str, parts: Vec<String>, close: &str) -> Option<String> {
    (!parts.is_empty()).then(|| format!("{open}{}{close}", parts.join(", ")))
}
