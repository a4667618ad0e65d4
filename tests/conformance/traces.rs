//! What a `tracing` subscriber sees.

use crate::{kernels::stir, support};
use guanaco::prelude::*;
use std::{
    fmt::Debug,
    panic::resume_unwind,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};
use tracing::{
    Metadata, Subscriber,
    field::Field,
    span::{Attributes, Id, Record},
};
use tracing_subscriber::layer::SubscriberExt;

static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Writes a line for each span and event.
struct Lines;

fn note(name: &str, record: impl FnOnce(&mut dyn tracing::field::Visit)) {
    let mut line = name.to_owned();
    record(&mut |field: &Field, value: &dyn Debug| line += &format!(" {field}={value:?}"));
    LINES.lock().unwrap().push(line + " ");
}

impl Subscriber for Lines {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target() == "guanaco"
    }

    fn new_span(&self, span: &Attributes) -> Id {
        note(span.metadata().name(), |visitor| span.record(visitor));
        Id::from_u64(1)
    }

    fn event(&self, event: &tracing::Event) {
        note("event", |visitor| event.record(visitor));
    }

    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

/// Panics when a span is made, or else when it is left.
struct Broken(AtomicBool);

impl Subscriber for Broken {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target() == "guanaco" && metadata.is_span()
    }

    fn new_span(&self, _: &Attributes) -> Id {
        if self.0.fetch_not(Relaxed) {
            resume_unwind(Box::new("made"));
        }
        Id::from_u64(1)
    }

    fn exit(&self, _: &Id) {
        resume_unwind(Box::new("left"));
    }

    fn event(&self, _: &tracing::Event) {}
    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
}

conformance! {
    fn a_trace_in_perfettos_format_names_the_kernels<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !support::in_own_process() {
            return Ok(());
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        let (layer, flush) = tracing_chrome::ChromeLayerBuilder::new().file(&file).include_args(true).build();
        tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer)).unwrap();
        let (queue, mut x) = (Queue::blocking(dev)?, Buffer::zeros(dev, 4)?);
        queue.for_each(stir::bind(&mut x, 1))?;
        queue.host_task(|| ())?;
        drop(flush);

        let trace: Vec<serde_json::Value> = serde_json::from_reader(file).unwrap();
        let named = |name: &str| Vec::from_iter(trace.iter().filter(|entry| entry["name"] == name));
        for name in ["launch", "host task"] {
            assert_eq!(Vec::from_iter(named(name).iter().map(|entry| &entry["ph"])), ["B", "E"]);
        }
        assert_eq!(named("buffer created")[0]["args"]["extent"], "[4]");
        assert_eq!(named("launch")[0]["args"]["kernel"], "\"stir\"");
        Ok(())
    }

    fn the_life_of_a_buffer_is_traced_under_one_id<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !support::in_own_process() {
            return Ok(());
        }
        tracing::subscriber::set_global_default(Lines).unwrap();
        let (mut x, line) = (Buffer::<f32, A, 2>::zeros(dev, [3, 5])?, line!());
        Queue::blocking(dev)?.copy_within(&mut x, (..1, ..), [1, 0])?;
        drop(x.map()?);
        drop(x);
        dev.release_unused_memory()?;

        let lines = LINES.lock().unwrap().clone();
        let id = lines[0].split(' ').find_map(|field| field.strip_prefix("id=")).unwrap();
        let (field, caller) = (format!(" id={id} "), format!("traces.rs:{line}:"));
        let expected: [&[&str]; 7] = [
            &["allocate", &field, "bytes=60", "kind=Device"],
            &["buffer created", &field, "\"f32\"", "extent=[3, 5]", &caller],
            &["copy ", "ticket=", &format!("({id}, Read)")],
            &["map", &field, "mode=Read"],
            &["unmap", &field],
            &["buffer destroyed", &field],
            &["release", &field],
        ];
        let mut rest = lines.iter();
        for words in expected {
            let found = rest.any(|line| words.iter().all(|word| line.contains(word)));
            assert!(found, "{words:?} is missing or out of order in {lines:#?}");
        }
        Ok(())
    }

    fn a_subscriber_that_panics_disturbs_no_command<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !support::in_own_process() {
            return Ok(());
        }
        tracing::subscriber::set_global_default(Broken(false.into())).unwrap();
        let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, 4)?);
        for salt in [1, 2] {
            queue.host_task(|| ())?;
            queue.for_each(stir::bind(&mut x, salt))?;
        }
        assert_eq!(*x.map()?, [33; 4]);
        queue.wait()
    }
}
