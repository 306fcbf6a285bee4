use std::sync::Arc;

use polyad_tensor_core::memory::Bytes;
use polyad_tensor_core::supervision::{Supervisor, catch};
use polyad_tensor_core::{Error, Matrix, Random, TensorRef};

fn supervised() -> (rayon::ThreadPool, Arc<Supervisor>) {
    let supervisor = Arc::new(Supervisor::default());
    let own = supervisor.clone();
    let builder = rayon::ThreadPoolBuilder::new().num_threads(2);
    let pool = builder.start_handler(move |_| own.enlist()).build();
    (pool.unwrap(), supervisor)
}

#[test]
fn a_cancelled_pool_leaves_a_product_unfinished_and_others_go_on() {
    let a: Matrix = Random::new(0).normal_matrix(300, 300).unwrap();
    let mut product = a.clone();
    let mut multiply = || product.view_mut().assign_product(a.view(), a.view());
    let (pool, supervisor) = supervised();
    assert_eq!(pool.install(|| catch(&mut multiply)), Ok(()));
    supervisor.cancel();
    assert_eq!(pool.install(|| catch(&mut multiply)), Err(Error::Cancelled));
    assert_eq!(catch(&mut multiply), Ok(()));
}

#[test]
fn a_copy_that_cannot_fit_is_an_error_and_no_abort() {
    let huge = TensorRef::with_strides(&[1 << 24; 2], &[0, 0], &[1.0]).unwrap();
    let huge = huge.as_matrix(1).unwrap();
    let refusal = huge.try_to_matrix().unwrap_err();
    assert!(refusal.to_string().contains("2.25e6 GB"), "{refusal}");
    let (pool, supervisor) = supervised();
    assert_eq!(pool.install(|| catch(|| huge.to_matrix())), Err(refusal));
    assert!(supervisor.take_refusal() && !supervisor.take_refusal());
}

#[test]
fn no_size_is_rounded_to_nothing() {
    let shown = [80.0, 4.2e3, 2.4e7, 1.6e8, 3.2e9].map(|bytes| Bytes(bytes).to_string());
    assert_eq!(
        shown,
        ["80 bytes", "4.20 kB", "24.0 MB", "160 MB", "3.20 GB"]
    );
}
