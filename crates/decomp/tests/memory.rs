//! Fits allocate little beyond their input. Bytes are counted, so load does not affect this.

use peak_alloc::PeakAlloc;
use polyad_decomp::tensor_core::{Random, Tensor, linalg};
use polyad_decomp::{Cp, CpStart};

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

/// The Khatri-Rao product of the two long modes alone would be 20 times the input.
#[test]
fn cp_never_forms_the_full_khatri_rao_product() {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(2)
        .build()
        .unwrap();
    for shape in [[2, 400, 400], [400, 2, 400], [400, 400, 2]] {
        let x: Tensor = Random::new(0).normal_tensor(&shape).unwrap();
        let fit = || {
            pool.install(|| {
                Cp::params(40)
                    .start(CpStart::Random)
                    .max_sweeps(34)
                    .fit(x.view())
            })
            .unwrap()
        };
        // Each thread's first products reserve packing buffers, whose size does not depend on the
        // input.
        pool.broadcast(|_| {
            linalg::qr(x.view().reshape(&[800, 400]).unwrap().as_matrix(1).unwrap())
                .map(drop)
                .unwrap()
        });
        let before = ALLOCATOR.current_usage();
        ALLOCATOR.reset_peak_usage();
        let fit = fit();
        let extra = (ALLOCATOR.peak_usage() - before) as f64 / size_of_val(x.as_slice()) as f64;
        assert!(
            extra < 2.0 && fit.error < 1.0,
            "{shape:?}: {extra} times the input"
        );
    }
}
