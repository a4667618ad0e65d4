//! Structures of arrays.

use crate::support::refused;
use guanaco::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Element, Soa)]
pub struct Pair<A: Number>(pub A, pub A);

#[derive(Clone, Copy, Debug, PartialEq, Element, Soa)]
struct Atom {
    #[soa(nested)]
    position: Pair<f32>,
    #[soa(nested)]
    velocity: Pair<f32>,
    id: u32,
    tags: [u8; 3],
}

#[device]
impl AtomMut<'_> {
    fn drift(&mut self, time: f32) {
        *self.position.0 += time * *self.velocity.0;
        *self.position.1 += time * *self.velocity.1;
    }
}

#[kernel]
fn drift(mut atom: AtomMut, time: f32) {
    atom.drift(time);
}

#[kernel]
fn towards_next<T: Number>(Idx([i]): Idx, mut to: PairMut<T>, from: PairSlices<T>) {
    let (own, next) = (from.read(i), from.read((i + 1) % from.len()));
    to.set(Pair(next.0 - own.0, next.1 - own.1));
}

#[derive(Group)]
struct Append<'a> {
    atoms: AtomCells<'a>,
    len: Cells<'a, u32>,
}

#[kernel]
fn keep_id(atom: AtomRef, id: u32, out: Append) {
    if *atom.id == id {
        out.atoms.write(out.len[0].fetch_add(1) as usize, atom.get());
        out.atoms.id[0].fetch_add(100);
    }
}

#[kernel]
fn id_at(at: &u32, atoms: AtomSlices) -> u32 {
    atoms.read(*at as usize).id
}

const ID_AT_LINE: u32 = line!() - 3;

#[kernel]
fn mirror(Idx([x]): Idx, mut to: AtomMut, from: AtomViews<2>, offsets: PairViews<u32>) {
    let [height, width] = from.extent();
    let atom = from.read([height - 1, width - 1 - x]);
    to.set(Atom { id: from.id[[0, x]] + offsets.read([0]).1, ..atom });
}

fn atom(id: u32) -> Atom {
    let x = id as f32;
    Atom { position: Pair(x, x * x), velocity: Pair(1.0, -x), id, tags: [id as u8, 1, 2] }
}

fn three<A: Acc>(dev: &Device<A>) -> Result<(Queue<A>, AtomBuffers<A>)> {
    Ok((Queue::non_blocking(dev)?, AtomBuffers::from_slice(dev, &[1, 2, 3].map(atom))?))
}

