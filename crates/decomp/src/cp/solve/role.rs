//! What a fit may do with the factor of a mode.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Free,
    Nonnegative,
    Fixed,
}
