//! Contexts whose devices differ, which no one machine is likely to have.

use super::faulty::{Faulty, Plan};
use crate::{Context, backend, prelude::*, runtime::ContextState};
use std::sync::{Arc, atomic::Ordering::SeqCst};

/// Two devices as `alter` leaves them, and the plan of each.
fn pair(alter: impl Fn(usize, &mut Faulty)) -> (Context<CpuSerial>, [Arc<Plan>; 2]) {
    let plans = <[Arc<Plan>; 2]>::default();
    let member = |number: usize| {
        let mut member = Faulty::new(backend::cpu::serial().into(), plans[number].clone(), false);
        alter(number, &mut member);
        Arc::new(member) as _
    };
    (Context::from_state(&ContextState::new(CpuSerial::NAME, vec![member(0), member(1)])), plans)
}

#[test]
fn host_memory_needs_only_one_device_that_has_it() -> Result<()> {
    let (context, plans) = pair(|number, it| it.properties.aspects.retain(|_| number == 1));
    let [plain, able] = context.devices() else { panic!("{context:?}") };
    let mut x = context.allocator(plain)?.kind(MemoryKind::Host).copy_of(2, &[1_u8, 2])?;
    assert_eq!(plans.map(|plan| plan.allocations.load(SeqCst)), [0, 1]);
    Queue::non_blocking(able)?.fill(&mut x.slice_mut(1..)?, 7)?;
    assert_eq!(x.to_vec()?, [1, 7]);

    let (neither, _) = pair(|_, it| it.properties.aspects.clear());
    for (dev, kind) in [(plain, MemoryKind::Managed), (&neither.devices()[0], MemoryKind::Host)] {
        let error = dev.allocator().kind(kind).zeros::<u8, 1>(1).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
    }
    Ok(())
}

#[test]
fn device_memory_is_refused_to_the_other_device_of_its_context() -> Result<()> {
    let (context, _) = pair(|_, _| ());
    let [own, other] = context.devices() else { panic!("{context:?}") };
    let (queue, mut x) = (Queue::blocking(other)?, Buffer::from_slice(own, &[1_u8])?);
    assert_eq!(queue.fill(&mut x, 2).unwrap_err().kind(), ErrorKind::InvalidArgument);
    let mut managed = own.allocator().kind(MemoryKind::Managed).zeros(2)?;
    queue.fill(&mut managed, 3)?;
    queue.copy(&mut managed.slice_mut(..1)?, &x)?;
    assert_eq!(managed.to_vec()?, [1, 3]);
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn a_contexts_granularity_is_the_least_common_multiple() -> Result<()> {
    let real = Platform::<CpuSerial>::new()?.device(0)?.granularity()?;
    let both = pair(|number, it| it.coarseness = [4, 6][number]).0.granularity()?;
    assert_eq!([both.minimum, both.recommended], [12 * real.minimum, 12 * real.recommended]);
    Ok(())
}
