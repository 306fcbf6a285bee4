//! Pictures, and labelled grids of them.

use anyhow::{Result, bail};
use polyad_tensor_core::{ShapeDisplay, TensorRef};

/// A picture, encoded as PNG. The report enlarges it without smoothing.
#[derive(Debug, Clone)]
pub struct Picture {
    pub(crate) png: Vec<u8>,
    pub(crate) label: String,
}

impl Picture {
    /// The picture of `rows × columns × 3` (red, green, blue) or `rows × columns` (grey)
    /// intensities, clipped to [0, 1].
    ///
    /// # Errors
    /// For any other shape, and for an intensity that is not finite.
    pub fn new(pixels: TensorRef<'_>) -> Result<Self> {
        let (rows, columns, color) = match *pixels.shape() {
            [rows, columns] => (rows, columns, png::ColorType::Grayscale),
            [rows, columns, 3] => (rows, columns, png::ColorType::Rgb),
            _ => bail!(
                "a picture has shape rows x columns or rows x columns x 3, not {}",
                ShapeDisplay(pixels.shape())
            ),
        };
        pixels.check_finite()?;
        let level = |intensity: f64| (255.0 * intensity.clamp(0.0, 1.0)).round() as u8;
        let levels: Vec<u8> = pixels.iter().map(level).collect();

        let mut png = Vec::new();
        let mut encoder = png::Encoder::new(&mut png, columns.try_into()?, rows.try_into()?);
        encoder.set_color(color);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&levels)?;
        writer.finish()?;
        Ok(Self {
            png,
            label: String::new(),
        })
    }

    /// Sets the line of text under the picture.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = label.into();
        self
    }
}

/// A captioned grid of pictures, with a heading for each row and column.
#[derive(Debug, Clone)]
pub struct Gallery {
    pub(crate) caption: String,
    pub(crate) headings: Vec<String>,
    pub(crate) rows: Vec<(String, Vec<Picture>)>,
}

impl Gallery {
    /// A grid with no rows yet.
    pub fn new(
        caption: impl Into<String>,
        headings: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        Self {
            caption: caption.into(),
            headings: headings.into_iter().map(Into::into).collect(),
            rows: Vec::new(),
        }
    }

    /// Adds a row.
    pub fn push(
        &mut self,
        heading: impl Into<String>,
        pictures: impl IntoIterator<Item = Picture>,
    ) {
        self.rows
            .push((heading.into(), pictures.into_iter().collect()));
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    #[test]
    fn a_picture_decodes_to_its_clipped_pixels() -> Result<()> {
        let pixels = TensorRef::new(&[1, 2, 3], &[-1.0, 0.0, 0.2, 0.6, 1.0, 7.0])?;
        let mut reader = png::Decoder::new(Cursor::new(Picture::new(pixels)?.png)).read_info()?;
        let mut levels = [0; 6];
        let frame = reader.next_frame(&mut levels)?;
        assert_eq!((frame.height, frame.width), (1, 2));
        assert_eq!(levels, [0, 0, 51, 153, 255, 255]);
        Ok(())
    }

    #[test]
    fn other_shapes_and_nan_are_refused() -> Result<()> {
        assert!(Picture::new(TensorRef::new(&[1, 1, 2], &[0.0; 2])?).is_err());
        assert!(Picture::new(TensorRef::new(&[1, 1], &[f64::NAN])?).is_err());
        Ok(())
    }
}
