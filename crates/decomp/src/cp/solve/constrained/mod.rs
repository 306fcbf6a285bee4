//! CP under constraints beyond non-negativity.
//!
//! With the other factors held, a factor's misfit is a quadratic [`System`]. A `Rule` lowers it
//! without leaving what is allowed, and the sweeps of ALS or EM are otherwise as they were. The same
//! step, on the system of the identity, takes any matrix to an allowed one nearby.

mod bound;
mod columns;
mod rules;
mod search;
mod smooth;
mod system;

pub(super) use self::rules::Rules;
pub(super) use self::search::impose;
pub(super) use self::system::System;
