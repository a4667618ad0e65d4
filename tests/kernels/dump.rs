//! What `GUANACO_DUMP` writes.

use crate::support;
use guanaco::prelude::*;
use std::fs;

#[kernel]
fn pick(to: &mut u32, from: &[u32]) {
    *to = from[*to as usize];
}

conformance! {
    fn the_dump_has_the_ir_of_each_stage_beside_the_source<A: Acc>(dev: &Device<A>) -> Result<()> {
        if support::is_child() {
            let (mut to, from) = (Buffer::zeros(dev, 1)?, Buffer::zeros(dev, 1)?);
            return Queue::blocking(dev)?.for_each(pick::bind(&mut to, &from));
        }
        let folder = tempfile::tempdir().unwrap();
        support::passes(support::this_test_again().env("GUANACO_DUMP", folder.path()));
        let mut sources = Vec::from_iter(fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path()));
        sources.retain(|file| file.extension().is_some_and(|own| own == "cu" || own == "cl"));
        assert_eq!(sources.is_empty(), A::NAME.starts_with("cpu-"), "{sources:?}");
        for source in sources {
            assert!(source.file_name().unwrap().to_str().unwrap().starts_with("pick_kernel-"));
            let ir = fs::read_to_string(source.with_extension("ir")).unwrap();
            let stages = Vec::from_iter(ir.lines().filter_map(|line| line.strip_prefix("; ")));
            assert_eq!(stages, ["as written", "optimised", "for this launch", "for this device", "messages"]);
            assert!(ir.contains("fault #0") && ir.contains(&format!("#0 {}:9: ", file!())), "{ir}");
        }
        Ok(())
    }
}
