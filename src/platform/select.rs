//! Choosing devices at run time.

use super::{devices_of, no_such_device};
use crate::{
    acc::{Acc, TAGS},
    backend::Tag,
    dev::Device,
    error::{Error, Result},
};

const VARIABLE: &str = "GUANACO_DEVICE";

/// Runs a closure once for each device of this machine, and stops at the first error.
///
/// The closure is compiled once for each tag. It takes a [`Device`](crate::Device) and returns a
/// [`Result<()>`](crate::Result), into which [`Error::other`](crate::Error::other) turns any other
/// failure. Tags without a driver are passed over, and so is [`CpuChecked`](crate::CpuChecked)
/// unless it is named.
///
/// ```
/// # use guanaco::prelude::*;
/// for_each_device!(|dev| {
///     println!("{} has {} bytes", dev.name(), dev.memory_bytes());
///     Ok(())
/// })?;
/// # Ok::<(), guanaco::Error>(())
/// ```
///
/// The environment variable `GUANACO_DEVICE` narrows the choice to a list such as
/// `cuda:0,cpu-rayon`. A tag alone stands for all its devices, and letter case and spaces do not
/// matter. Naming a device that is absent is an error, and then nothing runs.
///
/// `for_each_device!(in list, |dev| ...)` takes the list from a `&str` instead.
#[macro_export]
macro_rules! for_each_device {
    (in $list:expr, $visit:expr $(,)?) => {
        $crate::for_each_device!(@ $crate::__private::Selection::parse($list), $visit)
    };
    (@ $selection:expr, $visit:expr) => {
        $crate::for_each_device!(
            @ $selection, $visit,
            CpuSerial CpuRayon Cuda SyclCpu SyclGpu SyclAccelerator CpuChecked
        )
    };
    (@ $selection:expr, $visit:expr, $($tag:ident)*) => {
        $selection.and_then(|selection| {
            $(selection.visit::<$crate::$tag>($visit)?;)*
            ::core::result::Result::Ok(())
        })
    };
    ($visit:expr $(,)?) => {
        $crate::for_each_device!(@ $crate::__private::Selection::from_environment(), $visit)
    };
}

/// The devices that a list names, each as a tag and perhaps an index. Empty stands for all.
pub struct Selection(Vec<(Tag, Option<usize>)>);

impl Selection {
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

    /// Calls `visit` with each chosen device of a tag.
    pub fn visit<A: Acc>(&self, mut visit: impl FnMut(Device<A>) -> Result<()>) -> Result<()> {
        // Loading a driver takes time, so a tag that is not named is left alone.
        if (A::IS_CHECKED || !self.0.is_empty()) && self.0.iter().all(|(tag, _)| *tag != A::TAG) {
            return Ok(());
        }
        for (index, device) in devices_of(A::TAG).unwrap_or_default().iter().enumerate() {
            let named = [(A::TAG, None), (A::TAG, Some(index))];
            if self.0.is_empty() || named.iter().any(|item| self.0.contains(item)) {
                visit(Device::from_state(device.clone()))?;
            }
        }
        Ok(())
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
