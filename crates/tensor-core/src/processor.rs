//! What the kernels know of the processor: its vector instructions and its caches.

use std::sync::LazyLock;

use gemm_common::cache::CACHE_INFO;
use pulp::Arch;

/// The widest vector instructions at hand, or AVX2 if the variable `POLYAD_SIMD` is `avx2`.
pub fn instructions() -> Arch {
    static CHOSEN: LazyLock<Arch> = LazyLock::new(|| {
        #[cfg(target_arch = "x86_64")]
        if std::env::var("POLYAD_SIMD").is_ok_and(|name| name.eq_ignore_ascii_case("avx2"))
            && let Some(avx2) = pulp::x86::V3::try_new()
        {
            return Arch::V3(avx2);
        }
        Arch::new()
    });
    *CHOSEN
}

/// The usual name of the [`instructions`].
pub fn instructions_name() -> &'static str {
    match instructions() {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(_) => "AVX-512",
        #[cfg(target_arch = "x86_64")]
        Arch::V3(_) => "AVX2",
        #[cfg(target_arch = "aarch64")]
        Arch::Neon(_) => "NEON",
        _ => "no vector instructions",
    }
}

/// The sizes of one core's data caches.
#[derive(Debug, Clone, Copy)]
pub struct Caches {
    /// The bytes of the first level.
    pub first: usize,
    /// The bytes of the second level.
    pub second: usize,
}

/// Virtual machines report odd sizes, so they are kept within those of real processors.
pub fn caches() -> Caches {
    Caches {
        first: CACHE_INFO[0].cache_bytes.clamp(32 << 10, 64 << 10),
        second: CACHE_INFO[1].cache_bytes.clamp(256 << 10, 2 << 20),
    }
}