conformance! {
    fn the_fields_are_allocated_copied_resized_and_permuted_as_one<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut atoms) = three(dev)?;
        assert_eq!((atoms.len(), atoms.position.1.to_vec()?), (3, vec![1.0, 4.0, 9.0]));
        let mut copy = AtomBuffers::zeros(dev, 3)?;
        let zero = Atom { velocity: Pair(0.0, 0.0), tags: [0; 3], ..atom(0) };
        assert_eq!(copy.to_vec()?, [zero; 3]);
        copy.copy_from(&queue, &atoms)?;

        atoms.permute(&queue, &*Buffer::from_slice(dev, &[2_u32, 0, 1, 2])?)?;
        assert_eq!(atoms.to_vec()?, [3, 1, 2, 3].map(atom));
        atoms.resize(&queue, 2)?;
        atoms.resize(&queue, 3)?;
        assert_eq!(atoms.to_vec()?, [atom(3), atom(1), zero]);
        atoms.resize(&queue, 0)?;
        assert!(atoms.is_empty() && atoms.to_vec()?.is_empty());
        assert_eq!(copy.to_vec()?, [1, 2, 3].map(atom));
        Ok(())
    }

    fn a_kernel_takes_a_row_or_all_of_them<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut atoms) = three(dev)?;
        queue.for_each(drift::bind(&mut atoms, 2.0))?;
        queue.for_each(towards_next::bind(&mut atoms.velocity, &atoms.position))?;
        assert_eq!(atoms.position.to_vec()?, [Pair(3.0, -1.0), Pair(4.0, 0.0), Pair(5.0, 3.0)]);
        assert_eq!(atoms.velocity.to_vec()?, [Pair(1.0, 1.0), Pair(1.0, 3.0), Pair(-2.0, -4.0)]);

        let (mut kept, mut len) = (AtomBuffers::zeros(dev, 1)?, Buffer::zeros(dev, 1)?);
        queue.for_each(keep_id::bind(&atoms, 2, AppendArgs { atoms: &mut kept, len: &mut len }))?;
        assert_eq!(kept.to_vec()?, [Atom { id: 102, ..atoms.to_vec()?[1] }]);

        let mut plane = AtomBuffers::from_shape(dev, [2, 2], &[1, 2, 3, 4].map(atom))?;
        queue.for_each(drift::bind(&mut plane, 1.0))?;
        assert_eq!((plane.extent(), plane.position.0.to_vec()?), ([2, 2], vec![2.0, 3.0, 4.0, 5.0]));
        let kernel = inline_kernel!(move |atom: AtomRef| atom.tags[0]);
        assert_eq!(queue.reduce(op::Sum, kernel.bind(&plane))?, 10);
        Ok(())
    }

    fn retain_keeps_the_flagged_rows_in_their_order<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut atoms) = three(dev)?;
        let flags = |flags: &[bool]| Buffer::from_slice(dev, flags);
        refused(atoms.retain(&queue, &*flags(&[true])?), ErrorKind::InvalidArgument, &["3 elements with 1 flags"]);
        atoms.retain(&queue, &*flags(&[true, false, true])?)?;
        assert_eq!(atoms.to_vec()?, [1, 3].map(atom));
        atoms.retain(&queue, &*flags(&[false, false])?)?;
        atoms.retain(&queue, &*flags(&[])?)?;
        assert!(atoms.is_empty() && atoms.to_vec()?.is_empty());
        Ok(())
    }

    fn views_read_the_rows_of_any_rank<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut line) = three(dev)?;
        let mut plane = AtomBuffers::from_shape(dev, [2, 3], &[1, 2, 3, 4, 5, 6].map(atom))?;
        let offsets = PairBuffers::from_slice(dev, &[Pair(0, 10)])?;
        queue.for_each(mirror::bind(&mut line, &plane, &offsets))?;
        assert_eq!(line.to_vec()?, [(11, 6), (12, 5), (13, 4)].map(|(id, from)| Atom { id, ..atom(from) }));

        plane.velocity.1 = Buffer::zeros(dev, [3, 2])?;
        queue.for_each(mirror::bind(&mut line, &plane, &offsets))?;
        refused(queue.wait(), ErrorKind::KernelFault, &["out of bounds"]);
        Ok(())
    }

    fn a_row_outside_is_a_fault<A: Acc>(dev: &Device<A>) -> Result<()> {
        let ((queue, mut atoms), order) = (three(dev)?, Buffer::from_slice(dev, &[0, 3])?);
        let words = ["the len is 3 but the index is 3", &format!("soa.rs:{ID_AT_LINE}")];
        refused(queue.reduce(op::Sum, id_at::bind(&order, &atoms)), ErrorKind::KernelFault, &words);
        queue.wait().ok();

        atoms.permute(&queue, &order)?;
        refused(atoms.to_vec(), ErrorKind::KernelFault, &["permute", "the index is 3"]);
        queue.wait().ok();
        Ok(())
    }

    fn fields_of_unequal_lengths_are_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let ((queue, mut atoms), at) = (three(dev)?, Buffer::from_slice(dev, &[2])?);
        let invalid = ErrorKind::InvalidArgument;
        refused(AtomBuffers::zeros(dev, 2)?.copy_from(&queue, &atoms), invalid, &["[2]", "[3]"]);
        refused(AtomBuffers::from_shape(dev, [2, 2], &[atom(1)]), invalid, &["1 rows", "[2, 2]"]);

        atoms.velocity.resize(&queue, 2)?;
        let words = ["extents [3] and [2]", "resize"];
        refused(queue.reduce(op::Sum, id_at::bind(&at, &atoms)), invalid, &words);
        refused(atoms.to_vec(), invalid, &words);
        refused(atoms.resize(&queue, 1), invalid, &words);
        refused(atoms.permute(&queue, &at), invalid, &words);
        refused(AtomBuffers::zeros(dev, 3)?.copy_from(&queue, &atoms), invalid, &words);
        refused(queue.for_each(drift::bind(&mut atoms, 1.0)), invalid, &["argument 1.velocity.0 has extent [2]"]);
        assert_eq!(atoms.id.to_vec()?, [1, 2, 3]);
        Ok(())
    }
}

#[test]
fn only_the_fields_that_are_used_are_read_or_checked() -> Result<()> {
    let dev = Platform::<CpuSerial>::new()?.device(0)?;
    let ((_, mut atoms), at) = (three(&dev)?, Buffer::zeros(&dev, 1)?);
    let accesses = |source: &str, number: usize| source.matches(&format!("(p{number} +")).count();
    let source = drift::bind(&mut atoms, 1.0).cuda_source()?;
    assert_eq!(
        [0, 1, 2, 3, 4, 5].map(|number| accesses(&source, number)),
        [2, 2, 1, 1, 0, 0],
        "{source}"
    );

    #[kernel]
    fn whole(to: &mut u32, atoms: AtomSlices) {
        *to = atoms.read(*to as usize).id;
    }
    let mut to = at;
    let source = whole::bind(&mut to, &atoms).cuda_source()?;
    let plain = inline_kernel!(|to: &mut u32, ids: &[u32]| *to = ids[*to as usize]);
    let plain = plain.bind(&mut to, &atoms.id).cuda_source()?;
    assert_eq!(
        [1, 2, 3, 4, 5, 6].map(|number| accesses(&source, number)),
        [0, 0, 0, 0, 1, 0],
        "{source}"
    );
    assert_eq!(source.matches("if (").count(), plain.matches("if (").count(), "{source}");
    Ok(())
}
