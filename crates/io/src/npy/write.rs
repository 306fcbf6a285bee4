use std::io::{self, BufWriter, Write};

use polyad_tensor_core::{Real, TensorRef};

use super::MAGIC;

/// The entries start at a multiple of this many bytes.
const ALIGNMENT: usize = 64;
/// NumPy leaves room for the size of mode 0 to grow to this many digits.
const GROWTH_DIGITS: usize = 21;

/// Writes `x` as a little-endian, C-order `.npy` file, byte for byte as `numpy.save` does.
///
/// # Errors
/// Those of `writer`.
pub fn write_npy<T: Real>(writer: impl Write, x: TensorRef<'_, T>) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 16, writer);
    writer.write_all(&header(x.shape(), size_of::<T>()))?;
    match x.as_slice() {
        Some(entries) if cfg!(target_endian = "little") => {
            writer.write_all(bytemuck::cast_slice(entries))?;
        }
        _ => x.iter().try_for_each(|mut entry| {
            let bytes = bytemuck::bytes_of_mut(&mut entry);
            if cfg!(target_endian = "big") {
                bytes.reverse();
            }
            writer.write_all(bytes)
        })?,
    }
    writer.flush()
}

fn header(shape: &[usize], entry_size: usize) -> Vec<u8> {
    let sizes: Vec<String> = shape.iter().map(usize::to_string).collect();
    let tuple = sizes.join(", ") + if sizes.len() == 1 { "," } else { "" };
    let mut text =
        format!("{{'descr': '<f{entry_size}', 'fortran_order': False, 'shape': ({tuple}), }}");

    let growth = sizes.first().map_or(0, |size| GROWTH_DIGITS - size.len());
    let unpadded = MAGIC.len() + 4 + text.len() + growth + 1;
    text += &" ".repeat(growth + ALIGNMENT - unpadded % ALIGNMENT);
    text.push('\n');

    // `MAX_ORDER` keeps the text far below the 65535 bytes that version 1.0 allows.
    let len = (text.len() as u16).to_le_bytes();
    [MAGIC, &[1, 0], &len, text.as_bytes()].concat()
}
