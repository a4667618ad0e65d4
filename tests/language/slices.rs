//! The methods of arrays and slices.

use crate::{inputs::*, trace::Trace};
use guanaco::prelude::*;

agree! {
    reading, Sample: samples();
    parts, Sample: samples();
    writing, Sample: samples();
    reordering, Sample: samples();
}

#[device]
fn reading(t: &mut Trace, (list, i, j): Sample) {
    let part = &list[..i];
    t.put((part.len(), part.is_empty(), part.first(), part.last()));
    t.put((part.get(j), part.get(j..), part.get(1..j), part.get(..=j)));
    t.put((part.get(..j), part.get(2..=j), part.get(..=usize::MAX), list.get(j)));
    t.put((&list[i..], &list[i.min(j)..j], &list[..=i.min(5)], &list.as_slice()[..]));
    t.put((part.split_first(), part.split_last(), list.split_at(j), part.split_at_checked(j)));
    t.put((
        part.contains(&2),
        part.starts_with(&list[..j]),
        part.ends_with(&list[j.min(i)..i.min(4).max(j.min(i))]),
    ));
    t.put((part.first_chunk::<2>(), part.last_chunk::<3>(), list.each_ref()));
    let (owned, borrowed): (Result<[i32; 3], _>, Result<&[i32; 2], _>) =
        (part.try_into(), part.try_into());
    t.put((owned.ok(), borrowed.ok(), part == &list[j..], list.map(|x| x as f32 / 3.0)));
}

#[device]
fn parts(t: &mut Trace, (list, i, j): Sample) {
    let (part, size) = (&list[..i], j % 4 + 1);
    t.all(part.windows(size));
    t.all(part.chunks(size));
    t.all(part.chunks(size).rev().map(|chunk| chunk.len()));
    t.all(part.chunks_exact(size).skip(1));
    t.put((
        part.chunks_exact(size).remainder(),
        part.windows(size).len(),
        part.windows(2).next_back(),
    ));
    t.all(part.chunks_exact(2).map(|pair| i16::from_le_bytes([pair[0] as u8, pair[1] as u8])));
    let mut items = part.iter();
    items.nth(j / 2);
    t.put(items.as_slice());
}

#[device]
fn writing(t: &mut Trace, (mut list, i, j): Sample) {
    let source = list;
    list[i.min(j)..j].fill(9);
    list[..i].copy_from_slice(&source[6 - i..]);
    list.swap(i % 6, j % 6);
    t.put(list);
    let (front, back) = list.split_at_mut(i);
    if let (Some(x), Some(y)) = (front.last_mut(), back.first_mut()) {
        std::mem::swap(x, y);
    }
    if let Some(x) = back.get_mut(j) {
        *x += 100;
    }
    if let Some((first, rest)) = front.split_first_mut() {
        rest.iter_mut().for_each(|x| *x += *first);
    }
    if let Some((last, rest)) = back.split_last_mut() {
        rest.fill_with(|| std::mem::replace(last, 3));
    }
    if let Ok(pair) = <&mut [i32; 2]>::try_from(front) {
        *pair = [pair[1], 55];
    }
    t.put(list);
    list.chunks_mut(j + 1).for_each(|chunk| chunk[0] = chunk.len() as i32);
    list.chunks_exact_mut(i + 1).for_each(|chunk| chunk.reverse());
    t.put(list);
    list.as_mut_slice().copy_within(i.min(j)..j, (6 - j + i.min(j)).min(i + 1));
    list[j..].clone_from_slice(&source[..6 - j]);
    t.put(list);
}

#[device]
fn reordering(t: &mut Trace, (mut list, i, j): Sample) {
    let mut tagged: [(i32, usize); 6] = std::array::from_fn(|at| (list[at], at));
    tagged[..i].sort_by_key(|item| item.0.abs());
    t.put(tagged);
    tagged.sort_by(|a, b| (b.0 as f32).total_cmp(&(a.0 as f32)));
    t.put(tagged);
    tagged[j..].sort();
    list.rotate_left(i);
    list[..j].rotate_right(j / 3);
    t.put((tagged, list, list[..i].is_sorted()));
    list.sort_unstable();
    t.put((
        list,
        list[..i].partition_point(|&x| x < 1),
        [-3, 0, 1, 4][..i.min(4)].binary_search(&list[j % 6]),
    ));
}
