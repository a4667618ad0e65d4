impl Body {
    pub fn any(&mut self, _: impl FnMut(u8) -> bool) -> bool {
        true
    }
}
