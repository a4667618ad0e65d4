//! Maps and sets whose keys are addresses or other scattered numbers.
//!
//! Each kind of `HashMap` adds a tenth of a second to a user's build. These all share one.

use super::ir::Temp;
use std::{collections::HashMap, marker::PhantomData};

pub trait Id: Copy {
    fn id(self) -> u64;
}

impl<T> Id for *const T {
    fn id(self) -> u64 {
        self.addr() as u64
    }
}

impl Id for Temp {
    fn id(self) -> u64 {
        self.id.into()
    }
}

macro_rules! numbers {
    ($($number:ty),*) => { $(
        impl Id for $number {
            fn id(self) -> u64 {
                self as u64
            }
        }
    )* };
}
numbers!(u32, u64, usize);

/// Numbers its keys from zero, in the order of their first use.
#[derive(Default)]
struct Positions(HashMap<u64, usize>);

impl Positions {
    #[inline(never)]
    fn get(&self, id: u64) -> Option<usize> {
        self.0.get(&id).copied()
    }

    #[inline(never)]
    fn get_or_add(&mut self, id: u64) -> usize {
        let next = self.0.len();
        *self.0.entry(id).or_insert(next)
    }
}

/// No key is ever removed.
pub struct IdMap<K, V> {
    positions: Positions,
    values: Vec<V>,
    key: PhantomData<fn(K)>,
}

impl<K, V> Default for IdMap<K, V> {
    fn default() -> Self {
        Self { positions: Positions::default(), values: Vec::new(), key: PhantomData }
    }
}

impl<K: Id, V> IdMap<K, V> {
    pub fn get(&self, key: K) -> Option<&V> {
        Some(&self.values[self.positions.get(key.id())?])
    }

    pub fn contains_key(&self, key: K) -> bool {
        self.positions.get(key.id()).is_some()
    }

    pub fn get_or_insert_with(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        let position = self.positions.get_or_add(key.id());
        if position == self.values.len() {
            self.values.push(make());
        }
        &mut self.values[position]
    }

    /// Gives the value that it replaces.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        if let Some(old) = self.values.get_mut(self.positions.get_or_add(key.id())) {
            return Some(std::mem::replace(old, value));
        }
        self.values.push(value);
        None
    }

    /// In the order in which their keys came.
    pub fn values(&self) -> std::slice::Iter<'_, V> {
        self.values.iter()
    }

    pub fn into_values(self) -> Vec<V> {
        self.values
    }
}

/// For a key that is known to be there.
impl<K: Id, V> std::ops::Index<K> for IdMap<K, V> {
    type Output = V;

    fn index(&self, key: K) -> &V {
        self.get(key).expect("the key has been inserted")
    }
}

pub struct IdSet<K>(IdMap<K, ()>);

impl<K> Default for IdSet<K> {
    fn default() -> Self {
        Self(IdMap::default())
    }
}

impl<K: Id> IdSet<K> {
    pub fn contains(&self, key: K) -> bool {
        self.0.contains_key(key)
    }

    /// Adds `key`, and says whether it is new.
    pub fn insert(&mut self, key: K) -> bool {
        self.0.insert(key, ()).is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_behaves_as_a_hash_map_does() {
        let (mut own, mut plain) = (IdMap::default(), HashMap::new());
        let mut random = fastrand::Rng::with_seed(1);
        for value in 0..500 {
            let key = random.u64(..200) << 40;
            match random.u8(..3) {
                0 => assert_eq!(own.insert(key, value), plain.insert(key, value)),
                1 => assert_eq!(
                    own.get_or_insert_with(key, || value),
                    plain.entry(key).or_insert(value)
                ),
                _ => assert_eq!(own.get(key), plain.get(&key)),
            }
        }
        assert_eq!(own.values().len(), plain.len());
    }
}
