//! The mode product and the Gram matrix in every mode of a 300x300x300 tensor, in GFLOP/s.

use std::time::Duration;

use criterion::measurement::{Measurement, ValueFormatter, WallTime};
use criterion::{Criterion, Throughput};
use polyad_tensor_core::{Random, Real, mode_gram, mode_product_into};

const SIZE: usize = 300;
const ROWS: usize = 16;

fn kernels<T: Real>(criterion: &mut Criterion<Flops>) {
    let x = Random::new(0)
        .normal_tensor::<T>(&[SIZE; 3])
        .expect("the tensor fits");
    let u = Random::new(1)
        .normal_matrix::<T>(ROWS, SIZE)
        .expect("the matrix fits");
    let mut y = vec![T::ZERO; ROWS * SIZE * SIZE];
    let mut group = criterion.benchmark_group(T::PRECISION.to_string());
    for mode in 0..3 {
        group.throughput(Throughput::Elements((2 * ROWS * x.len()) as u64));
        group.bench_function(format!("mode product/{mode}"), |b| {
            b.iter(|| mode_product_into(&mut y, x.view(), u.view(), mode))
        });
        group.throughput(Throughput::Elements((SIZE * x.len()) as u64));
        group.bench_function(format!("gram/{mode}"), |b| {
            b.iter(|| mode_gram(x.view(), mode))
        });
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .with_measurement(Flops)
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    kernels::<f64>(&mut criterion);
    kernels::<f32>(&mut criterion);
    criterion.final_summary();
}

/// Wall time, with a throughput whose elements are flops.
struct Flops;

impl Measurement for Flops {
    type Intermediate = <WallTime as Measurement>::Intermediate;
    type Value = Duration;

    fn start(&self) -> Self::Intermediate {
        WallTime.start()
    }
    fn end(&self, start: Self::Intermediate) -> Duration {
        WallTime.end(start)
    }
    fn add(&self, a: &Duration, b: &Duration) -> Duration {
        *a + *b
    }
    fn zero(&self) -> Duration {
        Duration::ZERO
    }
    fn to_f64(&self, time: &Duration) -> f64 {
        WallTime.to_f64(time)
    }
    fn formatter(&self) -> &dyn ValueFormatter {
        self
    }
}

impl ValueFormatter for Flops {
    fn scale_values(&self, typical: f64, nanoseconds: &mut [f64]) -> &'static str {
        WallTime.formatter().scale_values(typical, nanoseconds)
    }
    fn scale_throughputs(
        &self,
        _: f64,
        throughput: &Throughput,
        nanoseconds: &mut [f64],
    ) -> &'static str {
        let Throughput::Elements(flops) = *throughput else {
            unreachable!("flops are counted as elements")
        };
        nanoseconds
            .iter_mut()
            .for_each(|time| *time = flops as f64 / *time);
        "GFLOP/s"
    }
    fn scale_for_machines(&self, nanoseconds: &mut [f64]) -> &'static str {
        WallTime.formatter().scale_for_machines(nanoseconds)
    }
}
