//! The check of a numeric parameter.

/// Defines a crate's `check_parameter`, which fails with the variant `InvalidParameter` of that
/// crate's own `$error`.
#[doc(hidden)]
#[macro_export]
macro_rules! define_check_parameter {
    ($error:ident) => {
        /// Checks that a parameter is finite and meets its condition.
        pub(crate) fn check_parameter(
            name: &'static str,
            value: f64,
            valid: bool,
            allowed: &'static str,
        ) -> ::std::result::Result<(), $error> {
            if valid && value.is_finite() {
                Ok(())
            } else {
                Err($error::InvalidParameter {
                    name,
                    value,
                    allowed,
                })
            }
        }
    };
}
