//! A plan's steps with their memory layouts worked out, and the passes that run them.

use std::borrow::Cow;
use std::mem;

use super::offsets::Offsets;
use super::product::Product;
use super::schedule::Schedule;
use super::value::{Contracted, Value, peak};
use crate::{Real, Result, Tensor, TensorRef, memory};

/// A buffer of this many entries is worth keeping for the next step: fresh pages are slow.
const REUSED: usize = 1 << 14;

#[derive(Debug, Clone)]
pub(super) struct Forward {
    /// The index of each mode of each node.
    layouts: Vec<Vec<usize>>,
    /// For an operand with a diagonal or an index of its own: from it to its leaf, and that one's
    /// length.
    reductions: Vec<Option<(Offsets, usize)>>,
    products: Vec<Product>,
    /// From the root to the result.
    output: Offsets,
}

impl Forward {
    pub(super) fn new(schedule: &Schedule) -> Self {
        let network = &schedule.network;
        let sizes = &schedule.network.sizes[..];
        let mut layouts = vec![Vec::new(); schedule.open.len()];
        let mut reductions = Vec::new();
        for (leaf, indices) in network.operands.iter().enumerate() {
            let distinct = network.distinct(indices);
            let layout = Vec::from_iter(
                distinct
                    .iter()
                    .copied()
                    .filter(|index| schedule.open[leaf].contains(index)),
            );
            let reduced = layout.len() < indices.iter().filter(|&&index| sizes[index] > 1).count();
            reductions.push(reduced.then(|| {
                (
                    Offsets::new(sizes, &distinct, [indices, &layout]),
                    network.shape(&layout).iter().product(),
                )
            }));
            layouts[leaf] = layout;
        }
        let product = |&[node, a, b]: &[usize; 3]| {
            let (product, layout) = Product::new(sizes, &layouts[a], &layouts[b], |index| {
                schedule.open[node].contains(&index)
            });
            layouts[node] = layout;
            product
        };
        let products = schedule.steps.iter().map(product).collect();
        let output = Offsets::new(
            sizes,
            &network.output,
            [&layouts[layouts.len() - 1], &network.output],
        );
        Self {
            layouts,
            reductions,
            products,
            output,
        }
    }

    /// The value of each node. Unless they are to be `kept`, all but the root are dropped on the
    /// way.
    pub(super) fn run<'a, T: Real>(
        &self,
        schedule: &Schedule,
        operands: &[TensorRef<'a, T>],
        kept: bool,
    ) -> Result<Vec<Value<'a, T>>> {
        let mut values = vec![Value::default(); self.layouts.len()];
        for ((operand, reduction), value) in operands.iter().zip(&self.reductions).zip(&mut values)
        {
            let entries = match operand.as_slice() {
                Some(entries) => Cow::Borrowed(entries),
                None => Cow::Owned(operand.to_tensor()?.into_vec()),
            };
            // Without an early exit, the loop is vectorised.
            if !entries
                .iter()
                .fold(true, |all, entry| all & entry.is_finite())
            {
                operand.check_finite()?;
            }
            let most = peak(&entries);
            *value = Value::new(entries, 0, most);
            if let Some((offsets, len)) = reduction {
                let sums = transfer(offsets, &value.entries, *len)?;
                let most = peak(&sums);
                *value = Value::new(sums.into(), value.exponent, most);
            }
        }
        let mut spare = Vec::new();
        for (&[node, a, b], product) in schedule.steps.iter().zip(&self.products) {
            values[node] = multiply(product, &values[a], &values[b], &mut spare)?;
            for child in [a, b].into_iter().filter(|_| !kept) {
                if let Cow::Owned(buffer) = mem::take(&mut values[child].entries)
                    && buffer.capacity() >= spare.capacity().max(REUSED)
                {
                    spare = buffer;
                }
            }
        }
        Ok(values)
    }

    pub(super) fn result<T: Real>(
        &self,
        schedule: &Schedule,
        values: &[Value<'_, T>],
    ) -> Result<Contracted<T>> {
        rearrange(
            &self.output,
            &values[values.len() - 1],
            &schedule.network.shape(&schedule.network.output),
        )
    }
}

/// The gradient of a node is that of its parent, contracted with its sibling.
#[derive(Debug, Clone)]
pub(super) struct Backward {
    /// For each step from the last, the products that give the gradients of its two children.
    products: Vec<[Product; 2]>,
    /// From the gradient of each leaf to that of its operand.
    operands: Vec<Offsets>,
}

impl Backward {
    pub(super) fn new(schedule: &Schedule, forward: &Forward) -> Self {
        let network = &schedule.network;
        let sizes = &schedule.network.sizes[..];
        let mut layouts = forward.layouts.clone();
        let pair = |&[node, a, b]: &[usize; 3]| {
            [(a, b), (b, a)].map(|(child, sibling)| {
                let (product, layout) =
                    Product::new(sizes, &layouts[node], &forward.layouts[sibling], |index| {
                        schedule.open[child].contains(&index)
                    });
                layouts[child] = layout;
                product
            })
        };
        let products = schedule.steps.iter().rev().map(pair).collect();
        let operands = network
            .operands
            .iter()
            .zip(&layouts)
            .map(|(indices, layout)| {
                Offsets::new(sizes, &network.distinct(indices), [layout, indices])
            });
        Self {
            products,
            operands: operands.collect(),
        }
    }

    /// Replaces each of the `values` by its gradient, from the root down.
    pub(super) fn run<T: Real>(
        &self,
        schedule: &Schedule,
        operands: &[TensorRef<'_, T>],
        mut values: Vec<Value<'_, T>>,
    ) -> Result<Vec<Contracted<T>>> {
        if let Some(root) = values.last_mut() {
            root.entries.to_mut().fill(T::ONE);
            root.exponent = 0;
        }
        for (&[node, a, b], [to_a, to_b]) in schedule.steps.iter().rev().zip(&self.products) {
            let above = mem::take(&mut values[node]);
            (values[a], values[b]) = (
                multiply(to_a, &above, &values[b], &mut Vec::new())?,
                multiply(to_b, &above, &values[a], &mut Vec::new())?,
            );
        }
        self.operands
            .iter()
            .zip(values)
            .zip(operands)
            .map(|((offsets, value), operand)| rearrange(offsets, &value, operand.shape()))
            .collect()
    }
}

fn multiply<T: Real>(
    product: &Product,
    a: &Value<'_, T>,
    b: &Value<'_, T>,
    spare: &mut Vec<T>,
) -> Result<Value<'static, T>> {
    let len = product.len();
    let mut out = if (len..=2 * len).contains(&spare.capacity()) {
        mem::take(spare)
    } else {
        memory::zeros(&[len])?
    };
    out.resize(len, T::ZERO);
    let most = product.run(&a.entries, &b.entries, &mut out)?;
    Ok(Value::new(out.into(), a.exponent + b.exponent, most))
}

/// Adds the entry of `source` at each first offset to a new array, at the second.
fn transfer<T: Real>(offsets: &Offsets, source: &[T], len: usize) -> Result<Vec<T>> {
    let mut target = memory::zeros(&[len])?;
    offsets.for_each(0..offsets.len(), |[from, to]| target[to] += source[from]);
    Ok(target)
}

fn rearrange<T: Real>(
    offsets: &Offsets,
    value: &Value<'_, T>,
    shape: &[usize],
) -> Result<Contracted<T>> {
    let entries = transfer(offsets, &value.entries, shape.iter().product())?;
    Ok(Contracted {
        mantissa: Tensor::from_vec(shape, entries)?,
        exponent: value.exponent,
    })
}
