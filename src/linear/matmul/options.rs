//! What a matrix product may do besides multiplying.

/// The options of [`matmul_with`](crate::linear::Linear::matmul_with), which sets `c` to `alpha * a * b + beta * c`.
///
/// `S` is the type of the [sums](crate::linear::Scalar::Sum).
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use = "each method gives new options"]
pub struct MatmulOptions<S> {
    pub(super) alpha: Option<S>,
    pub(super) beta: Option<S>,
    pub(super) transposes: [bool; 2],
    pub(super) conjugates: [bool; 2],
    pub(super) on_tensor_cores: bool,
}

impl<S> Default for MatmulOptions<S> {
    fn default() -> Self {
        Self::new()
    }
}

impl<S> MatmulOptions<S> {
    /// Those of a plain product.
    pub const fn new() -> Self {
        let (transposes, conjugates) = ([false; 2], [false; 2]);
        Self { alpha: None, beta: None, transposes, conjugates, on_tensor_cores: false }
    }

    /// Scales the product. With 0, `a` and `b` are not read.
    pub fn alpha(self, alpha: S) -> Self {
        Self { alpha: Some(alpha), ..self }
    }

    /// Adds `beta` times what `c` held. With 0, that is not read.
    pub fn beta(self, beta: S) -> Self {
        Self { beta: Some(beta), ..self }
    }

    /// Takes the transpose of `a`.
    pub fn transpose_a(self) -> Self {
        Self { transposes: [true, self.transposes[1]], ..self }
    }

    /// Takes the transpose of `b`.
    pub fn transpose_b(self) -> Self {
        Self { transposes: [self.transposes[0], true], ..self }
    }

    /// Takes the complex conjugate of each element of `a`.
    pub fn conjugate_a(self) -> Self {
        Self { conjugates: [true, self.conjugates[1]], ..self }
    }

    /// Takes the complex conjugate of each element of `b`.
    pub fn conjugate_b(self) -> Self {
        Self { conjugates: [self.conjugates[0], true], ..self }
    }

    /// Lets `f32` and `f64` use tensor cores, as [`Tile::fast_multiply_add`](crate::linear::Tile::fast_multiply_add)
    /// does. The result may then differ between devices, and `f32` keeps only 11 bits of each factor.
    pub fn tensor_cores(self) -> Self {
        Self { on_tensor_cores: true, ..self }
    }
}
