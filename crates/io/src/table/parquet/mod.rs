//! A Parquet file of flat columns, by `parquet`.

mod zstd;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use jiff::Timestamp;
use parquet::basic::Compression::{GZIP, LZ4, LZ4_RAW, SNAPPY, UNCOMPRESSED, ZSTD};
use parquet::basic::{LogicalType, TimeUnit};
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::ColumnDescPtr;

use super::sheet::Sheet;
use super::write::quoted;
use crate::limits::check_unpacked;
use crate::{Error, Result};

/// The columns below their names, those of a pandas index first.
pub(super) fn read(bytes: Vec<u8>) -> Result<Sheet> {
    // The library panics at some damage, and at types that it does not know.
    catch_unwind(AssertUnwindSafe(|| convert(bytes)))
        .unwrap_or_else(|_| Err(damaged("its content cannot be decoded")))
}

fn convert(bytes: Vec<u8>) -> Result<Sheet> {
    let packed = bytes.len();
    let bytes = bytes::Bytes::from(bytes);
    let reader = SerializedFileReader::new(bytes.clone()).map_err(damaged)?;
    let file = reader.metadata().file_metadata();
    let columns = file.schema_descr().columns();
    let is_nested =
        |column: &ColumnDescPtr| column.path().parts().len() > 1 || column.max_rep_level() > 0;
    if columns.iter().any(is_nested) {
        let found = "a Parquet file with lists or structs";
        return Err(Error::unsupported(found, "save flat columns"));
    }
    let groups = reader.metadata().row_groups();
    for chunk in groups.iter().flat_map(|group| group.columns()) {
        let codec = chunk.compression();
        if !matches!(
            codec,
            UNCOMPRESSED | SNAPPY | GZIP(_) | LZ4 | LZ4_RAW | ZSTD(_)
        ) {
            let found = "a Parquet file packed by Brotli or LZO";
            let remedy = "save it with compression=\"snappy\"";
            return Err(Error::unsupported(found, remedy));
        }
        let unpacked = chunk.uncompressed_size().max(chunk.num_values());
        check_unpacked("a Parquet file", unpacked as usize, packed)?;
    }

    let mut entries = file.key_value_metadata().into_iter().flatten();
    let pandas = entries.find(|entry| entry.key == "pandas");
    let pandas: Option<serde_json::Value> =
        pandas.and_then(|entry| serde_json::from_str(entry.value.as_ref()?).ok());
    let index = pandas
        .as_ref()
        .and_then(|pandas| pandas["index_columns"].as_array());
    let is_index =
        |at: usize| index.is_some_and(|names| names.iter().any(|name| name == columns[at].name()));
    let mut order = Vec::from_iter(0..columns.len());
    order.sort_by_key(|&at| !is_index(at));

    let name = |&at: &usize| match columns[at].name() {
        "__index_level_0__" => quoted(""),
        name => quoted(name),
    };
    let mut text = Vec::from_iter(order.iter().map(name)).join(",") + "\n";
    let groups = Vec::from_iter(groups.iter().map(|metadata| zstd::Group {
        file: Arc::new(bytes.clone()),
        metadata,
    }));
    let rows = groups
        .iter()
        .flat_map(|group| -> Box<dyn Iterator<Item = _>> {
            match group.get_row_iter(None) {
                Ok(rows) => Box::new(rows),
                Err(error) => Box::new(std::iter::once(Err(error))),
            }
        });
    let is_nanoseconds = |at: usize| match columns[at].logical_type_ref() {
        Some(LogicalType::Timestamp(time)) => time.unit == TimeUnit::NANOS,
        _ => false,
    };
    for row in rows {
        let fields = row.map_err(damaged)?.into_columns();
        let cell = |&at: &usize| {
            let cell = spell(&fields[at].1, is_nanoseconds(at));
            // Quotes mark a label, and keep a lone empty cell from being a blank line.
            if is_index(at)
                || matches!(fields[at].1, Field::Str(_))
                || (cell.is_empty() && columns.len() == 1)
            {
                quoted(&cell)
            } else {
                cell
            }
        };
        text += &(Vec::from_iter(order.iter().map(cell)).join(",") + "\n");
        check_unpacked("a Parquet file", text.len(), packed.saturating_mul(10))?;
    }
    Ok(Sheet::new(text, Some(b',')))
}

fn spell(field: &Field, is_nanoseconds: bool) -> String {
    let time = |count: i64, nanoseconds: i128| {
        Timestamp::from_nanosecond(i128::from(count) * nanoseconds)
            .map_or_else(|_| "out of range".into(), |time| time.to_string())
    };
    match *field {
        Field::Null => String::new(),
        Field::Str(ref text) => text.clone(),
        Field::Float(number) => format!("{:?}", f64::from(number)),
        Field::Double(number) => format!("{number:?}"),
        Field::Date(days) => time(days.into(), 86_400_000_000_000),
        Field::TimestampMillis(count) => time(count, 1_000_000),
        Field::TimestampMicros(count) => time(count, 1000),
        Field::Long(count) if is_nanoseconds => time(count, 1),
        Field::Bytes(_) => "bytes".into(),
        _ => field.to_string(),
    }
}

fn damaged(cause: impl ToString) -> Error {
    Error::damaged("the Parquet file", cause)
}
