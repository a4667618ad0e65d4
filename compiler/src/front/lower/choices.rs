//! Notes the calls for which std leaves a choice open, so that a device may differ from the host.

/// With an order that is not total, std leaves the results of these unspecified.
const AMONG_EQUALS: [&str; 4] = ["sort", "select_nth", "binary_search", "partition_point"];
/// These run a closure or a `clone` for each item.
const LAZY: [&str; 6] = ["map", "inspect", "cloned", "repeat", "repeat_n", "repeat_with"];
/// These skip items, and std does not say whether a `LAZY` adaptor runs for a skipped one.
const SKIPPING: [&str; 6] = ["skip", "nth", "nth_back", "step_by", "last", "count"];

#[derive(Clone, Copy, Debug, Default)]
pub struct Choices {
    among_equals: bool,
    is_lazy: bool,
    skips: bool,
    zips: bool,
}

impl Choices {
    /// Notes a call of the built-in twin with this `name`.
    pub(super) fn note(&mut self, name: &str) {
        self.among_equals |= AMONG_EQUALS.iter().any(|start| name.starts_with(start));
        self.is_lazy |= LAZY.contains(&name);
        self.skips |= SKIPPING.contains(&name);
        self.zips |= ["zip", "are_equal"].contains(&name);
    }

    pub fn may_change_values(self) -> bool {
        self.among_equals || self.is_lazy && self.skips
    }

    /// Our `zip` or `eq` may take one more item from an iterator than std's does. Effects are
    /// refused there, so only a fault in making that item can show it.
    pub fn may_add_a_fault(self) -> bool {
        self.is_lazy && self.zips
    }
}
