//! Choosing devices at run time, by a list such as `cuda:0,cpu-rayon`.

use super::{Platform, devices_of, no_such_device};
use crate::{
    acc::{AnyAcc, TAGS},
    backend::Tag,
    dev::Device,
    error::{Error, Result},
    runtime::DeviceState,
};
use std::sync::Arc;

const VARIABLE: &str = "GUANACO_DEVICE";

/// The default list of devices, with those that are likely to be fastest first. An accelerator
/// comes last, since it may take hours to compile a kernel.
const PREFERRED: [(Tag, Option<usize>); 6] = [
    (Tag::Cuda, None),
    (Tag::SyclGpu, None),
    (Tag::CpuRayon, None),
    (Tag::SyclCpu, None),
    (Tag::CpuSerial, None),
    (Tag::SyclAccelerator, None),
];

impl Device<AnyAcc> {
    /// The first device that `list` names, as in `cuda:1` or `cpu-rayon`.
    ///
    /// `list` has the syntax of `GUANACO_DEVICE`, and if it is empty, that variable is used. If
    /// that is empty too, you get the first device that the machine has of `cuda`, `sycl-gpu`,
    /// `cpu-rayon`, `sycl-cpu`, `cpu-serial` and `sycl-accelerator`.
    ///
    /// # Errors
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if any device that is named is absent, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the list is malformed.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// assert_eq!(Device::select("cpu-serial")?.tag(), "cpu-serial");
    /// assert_eq!(Device::select("cpu-serial:9").unwrap_err().kind(), ErrorKind::Unavailable);
    /// # Ok::<(), guanaco::Error>(())
    /// ```
    #[inline]
    #[doc(alias = "from_name")]
    pub fn select(list: &str) -> Result<Self> {
        Ok(Self::from_state(Selection::or_environment(list)?.devices(1).remove(0)))
    }
}

impl Platform<AnyAcc> {
    /// Every device that `list` names, once each and in its order. The first is that of
    /// [`Device::select`].
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// let both = Platform::select("cpu-checked,cpu-serial")?;
    /// assert_eq!(both.device(1)?.tag(), "cpu-serial");
    /// # Ok::<(), guanaco::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Device::select`].
    #[inline]
    pub fn select(list: &str) -> Result<Self> {
        Ok(Self::from_states(Selection::or_environment(list)?.devices(usize::MAX)))
    }
}

/// The devices that a list names, each as a tag and perhaps an index. Empty stands for all.
pub struct Selection(Vec<(Tag, Option<usize>)>);

impl Selection {
    pub(super) const ALL: Self = Self(Vec::new());

    /// What `GUANACO_DEVICE` names.
    pub fn from_environment() -> Result<Self> {
        let list = std::env::var_os(VARIABLE).unwrap_or_default();
        let list = list.to_string_lossy();
        Self::parse(&list)
            .map_err(|cause| Error::new(cause.kind(), format!("{VARIABLE}={list}: {cause}")))
    }

    /// Checks that every device of the list is there.
    pub fn parse(list: &str) -> Result<Self> {
        let list = list.split_whitespace().collect::<String>().to_lowercase();
        let items = list.split(',').filter(|item| !item.is_empty());
        items.map(parse_item).collect::<Result<_>>().map(Self)
    }

    fn or_environment(list: &str) -> Result<Self> {
        let named = Self::parse(list)?;
        if named.0.is_empty() { Self::from_environment() } else { Ok(named) }
    }

    fn items(&self) -> &[(Tag, Option<usize>)] {
        if self.0.is_empty() { &PREFERRED } else { &self.0 }
    }

    /// The chosen devices in order, and at least one. It stops once it has `enough`, since loading
    /// a driver takes time.
    pub(super) fn devices(&self, enough: usize) -> Vec<Arc<DeviceState>> {
        let mut chosen: Vec<Arc<DeviceState>> = Vec::new();
        for &(tag, only) in self.items() {
            for (index, device) in devices_of(tag).unwrap_or_default().iter().enumerate() {
                let is_new = chosen.iter().all(|earlier| earlier.id() != device.id());
                if is_new && only.is_none_or(|only| only == index) {
                    chosen.push(device.clone());
                }
            }
            if chosen.len() >= enough {
                break;
            }
        }
        chosen
    }

    /// The chosen devices of one tag, in the driver's order. No other driver is loaded.
    pub(super) fn devices_of(&self, tag: Tag) -> Vec<Arc<DeviceState>> {
        let (items, mut chosen) = (self.items(), Vec::new());
        if items.iter().any(|(named, _)| *named == tag) {
            for (index, device) in devices_of(tag).unwrap_or_default().iter().enumerate() {
                if items.contains(&(tag, None)) || items.contains(&(tag, Some(index))) {
                    chosen.push(device.clone());
                }
            }
        }
        chosen
    }
}

fn parse_item(item: &str) -> Result<(Tag, Option<usize>)> {
    let (name, index) = item.split_once(':').map_or((item, None), |(name, at)| (name, Some(at)));
    let Some(&(tag, _)) = TAGS.iter().find(|(_, known)| *known == name) else {
        let names: Vec<_> = TAGS.iter().map(|(_, name)| *name).collect();
        return Err(Error::invalid(format!("`{name}` is not a tag; use {}", names.join(", "))));
    };
    let index = index.map(str::parse::<usize>).transpose().map_err(|_| {
        Error::invalid(format!("`{item}` has no number after its colon; write it as `{name}:0`"))
    })?;
    let count = devices_of(tag)?.len();
    match index {
        Some(index) if index >= count => Err(no_such_device(name, index, count)),
        _ => Ok((tag, index)),
    }
}
