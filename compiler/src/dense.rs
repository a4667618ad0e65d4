//! Maps and sets whose keys are numbered from zero, such as a kernel's temporaries.

use super::ir::{Label, Temp, Var};
use std::marker::PhantomData;

pub trait Numbered: Copy {
    fn number(self) -> usize;
}

impl Numbered for Temp {
    fn number(self) -> usize {
        self.id as usize
    }
}

impl Numbered for Var {
    fn number(self) -> usize {
        self.0 as usize
    }
}

impl Numbered for Label {
    fn number(self) -> usize {
        self.0 as usize
    }
}

/// The number of a parameter.
impl Numbered for u16 {
    fn number(self) -> usize {
        self.into()
    }
}

/// It takes space for every number up to its largest key.
#[derive(Debug)]
pub struct DenseMap<K, V>(Vec<Option<V>>, PhantomData<K>);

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
}

/// For a key that is known to be there.
impl<K: Numbered, V> std::ops::Index<K> for DenseMap<K, V> {
    type Output = V;

    fn index(&self, key: K) -> &V {
        self.get(key).expect("what is used has been defined")
    }
}

#[derive(Debug)]
pub struct DenseSet<K>(DenseMap<K, ()>);

impl<K> Default for DenseSet<K> {
    fn default() -> Self {
        Self(DenseMap::default())
    }
}

impl<K: Numbered> DenseSet<K> {
    pub fn contains(&self, key: K) -> bool {
        self.0.contains_key(key)
    }

    /// Adds `key`, and says whether it is new.
    pub fn insert(&mut self, key: K) -> bool {
        self.0.insert(key, ()).is_none()
    }

    pub fn remove(&mut self, key: K) {
        self.0.remove(key);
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
            let key = random.u16(..40);
            match random.u8(..3) {
                0 => assert_eq!(dense.insert(key, value), tree.insert(key, value)),
                1 => assert_eq!(dense.remove(key), tree.remove(&key)),
                _ => assert_eq!(dense.get(key), tree.get(&key)),
            }
        }
    }
}
