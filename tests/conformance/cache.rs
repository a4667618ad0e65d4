//! The disk cache, as processes that share it see it.

use crate::support;
use guanaco::prelude::*;
use std::{collections::BTreeMap, env, fs, path::PathBuf, thread};

/// Two versions of one program, in which only a function that the kernel calls differs.
macro_rules! versions {
    ($($version:ident: $x:ident => $result:expr;)*) => { $(
        mod $version {
            use guanaco::prelude::*;

            #[device]
            fn helper($x: u32) -> u32 {
                $result
            }

            #[kernel]
            pub fn cached(x: &mut u32) {
                *x = helper(*x);
            }
        }
    )* };
}

versions! {
    old: x => x.wrapping_mul(2);
    new: x => x.wrapping_add(100);
}

fn run_version<A: Acc>(dev: &Device<A>, expected: u32) -> Result<()> {
    let (queue, mut x) = (Queue::blocking(dev)?, Buffer::from_slice(dev, &[3])?);
    match expected {
        6 => queue.for_each(old::cached::bind(&mut x)),
        _ => queue.for_each(new::cached::bind(&mut x)),
    }?;
    x.to_vec().map(|x| assert_eq!(x, [expected]))
}

conformance! {
    fn processes_share_the_cache_and_survive_its_damage<A: Acc>(dev: &Device<A>) -> Result<()> {
        if support::is_child() {
            return run_version(dev, env::var("EXPECTED").unwrap().parse().unwrap());
        }
        // This fills the driver's own cache, which saves each process seconds.
        run_version(dev, 6).and(run_version(dev, 103))?;
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("kernels");
        let run = |processes: usize, expected: &str| {
            thread::scope(|scope| {
                for mut child in (0..processes).map(|_| support::this_test_again()) {
                    child.env("GUANACO_CACHE_DIR", root.path()).env("EXPECTED", expected);
                    scope.spawn(move || support::passes(&mut child));
                }
            });
            let files = fs::read_dir(&folder).into_iter().flatten().map(Result::unwrap);
            BTreeMap::<PathBuf, u64>::from_iter(files.map(|file| (file.path(), file.metadata().unwrap().len())))
        };
        let entries = run(8, "6");
        if A::NAME.starts_with("cpu") {
            assert!(entries.is_empty(), "a CPU tag compiles nothing");
            return Ok(());
        }
        let [(entry, &bytes)] = Vec::from_iter(&entries)[..] else { panic!("{entries:?}") };
        fs::File::options().write(true).open(entry).unwrap().set_len(bytes / 2).unwrap();
        assert!(run(1, "6")[entry] > bytes / 2);

        let writable = fs::metadata(&folder).unwrap().permissions();
        let mut read_only = writable.clone();
        read_only.set_readonly(true);
        fs::set_permissions(&folder, read_only).unwrap();
        run(1, "6");
        run(1, "103");
        fs::set_permissions(&folder, writable).unwrap();
        assert_eq!(run(1, "103").len(), 2);
        Ok(())
    }
}
