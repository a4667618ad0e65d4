//! What OpenCL leaves optional, and every kernel needs.

use super::api::Named;
use crate::error::{Error, Result};
use opencl3::device::{CL_FP_INF_NAN, CL_FP_ROUND_TO_NEAREST, Device};

/// The major and minor number in `OpenCL 1.2 Mesa` or `OpenCL C 1.2`.
pub(super) fn version_in(text: &str) -> Option<(u32, u32)> {
    let (major, minor) = text.split_whitespace().find_map(|word| word.split_once('.'))?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

/// Fails unless the device can run kernels. It comes before any call that OpenCL 1.1 lacks.
pub(super) fn check(device: Device) -> Result<()> {
    match lack(device).of("clGetDeviceInfo")? {
        Some(why) => {
            let name = device.name().of("clGetDeviceInfo")?;
            Err(Error::unsupported(format!("the device \"{}\" {why}", name.trim())))
        }
        None => Ok(()),
    }
}

fn lack(device: Device) -> opencl3::Result<Option<String>> {
    let too_old = |version: String| {
        (version_in(&version) < Some((1, 2)))
            .then(|| format!("has {}, and guanaco needs version 1.2", version.trim()))
    };
    if let Some(why) = too_old(device.version()?) {
        return Ok(Some(why));
    }
    let has_int64 = device.profile()? == "FULL_PROFILE"
        || device.extensions()?.split_whitespace().any(|name| name == "cles_khr_int64");
    let ieee = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    let needs = [
        (device.available()?, "is not available, its driver says"),
        (device.compiler_available()?, "has no compiler, and kernels are built at run time"),
        (has_int64, "has no 64-bit integers, which `usize` needs"),
        (device.endian_little()?, "is big-endian"),
        (device.single_fp_config()? & ieee == ieee, "has no NaN or does not round to nearest"),
    ];
    Ok(match needs.into_iter().find(|(is_met, _)| !is_met) {
        Some((_, why)) => Some(why.into()),
        None => too_old(device.opencl_c_version()?),
    })
}
