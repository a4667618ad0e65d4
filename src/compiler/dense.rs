//! Maps and sets for what a kernel numbers from zero. They iterate in the order of the numbers.
//!
//! Each type of hash or tree map would add much more to every user's first build.

use super::ir::{Label, Temp, Var};
use std::marker::PhantomData;

pub(crate) trait Numbered: Copy {
    fn number(self) -> usize;
    fn with_number(number: usize) -> Self;
}

macro_rules! numbered {
    ($($name:ident)*) => { $(
        impl Numbered for $name {
            fn number(self) -> usize {
                self.0 as usize
            }

            fn with_number(number: usize) -> Self {
                Self(number as u32)
            }
        }
    )* };
}
numbered!(Label Temp Var);

/// The number of a parameter.
impl Numbered for u16 {
    fn number(self) -> usize {
        self.into()
    }

    fn with_number(number: usize) -> Self {
        number as u16
    }
}

/// It takes space for every number up to its largest key.
#[derive(Debug)]
pub(crate) struct DenseMap<K, V>(Vec<Option<V>>, PhantomData<K>);

impl<K, V> Default for DenseMap<K, V> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<K: Numbered, V> DenseMap<K, V> {
    pub fn get(&self, key: K) -> Option<&V> {
        self.0.get(key.number())?.as_ref()
    }

    pub fn get_mut(&mut self, key: K) -> Option<&mut V> {
        self.0.get_mut(key.number())?.as_mut()
    }

    pub fn contains_key(&self, key: K) -> bool {
        self.get(key).is_some()
    }

    pub fn entry(&mut self, key: K) -> &mut Option<V> {
        while self.0.len() <= key.number() {
            self.0.push(None);
        }
        &mut self.0[key.number()]
    }

    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        self.entry(key).replace(value)
    }

    pub fn remove(&mut self, key: K) -> Option<V> {
        self.0.get_mut(key.number())?.take()
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        let entries = self.0.iter().enumerate();
        entries.filter_map(|(number, value)| Some((K::with_number(number), value.as_ref()?)))
    }
}

#[derive(Debug)]
pub(crate) struct DenseSet<K>(DenseMap<K, ()>);

impl<K> Default for DenseSet<K> {
    fn default() -> Self {
        Self(DenseMap::default())
    }
}

impl<K: Numbered> DenseSet<K> {
    pub fn contains(&self, key: K) -> bool {
        self.0.contains_key(key)
    }

    /// Whether it is new.
    pub fn insert(&mut self, key: K) -> bool {
        self.0.insert(key, ()).is_none()
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    pub fn iter(&self) -> impl Iterator<Item = K> {
        self.0.iter().map(|(key, ())| key)
    }
}

impl<K: Numbered> Extend<K> for DenseSet<K> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        for key in keys {
            self.insert(key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeMap;

    #[test]
    fn a_map_behaves_as_a_tree_does() {
        let (mut dense, mut tree) = (DenseMap::default(), BTreeMap::new());
        let mut random = fastrand::Rng::with_seed(1);
        for value in 0..500 {
            let key = Temp(random.u32(..40));
            match random.u8(..3) {
                0 => assert_eq!(dense.insert(key, value), tree.insert(key, value)),
                1 => assert_eq!(dense.remove(key), tree.remove(&key)),
                _ => assert_eq!(dense.get(key), tree.get(&key)),
            }
            assert!(dense.iter().eq(tree.iter().map(|(key, value)| (*key, value))));
        }
    }
}
