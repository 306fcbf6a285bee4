//! A numeric array, or a cell vector of them, as one tensor.

use std::io::Cursor;

use polyad_tensor_core::{Precision, ShapeDisplay, Tensor};

use super::element::{self, MATRIX};
use super::matrix::{Class, Matrix};
use super::{damaged, unsupported};
use crate::Result;
use crate::binary::{Element, count_entries, read_column_major};

/// How deep cells may lie within cells.
const MAX_DEPTH: usize = 8;
const STACKING: &str = "a cell array must be a row or a column of numeric arrays of one shape";

/// The entries of one numeric array.
struct Block<'a> {
    shape: Vec<usize>,
    precision: Precision,
    element: Element,
    bytes: &'a [u8],
}

pub(super) fn read(matrix: Matrix<'_>) -> Result<(Tensor<f64>, Precision)> {
    // Every block is checked against its bytes before the tensor is allocated.
    let mut blocks = Vec::new();
    let shape = collect(matrix, 0, &mut blocks)?;
    let mut tensor = Tensor::zeros(&shape)?;

    let mut rest = tensor.as_mut_slice();
    for block in &blocks {
        let out;
        (out, rest) = rest.split_at_mut(block.shape.iter().product());
        let mut reader = Cursor::new(block.bytes);
        read_column_major(&mut reader, 0, block.element, &block.shape, 0, out)?;
    }
    let single = blocks
        .iter()
        .all(|block| block.precision == Precision::Single);
    let precision = if single {
        Precision::Single
    } else {
        Precision::Double
    };
    Ok((tensor, precision))
}

/// Adds the numeric arrays within `matrix` to `blocks`, and returns the shape of their stack.
fn collect<'a>(
    mut matrix: Matrix<'a>,
    depth: usize,
    blocks: &mut Vec<Block<'a>>,
) -> Result<Vec<usize>> {
    let class = matrix.class()?;
    let len = count_entries(&matrix.shape)?;
    let order = matrix.content.order;
    let declared = ShapeDisplay(&matrix.shape);

    if let Class::Numeric(precision) = class {
        // MATLAB stores whole numbers in the smallest type that holds them, whatever their class.
        let (kind, bytes) = matrix.content.next()?;
        let element = element::number(kind)
            .map(|number| Element { number, order })
            .filter(|element| len.checked_mul(element.size()) == Some(bytes.len()))
            .ok_or_else(|| damaged(format!("the entries do not fit their shape, {declared}")))?;
        blocks.push(Block {
            shape: matrix.shape.clone(),
            precision,
            element,
            bytes,
        });
        return Ok(matrix.shape);
    }

    if depth == MAX_DEPTH {
        let found = format!("cells nested more than {MAX_DEPTH} deep");
        return Err(unsupported(found, "join them with `cat`"));
    }
    if !matrix.shape.contains(&len) {
        return Err(unsupported(format!("a {declared} cell array"), STACKING));
    }
    let mut cell = |number: usize| match matrix.content.next()? {
        (MATRIX, []) => Err(unsupported(
            format!("cell {number}, which is empty"),
            STACKING,
        )),
        (MATRIX, bytes) => collect(Matrix::parse(bytes, order)?, depth + 1, blocks),
        _ => Err(damaged(format!("cell {number} is not an array"))),
    };
    let first = cell(1)?;
    for number in 2..=len {
        let shape = cell(number)?;
        if shape != first {
            let (shape, first) = (ShapeDisplay(&shape), ShapeDisplay(&first));
            let found = format!("cell {number}, which is {shape} while cell 1 is {first}");
            return Err(unsupported(found, STACKING));
        }
    }
    Ok([&[len], &first[..]].concat())
}
