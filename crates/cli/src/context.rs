//! The flags that every command takes.

use std::num::NonZeroUsize;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum};
use polyad_catalog::{Call, Face, Optionally, Reading};
use polyad_io::{DateOrder, Order, ReadOptions};
use polyad_tensor_core::supervision::Supervisor;
use polyad_tensor_core::{Precision, memory};

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Context {
    /// The seed of all random choices
    #[arg(long, global = true, default_value_t = 0)]
    pub seed: u64,
    /// The number of threads [default: one for each core]
    #[arg(long, global = true, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Print results as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// The precision to compute in [default: f32 for f32 files, else f64]
    #[arg(long, global = true)]
    precision: Option<PrecisionArg>,
    /// Fold each row of a matrix into this shape, such as 77,18. It applies to responses, to a
    /// series and to a tensor to decompose
    #[arg(long, global = true, value_delimiter = ',', value_name = "SIZES")]
    shape: Option<Vec<NonZeroUsize>>,
    /// Which index of that shape runs fastest: the last (c) or the first (f) [default: f for MATLAB
    /// files, else c]
    #[arg(long, global = true, value_parser = ["c", "f"])]
    order: Option<String>,
    #[command(flatten)]
    csv: CsvArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum PrecisionArg {
    F32,
    F64,
}

#[derive(Args)]
#[command(next_help_heading = "Reading files (a table's layout is detected unless given)")]
struct CsvArgs {
    /// The separator of the columns: one character, `tab` or `space`
    #[arg(long, global = true, value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The decimal mark
    #[arg(long, global = true, value_parser = ["point", "comma"])]
    decimal: Option<String>,
    /// Whether the first row names the columns
    #[arg(long, global = true, value_parser = ["yes", "no"])]
    header: Option<String>,
    /// The number of leading columns that hold labels
    #[arg(long, global = true, value_name = "N")]
    index_columns: Option<usize>,
    /// The number of lines to skip above the table
    #[arg(long, global = true, value_name = "N")]
    skip_rows: Option<usize>,
    /// Whether each row holds the labels and the value of one entry (long), or a row of a matrix
    /// (wide)
    #[arg(long, global = true, value_parser = ["long", "wide"])]
    layout: Option<String>,
    /// The columns of an event log or a long table that become the modes, in this order. Without
    /// --value, the rows are events and are counted
    #[arg(long, global = true, value_delimiter = ',', value_name = "COLUMNS")]
    modes: Vec<String>,
    /// The column of a long table that holds the values
    #[arg(long, global = true, value_name = "COLUMN")]
    value: Option<String>,
    /// Whether the day or the month comes first in a date such as 01/02/2020
    #[arg(long, global = true, value_parser = ["dmy", "mdy"])]
    date_order: Option<String>,
    /// Read this value, such as 0 or -999, as a gap, in a file of any format
    #[arg(
        long,
        global = true,
        value_name = "VALUE",
        allow_negative_numbers = true
    )]
    missing_value: Option<f64>,
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] => Ok(byte),
        _ => Err("expected one ASCII character, `tab` or `space`"),
    }
}

impl Context {
    pub(crate) fn start_threads(&self) -> Result<()> {
        // Reading the limit allocates the first time, which it could not when memory has run out.
        memory::limit();
        let supervisor = Arc::new(Supervisor::default());
        supervisor.enlist();
        // The workers inherit this, so that a signal waits while the main thread ends a save.
        let _held = polyad_io::hold_signals();
        rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads.map_or(0, usize::from))
            .start_handler(move |_| supervisor.enlist())
            .build_global()
            .map_err(|error| anyhow!("cannot start threads ({error}); --threads can ask for fewer"))
    }

    /// How input files are read.
    pub(crate) fn reading(&self) -> Reading {
        let sizes = |shape: &Vec<NonZeroUsize>| shape.iter().map(|size| size.get()).collect();
        Reading {
            options: self.csv.options(),
            missing_value: self.csv.missing_value,
            row_shape: self.shape.as_ref().map(sizes),
            order: match self.order.as_deref() {
                Some("c") => Some(Order::RowMajor),
                Some("f") => Some(Order::ColumnMajor),
                _ => None,
            },
        }
    }

    /// A call without parameters or inputs.
    pub(crate) fn call(&self) -> Call<'static> {
        let mut call = Call::new(Face::Command);
        call.forced_precision = self.precision.map(|precision| match precision {
            PrecisionArg::F32 => Precision::Single,
            PrecisionArg::F64 => Precision::Double,
        });
        call
    }
}

impl CsvArgs {
    fn options(&self) -> ReadOptions {
        let date_order = self.date_order.as_deref().map(|order| match order {
            "dmy" => DateOrder::DayFirst,
            _ => DateOrder::MonthFirst,
        });
        ReadOptions::default()
            .modes(&self.modes)
            .with(self.value.as_ref(), ReadOptions::value)
            .with(date_order, ReadOptions::date_order)
            .with(self.missing_value, ReadOptions::missing_value)
            .with(self.delimiter, ReadOptions::delimiter)
            .with(
                self.decimal.as_ref().map(|mark| mark == "comma"),
                ReadOptions::decimal_comma,
            )
            .with(
                self.header.as_ref().map(|answer| answer == "yes"),
                ReadOptions::header,
            )
            .with(self.index_columns, ReadOptions::index_columns)
            .with(self.skip_rows, ReadOptions::skip_rows)
            .with(
                self.layout.as_ref().map(|layout| layout == "long"),
                ReadOptions::long,
            )
    }
}
