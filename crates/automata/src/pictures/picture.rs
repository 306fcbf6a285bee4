use crate::{Error, Result};

/// A grid of colours, which are the numbers from 0.
///
/// ```
/// use polyad_automata::Picture;
///
/// let picture = Picture::new(2, 3, vec![0, 0, 0, 1, 1, 2])?;
/// assert_eq!(
///     (picture.height(), picture.width(), picture.cells()[5]),
///     (2, 3, 2)
/// );
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Picture {
    width: usize,
    cells: Vec<u32>,
}

impl Picture {
    /// Takes `cells` as the rows from the top, one after another.
    ///
    /// # Errors
    /// No cells, or not `height · width` of them.
    pub fn new(height: usize, width: usize, cells: Vec<u32>) -> Result<Self> {
        if cells.is_empty() || height.checked_mul(width) != Some(cells.len()) {
            return Err(Error::PictureShape {
                height,
                width,
                cells: cells.len(),
            });
        }
        Ok(Self { width, cells })
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.cells.len() / self.width
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The colours, row by row.
    pub fn cells(&self) -> &[u32] {
        &self.cells
    }

    /// The highest colour.
    pub(super) fn last_colour(&self) -> u32 {
        self.cells.iter().copied().fold(0, u32::max)
    }
}
