//! Row groups whose pages may be packed by Zstandard, as polars packs them.
//!
//! The library's own codec is in C. So it is told that such pages are not packed, and they are
//! unpacked here.

use std::io::Read;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::Compression;
use parquet::bloom_filter::Sbbf;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::RowGroupReader;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::record::reader::RowIter;
use parquet::schema::types::Type;
use ruzstd::decoding::StreamingDecoder;

pub(super) struct Group<'a> {
    pub file: Arc<Bytes>,
    pub metadata: &'a RowGroupMetaData,
}

impl RowGroupReader for Group<'_> {
    fn metadata(&self) -> &RowGroupMetaData {
        self.metadata
    }

    fn num_columns(&self) -> usize {
        self.metadata.num_columns()
    }

    fn get_column_page_reader(&self, column: usize) -> Result<Box<dyn PageReader>> {
        let chunk = self.metadata.column(column);
        let rows = usize::try_from(self.metadata.num_rows())?;
        let pages = |chunk| SerializedPageReader::new(self.file.clone(), chunk, rows, None);
        if !matches!(chunk.compression(), Compression::ZSTD(_)) {
            return Ok(Box::new(pages(chunk)?));
        }
        let plain = chunk
            .clone()
            .into_builder()
            .set_compression(Compression::UNCOMPRESSED)
            .build()?;
        Ok(Box::new(Unpacked {
            pages: pages(&plain)?,
            bytes_left: u64::try_from(chunk.uncompressed_size())?,
        }))
    }

    fn get_column_bloom_filter(&self, _: usize) -> Option<&Sbbf> {
        None
    }

    fn get_row_iter(&self, projection: Option<Type>) -> Result<RowIter<'_>> {
        RowIter::from_row_group(projection, self)
    }
}

struct Unpacked {
    pages: SerializedPageReader<Bytes>,
    /// How many more bytes the column may unpack to, by what it declares.
    bytes_left: u64,
}

impl Unpacked {
    /// Unpacks all of `page` but its first `levels` bytes.
    fn unpack(&mut self, page: &mut Bytes, levels: usize) -> Result<()> {
        let damaged = |cause: &str| ParquetError::General(cause.to_owned());
        let (levels, packed) = page
            .split_at_checked(levels)
            .ok_or_else(|| damaged("a page is cut short"))?;
        let mut bytes = levels.to_vec();
        if !packed.is_empty() {
            let decoder =
                StreamingDecoder::new(packed).map_err(|error| damaged(&error.to_string()))?;
            let len = decoder.take(self.bytes_left + 1).read_to_end(&mut bytes)?;
            let left = self.bytes_left.checked_sub(len as u64);
            self.bytes_left = left.ok_or_else(|| damaged("a column is larger than it declares"))?;
        }
        *page = bytes.into();
        Ok(())
    }
}

impl PageReader for Unpacked {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let mut page = self.pages.get_next_page()?;
        match &mut page {
            Some(Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. }) => {
                self.unpack(buf, 0)?
            }
            Some(Page::DataPageV2 {
                buf,
                def_levels_byte_len,
                rep_levels_byte_len,
                is_compressed: true,
                ..
            }) => {
                self.unpack(
                    buf,
                    *def_levels_byte_len as usize + *rep_levels_byte_len as usize,
                )?;
            }
            _ => {}
        }
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }
}

impl Iterator for Unpacked {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}
