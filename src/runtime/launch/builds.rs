//! What has been built of one kernel, by key.

use crate::error::Result;
use once_cell::sync::OnceCell;
use parking_lot::RwLock;
use std::sync::Arc;

/// Threads that want one key at once share one build. Past `MOST` keys the oldest is dropped.
pub(super) struct Builds<K, V, const MOST: usize = { usize::MAX }> {
    slots: RwLock<Vec<(K, Arc<OnceCell<V>>)>>,
}

impl<K, V, const MOST: usize> Default for Builds<K, V, MOST> {
    fn default() -> Self {
        Self { slots: RwLock::default() }
    }
}

impl<K: PartialEq, V: Clone, const MOST: usize> Builds<K, V, MOST> {
    #[inline]
    pub fn get(&self, key: &K) -> Option<V> {
        self.slots.read().iter().rfind(|slot| slot.0 == *key)?.1.get().cloned()
    }

    /// Other keys can be used meanwhile. A failure is not kept.
    #[cold]
    pub fn build_once(&self, key: K, build: impl FnOnce() -> Result<V>) -> Result<V> {
        let mut slots = self.slots.write();
        let known = slots.iter().find(|slot| slot.0 == key).map(|slot| slot.1.clone());
        let slot = known.unwrap_or_else(|| {
            if slots.len() == MOST {
                slots.remove(0);
            }
            slots.push_mut((key, Arc::default())).1.clone()
        });
        drop(slots);
        slot.get_or_try_init(build).cloned()
    }

    pub fn remove(&self, is_stale: &dyn Fn(&K) -> bool) {
        let stale = Vec::from_iter(self.slots.write().extract_if(.., |slot| is_stale(&slot.0)));
        // Unloading may wait for the driver, so no lock is held.
        drop(stale);
    }

    #[cfg(all(test, not(shuttle)))]
    pub fn values(&self) -> Vec<V> {
        self.slots.read().iter().filter_map(|slot| slot.1.get().cloned()).collect()
    }
}
