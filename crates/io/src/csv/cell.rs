//! What the text of one cell means.

/// The ways to write a missing value, in any case.
const MISSING: [&str; 8] = ["", "NA", "N/A", "#N/A", "<NA>", "NaN", "null", "None"];
const SPREADSHEET_ERRORS: [&str; 7] = [
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!",
];
/// What may part thousands, besides the mark that is not the decimal one.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// The mark before the decimals.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Decimal {
    Point,
    Comma,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Content {
    /// A number, under one decimal mark or the other.
    Number,
    Missing,
    Text,
}

impl Content {
    pub(super) fn of(cell: &str) -> Self {
        if is_missing(cell) {
            Self::Missing
        } else if parse(cell, Decimal::Point)
            .or_else(|| parse(cell, Decimal::Comma))
            .is_some()
        {
            Self::Number
        } else {
            Self::Text
        }
    }
}

/// The value of `cell`, which is NaN if it is missing and infinite if it overflows.
pub(super) fn parse(cell: &str, decimal: Decimal) -> Option<f64> {
    if (decimal == Decimal::Point || !cell.contains('.'))
        && let Ok(value) = cell.parse()
    {
        Some(value)
    } else if is_missing(cell) {
        Some(f64::NAN)
    } else if cell.eq_ignore_ascii_case("true") {
        Some(1.0)
    } else if cell.eq_ignore_ascii_case("false") {
        Some(0.0)
    } else {
        respell(cell, decimal)?.parse().ok()
    }
}

/// `cell` in Rust's spelling, without grouped thousands, a typeset minus or Fortran's `D` exponent.
fn respell(cell: &str, decimal: Decimal) -> Option<String> {
    let (mark, other) = match decimal {
        Decimal::Point => ('.', ','),
        Decimal::Comma => (',', '.'),
    };
    let cell = cell
        .replace('−', "-")
        .replace("D+", "e+")
        .replace("D-", "e-");
    let unsigned = cell.strip_prefix(['-', '+']).unwrap_or(&cell);
    let sign = &cell[..cell.len() - unsigned.len()];
    let (whole, rest) =
        unsigned.split_at(unsigned.find([mark, 'e', 'E']).unwrap_or(unsigned.len()));

    let groups: Vec<&str> = whole
        .split(|c| c == other || GROUP_MARKS.contains(&c))
        .collect();
    let well_grouped = match groups[..] {
        [] | [_] => true,
        [first, ref others @ ..] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && others.iter().all(|group| group.len() == 3)
                && !rest.contains(['e', 'E'])
        }
    };
    (well_grouped && !rest.contains(other))
        .then(|| format!("{sign}{}{}", groups.concat(), rest.replace(mark, ".")))
}

fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

pub(super) fn is_spreadsheet_error(cell: &str) -> bool {
    SPREADSHEET_ERRORS.contains(&cell)
}

/// Whether `cell` is digits alone, perhaps with a minus.
pub(super) fn is_integer(cell: &str) -> bool {
    let digits = cell.strip_prefix('-').unwrap_or(cell);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether text is a number in disguise, such as `12%`, `$5` or `3 kg`, and so not a label.
pub(super) fn is_quantity(cell: &str) -> bool {
    let bare = cell
        .trim_start_matches(|c: char| !c.is_alphanumeric())
        .trim_end_matches(|c: char| !c.is_ascii_digit());
    is_spreadsheet_error(cell) || Content::of(bare) == Content::Number
}
