//! The macros, with their documentation.

/// Marks a function as a kernel, which can run on any device. It stays an ordinary function too.
///
/// `name::bind(args)` pairs it with its arguments, one for each parameter but `Idx` and `Thread`.
/// A `&T` or `&mut T` is this index's own element of a buffer, a `&[T]` or [`View`](crate::View) reads
/// anywhere, and a plain value is the same at every index. The manual has
/// [all kinds of parameter](crate::manual::kernels#parameters) and
/// [the Rust that a kernel may contain](crate::manual::kernels#what-a-kernel-may-contain).
///
/// ```
/// use guanaco::prelude::*;
///
/// #[kernel]
/// fn axpy<T: Real>(y: &mut T, x: &T, a: T) {
///     *y += a * *x;
/// }
///
/// for_each_device!(|dev| {
///     let x = Buffer::from_slice(&dev, &[1.0_f32, 2.0])?;
///     let mut y = Buffer::from_slice(&dev, &[10.0, 20.0])?;
///     Queue::blocking(&dev)?.for_each(axpy::bind(&mut y, &x, 3.0))?;
///     assert_eq!(y.to_vec()?, [13.0, 26.0]);
///     Ok(())
/// })
/// .unwrap();
/// ```
///
/// Arithmetic and functions such as `exp` give the same bits on every device and on the host.
/// `#[kernel(fast_math)]` gives that up, and lets a device fuse a product with a sum and use its own
/// functions, division and square root.
pub use guanaco_macros::kernel;

/// Marks a function, `impl`, trait, struct or enum that kernels use, also from another crate.
///
/// The item stays ordinary Rust. Constants and statics need no mark, and neither does a struct that
/// derives [`Element`](trait@crate::Element). On a type, the mark goes above `#[derive]`.
///
/// ```
/// # use guanaco::prelude::*;
/// #[device]
/// #[derive(Clone, Copy, PartialEq)]
/// enum Side {
///     Inside,
///     Outside,
/// }
///
/// #[device]
/// fn side(x: f32) -> Side {
///     if x.abs() <= 1.0 { Side::Inside } else { Side::Outside }
/// }
///
/// #[kernel]
/// fn is_inside(x: &f32) -> u32 {
///     (side(*x) == Side::Inside).into()
/// }
/// # assert_eq!(is_inside(&0.5), 1);
/// ```
pub use guanaco_macros::device;

/// A closure with typed parameters that runs on a device. The result has `bind`, as a kernel has,
/// and is a [`Closure`](crate::Closure) that another kernel can call.
///
/// ```
/// # use guanaco::prelude::*;
/// fn scale<T: Real, A: Acc>(queue: &Queue<A>, x: &mut Region<T, A>, by: T) -> Result<()> {
///     queue.for_each(inline_kernel!(move |x: &mut T| *x *= by).bind(x))
/// }
///
/// # for_each_device!(|dev| {
/// let mut x = Buffer::from_slice(&dev, &[1.0_f32, 2.0])?;
/// scale(&Queue::non_blocking(&dev)?, &mut x, 10.0)?;
/// assert_eq!(x.to_vec()?, [10.0, 20.0]);
/// # Ok(()) }).unwrap();
/// ```
///
/// The closure copies the variables that it names, or only the fields that it names, and cannot
/// change them. Each must be a value that a kernel can take, a reference to one, or another such
/// closure. A buffer cannot be captured: make it a parameter.
///
/// A closure that captures nothing may have type parameters of its own, as in
/// `inline_kernel!(<T: Real> |x: &mut T| *x = x.sqrt())`.
pub use guanaco_macros::inline_kernel;

/// Makes a struct of elements, or an enum without fields, an [`Element`](trait@crate::Element), and
/// usable in kernels.
///
/// The struct may be generic and have padding, but not be packed. Devices use the layout that rustc
/// chose, so `#[repr(C)]` is needed only to share the bytes with other code. `Clone`, `Default`,
/// `PartialEq`, `PartialOrd` and `Ord` work in kernels if they are derived beside it.
///
/// ```
/// # use guanaco::prelude::*;
/// #[derive(Clone, Copy, PartialEq, Element)]
/// struct Particle {
///     position: [f32; 3],
///     kind: Kind,
///     is_fixed: bool,
/// }
///
/// #[derive(Clone, Copy, PartialEq, Element)]
/// enum Kind {
///     Ion,
///     Electron,
/// }
/// ```
pub use guanaco_macros::Element;

