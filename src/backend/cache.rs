//! The disk cache of compiled binaries.
//!
//! It only ever saves time. Whatever goes wrong here, the caller compiles instead.

use std::{
    collections::BinaryHeap,
    env,
    fs::{self, DirBuilder, File},
    hash::{BuildHasher, RandomState},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};
use xxhash_rust::xxh3::Xxh3;

/// Past this size, the entries that were used longest ago are removed.
const LIMIT_BYTES: u64 = 256 << 20;

const CHECKSUM_BYTES: usize = 16;

/// The place of one binary: a file of a checksum and the bytes, named for its key.
pub(crate) struct CacheEntry {
    folder: PathBuf,
    name: String,
}

fn hash(parts: &[&[u8]]) -> u128 {
    let mut hasher = Xxh3::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.digest128()
}

impl CacheEntry {
    /// `key` is all that the binary depends on: the source, the options, and the identity of the
    /// compiler and the device. `None` if the cache is turned off or has no folder.
    pub fn new(key: &[&str]) -> Option<Self> {
        let root = match env::var_os("GUANACO_CACHE_DIR").filter(|value| !value.is_empty()) {
            Some(value) if value == "off" => return None,
            Some(value) => PathBuf::from(value),
            None => dirs::cache_dir()?.join("guanaco"),
        };
        Some(Self::within(&root, key))
    }

    fn within(root: &Path, key: &[&str]) -> Self {
        let key: Vec<_> = key.iter().map(|part| part.as_bytes()).collect();
        // A folder of our own, so that eviction never meets the user's files.
        Self { folder: root.join("kernels"), name: format!("{:032x}", hash(&key)) }
    }

    fn path(&self) -> PathBuf {
        self.folder.join(&self.name)
    }

    fn checksum(&self, binary: &[u8]) -> [u8; CHECKSUM_BYTES] {
        hash(&[self.name.as_bytes(), binary]).to_le_bytes()
    }

    /// The binary, if it is there and whole.
    pub fn read(&self) -> Option<Vec<u8>> {
        check_private(&self.folder).ok()?;
        let (mut file, mut bytes) = (File::open(self.path()).ok()?, Vec::new());
        file.read_to_end(&mut bytes).ok()?;
        file.set_modified(SystemTime::now()).ok();
        let (checksum, binary) = bytes.split_first_chunk()?;
        (*checksum == self.checksum(binary)).then(|| binary.to_vec())
    }

    /// Stores the binary if it can. Other processes see all of it or none.
    pub fn write(&self, binary: &[u8]) {
        if let Err(cause) = self.try_write(binary, LIMIT_BYTES) {
            tracing::debug!(target: "guanaco", folder = ?self.folder, %cause, "kernel not cached");
        }
    }

    fn try_write(&self, binary: &[u8], limit: u64) -> io::Result<()> {
        super::check_file_size(CHECKSUM_BYTES + binary.len())?;
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder)?;
        check_private(&self.folder)?;
        // The name is random, since containers that share the folder may have equal process ids.
        let draft = self.folder.join(format!(".{:x}", RandomState::new().hash_one(())));
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.write(true).create_new(true).open(&draft)?;
        let written = file.write_all(&self.checksum(binary)).and_then(|()| file.write_all(binary));
        drop(file);
        written
            .and_then(|()| fs::rename(&draft, self.path()))
            .inspect_err(|_| _ = fs::remove_file(&draft))?;
        evict(&self.folder, limit)
    }
}

/// Entries are code that this process runs, so no one else may be able to plant one.
fn check_private(folder: &Path) -> io::Result<()> {
    let _metadata = fs::metadata(folder)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        // SAFETY: `geteuid` has no conditions.
        if _metadata.uid() != unsafe { libc::geteuid() } || _metadata.mode() & 0o022 != 0 {
            return Err(io::Error::other("other users can write the folder"));
        }
    }
    Ok(())
}

/// Removes the oldest files until the rest fit in `limit`. In time that also removes the drafts
/// that a killed writer left behind.
fn evict(folder: &Path, limit: u64) -> io::Result<()> {
    let describe = |file: fs::DirEntry| {
        let metadata = file.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), file.path()))
    };
    let mut files: BinaryHeap<_> = fs::read_dir(folder)?.flatten().filter_map(describe).collect();
    let mut kept = 0;
    while let Some((_, bytes, path)) = files.pop() {
        kept += bytes;
        if kept > limit {
            fs::remove_file(path).ok(); // Another process may have been quicker.
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn an_entry_is_found_only_under_its_whole_key() {
        let root = tempfile::tempdir().unwrap();
        let entry = |key: &[&str]| CacheEntry::within(root.path(), key);
        entry(&["source", "driver 1"]).write(b"binary");
        assert_eq!(entry(&["source", "driver 1"]).read().unwrap(), b"binary");
        assert_eq!(entry(&["source", "driver 2"]).read(), None);
        assert_eq!(entry(&["sourced", "river 1"]).read(), None);
    }

    #[test]
    fn damaged_entries_are_misses_and_can_be_replaced() {
        let root = tempfile::tempdir().unwrap();
        let entry = CacheEntry::within(root.path(), &["key"]);
        entry.write(b"binary");
        let whole = fs::read(entry.path()).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&whole[..at], &flipped] {
                fs::write(entry.path(), damaged).unwrap();
                assert_eq!(entry.read(), None);
            }
        }
        entry.write(b"again");
        assert_eq!(entry.read().unwrap(), b"again");
    }

    #[test]
    fn a_folder_that_cannot_be_written_is_no_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let entry = CacheEntry::within(file.path(), &["key"]);
        entry.write(b"binary");
        assert_eq!(entry.read(), None);
    }

    #[test]
    fn readers_never_see_half_of_an_entry() {
        let root = tempfile::tempdir().unwrap();
        let entry = &CacheEntry::within(root.path(), &["key"]);
        std::thread::scope(|scope| {
            for byte in 0..8 {
                scope.spawn(move || {
                    for _ in 0..20 {
                        entry.write(&[byte; 10_000]);
                        assert_eq!(entry.read().unwrap().len(), 10_000);
                    }
                });
            }
        });
    }

    #[test]
    fn the_entry_used_longest_ago_is_evicted() {
        let root = tempfile::tempdir().unwrap();
        let [a, b, c] = ["a", "b", "c"].map(|key| CacheEntry::within(root.path(), &[key]));
        for (entry, age) in [(&a, 20), (&b, 10)] {
            entry.try_write(&[0; 84], 250).unwrap();
            let then = SystemTime::now() - Duration::from_secs(age);
            File::open(entry.path()).unwrap().set_modified(then).unwrap();
        }
        a.read().unwrap();
        c.try_write(&[0; 84], 250).unwrap();
        assert_eq!([a, b, c].map(|entry| entry.read().is_some()), [true, false, true]);
    }

    #[cfg(unix)]
    #[test]
    fn the_folder_is_private_or_not_used() {
        use std::os::unix::fs::PermissionsExt;
        let root = tempfile::tempdir().unwrap();
        let entry = CacheEntry::within(root.path(), &["key"]);
        entry.write(b"binary");
        assert_eq!(fs::metadata(&entry.folder).unwrap().permissions().mode() & 0o777, 0o700);
        fs::set_permissions(&entry.folder, fs::Permissions::from_mode(0o777)).unwrap();
        assert_eq!(entry.read(), None);
    }
}
