use crate::{DateOrder, RowValue};

/// How to read a file. Whatever is left unset is detected.
///
/// ```
/// let options = polyad_io::ReadOptions::default()
///     .delimiter(b';')
///     .decimal_comma(true);
/// ```
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    pub(super) delimiter: Option<u8>,
    pub(super) decimal_comma: Option<bool>,
    pub(super) header: Option<bool>,
    pub(super) index_columns: Option<usize>,
    pub(super) skip_rows: Option<usize>,
    pub(super) long: Option<bool>,
    pub(crate) absent_as_gaps: bool,
    pub(crate) modes: Vec<String>,
    pub(super) value: Option<String>,
    pub(crate) date_order: Option<DateOrder>,
    pub(crate) missing_value: Option<f64>,
    pub(crate) series: bool,
    /// Whether the table counts the words of documents.
    pub(crate) documents: bool,
    pub(super) counts: bool,
    pub(crate) from_zero: bool,
    pub(crate) earlier_modes: Vec<String>,
    pub(super) earlier_value: Option<RowValue>,
    /// Whether each row is a position that is asked about, so that none may be skipped.
    pub(super) positions: bool,
}

impl ReadOptions {
    /// The character between cells (`--delimiter`). A space stands for any run of spaces and tabs.
    #[must_use]
    pub fn delimiter(mut self, delimiter: u8) -> Self {
        self.delimiter = Some(delimiter);
        self
    }

    /// Whether one and a half is written `1,5` (`--decimal comma`) or `1.5` (`--decimal point`).
    #[must_use]
    pub fn decimal_comma(mut self, decimal_comma: bool) -> Self {
        self.decimal_comma = Some(decimal_comma);
        self
    }

    /// Whether the table begins with a row of names (`--header`).
    #[must_use]
    pub fn header(mut self, header: bool) -> Self {
        self.header = Some(header);
        self
    }

    /// How many leading columns hold labels, and so no data (`--index-columns`).
    #[must_use]
    pub fn index_columns(mut self, count: usize) -> Self {
        self.index_columns = Some(count);
        self
    }

    /// Whether each row is the indices of one entry and then its value (`--layout long`), or a row
    /// of a matrix (`--layout wide`). An entry without a row is NaN.
    #[must_use]
    pub fn long(mut self, long: bool) -> Self {
        self.long = Some(long);
        self
    }

    /// Whether an entry that a sparse file does not list is a gap (`--missing`), and not 0.
    #[must_use]
    pub fn absent_as_gaps(mut self, absent_as_gaps: bool) -> Self {
        self.absent_as_gaps = absent_as_gaps;
        self
    }

    /// Whether the values of a long table are counts. An entry without a row is then 0, and rows
    /// with the same labels add up.
    #[must_use]
    pub fn counts(mut self, counts: bool) -> Self {
        self.counts = counts;
        self
    }

    /// Whether the indices of a `.tns` file count from 0, even if none of them is 0.
    #[must_use]
    pub fn from_zero(mut self, from_zero: bool) -> Self {
        self.from_zero = from_zero;
        self
    }

    /// Reads a table that has a column for each of the `modes` of an earlier tensor as a long
    /// table, whose rows give their entries `value`. [`modes`](Self::modes) and
    /// [`value`](Self::value) go before these.
    #[must_use]
    pub fn like(mut self, modes: Vec<String>, value: Option<RowValue>) -> Self {
        self.earlier_modes = modes;
        self.earlier_value = value;
        self
    }

    /// How many lines come before the table and its header, blank ones too (`--skip-rows`).
    #[must_use]
    pub fn skip_rows(mut self, count: usize) -> Self {
        self.skip_rows = Some(count);
        self
    }

    /// The columns of a long table that are modes, in this order (`--modes`). Without a
    /// [`value`](Self::value) the rows are events, which are counted.
    #[must_use]
    pub fn modes(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.modes = names.into_iter().map(Into::into).collect();
        self
    }

    /// The column of a long table that holds the values (`--value`).
    #[must_use]
    pub fn value(mut self, name: impl Into<String>) -> Self {
        self.value = Some(name.into());
        self
    }

    /// Whether `01/02/2020` is in February or in January (`--date-order`).
    #[must_use]
    pub fn date_order(mut self, order: DateOrder) -> Self {
        self.date_order = Some(order);
        self
    }

    /// The value that stands for a gap, in a file of any format (`--missing-value`).
    #[must_use]
    pub fn missing_value(mut self, value: f64) -> Self {
        self.missing_value = Some(value);
        self
    }

    /// Whether mode 0 is time, and is put [in the order of its dates](crate::in_date_order). The
    /// dates of a long table then come first, unless [`modes`](Self::modes) are given.
    #[must_use]
    pub fn series(mut self, series: bool) -> Self {
        self.series = series;
        self
    }
}