/// Makes a struct of slices, views, `Cells` and values one parameter of a kernel.
///
/// The struct has one lifetime. Each field is spelled as a [parameter](macro@kernel) is, and obeys
/// the same rules. It may be another group, but not `Idx` or `Thread`. Kernels can use the struct as
/// if it were marked [`#[device]`](macro@device), and each of its type parameters must be an
/// [`Element`](trait@crate::Element).
///
/// For `Name<'a, T>` the derive adds `NameArgs<'a, T, A>`, which `bind` takes. That has the same
/// fields, each of the type that `bind` would take for it, and is `Copy` if they all are. If a
/// field is a `&T`, a `&mut T` or a group, `NameArgs` has one more generic parameter: the rank of
/// the launch, by default 1.
///
/// ```
/// # use guanaco::prelude::*;
/// #[derive(Clone, Copy, Group)]
/// struct Append<'a> {
///     items: Cells<'a, u32>,
///     len: Cells<'a, u32>,
/// }
///
/// #[device]
/// impl Append<'_> {
///     fn push(&self, item: u32) {
///         self.items[self.len[0].fetch_add(1) as usize].set(item);
///     }
/// }
///
/// #[kernel]
/// fn seeds(Idx([i]): Idx, density: &f32, out: Append) {
///     if *density > 3.0 {
///         out.push(i as u32);
///     }
/// }
///
/// # for_each_device!(|dev| {
/// let density = Buffer::from_slice(&dev, &[1.0, 2.0, 5.0])?;
/// let (mut items, mut len) = (Buffer::zeros(&dev, 3)?, Buffer::zeros(&dev, 1)?);
/// let out = AppendArgs { items: &mut items, len: &mut len };
/// Queue::blocking(&dev)?.for_each(seeds::bind(&density, out))?;
/// assert_eq!((len.to_vec()?[0], items.to_vec()?[0]), (1, 2));
/// # Ok(()) }).unwrap();
/// ```
pub use guanaco_macros::Group;

/// Gives a struct a structure of arrays: a collection with a [`Buffer`](crate::Buffer) for each field.
///
/// The struct must be an [`Element`](trait@crate::Element). A field with `#[soa(nested)]`, whose type
/// derives `Soa` too, is stored field by field itself.
///
/// For `Name<T>` the derive adds the collection `NameBuffers<T, A, D = 1>`, which has the same fields.
/// A kernel takes it as `NameRef` or `NameMut` for its own row, or as `NameSlices`, `NameCells` or
/// `NameViews<D>` for all rows. [The manual](crate::manual::kernels#structures-of-arrays) lists the
/// methods of each.
///
/// ```
/// # use guanaco::prelude::*;
/// #[derive(Clone, Copy, Element, Soa)]
/// struct Ball {
///     height: f32,
///     speed: f32,
///     colour: u8,
/// }
///
/// #[kernel]
/// fn fall(ball: BallMut, time: f32) {
///     *ball.height -= time * *ball.speed;
/// }
///
/// # for_each_device!(|dev| {
/// let mut balls = BallBuffers::from_slice(&dev, &[Ball { height: 9.0, speed: 2.0, colour: 1 }])?;
/// Queue::blocking(&dev)?.for_each(fall::bind(&mut balls, 0.5))?;
/// assert_eq!(balls.height.to_vec()?, [8.0]);
/// # Ok(()) }).unwrap();
/// ```
///
/// # Errors
/// A method or a launch gives [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the fields
/// differ in extent, except that each field of `NameViews` checks an index against its own.
/// An index in `order` that is too large is a [`KernelFault`](crate::ErrorKind::KernelFault).
pub use guanaco_macros::Soa;
