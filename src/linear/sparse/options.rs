//! What a sparse product may do besides multiplying.

/// The options of [`spmv_with`](crate::linear::Linear::spmv_with), which sets `y` to
/// `alpha * a * x + beta * y`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use = "each method gives new options"]
pub struct SpmvOptions<T> {
    pub(super) alpha: Option<T>,
    pub(super) beta: Option<T>,
}

impl<T> Default for SpmvOptions<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> SpmvOptions<T> {
    /// Those of a plain product.
    pub const fn new() -> Self {
        Self { alpha: None, beta: None }
    }

    /// Scales the product. With 0, even a NaN in `a` or `x` does not reach `y`.
    pub fn alpha(self, alpha: T) -> Self {
        Self { alpha: Some(alpha), ..self }
    }

    /// Adds `beta` times what `y` held. With 0, that is not read.
    pub fn beta(self, beta: T) -> Self {
        Self { beta: Some(beta), ..self }
    }
}
