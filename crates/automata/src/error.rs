/// The result of an operation on automata.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation on automata was refused.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant and fields")]
pub enum Error {
    #[error(transparent)]
    Tensor(#[from] polyad_tensor_core::Error),

    #[error(transparent)]
    Decomposition(polyad_decomp::Error),

    #[error(transparent)]
    Graph(#[from] crate::GraphError),

    #[error("symbol {symbol} is outside the alphabet, whose {alphabet_size} symbols count from 0")]
    UnknownSymbol { symbol: u32, alphabet_size: usize },

    #[error("the alphabets differ: one has {left} symbols and the other {right}")]
    AlphabetMismatch { left: usize, right: usize },

    #[error("the {what} have {found} entries, but {expected} are expected")]
    WidthMismatch {
        what: &'static str,
        expected: usize,
        found: usize,
    },

    #[error("there are {found} targets for {expected} {}", .sequence.map_or("sequences".into(), |index| format!("steps of sequence {index}")))]
    TargetCount {
        sequence: Option<usize>,
        expected: usize,
        found: usize,
    },

    #[error("there are no strings")]
    NoStrings,

    #[error("there are no trees")]
    NoTrees,

    #[error("the tree automaton diverges: the sum of {what} over all trees has no finite limit")]
    DivergentTrees { what: &'static str },

    #[error("there are {found} {what} for {expected} strings")]
    CountMismatch {
        what: &'static str,
        expected: usize,
        found: usize,
    },

    #[error("the automaton diverges: the sum of {what} over all strings is not finite")]
    Divergent { what: &'static str },

    #[error(
        "rank {rank} is above the rank of the Hankel matrix, which is {hankel_rank}; lower it, or leave it to be chosen"
    )]
    RankTooLarge { rank: usize, hankel_rank: usize },

    #[error("{name} is {value}, but must be {allowed}")]
    InvalidParameter {
        name: &'static str,
        value: f64,
        allowed: &'static str,
    },

    #[error("the parts do not form {what}: {reason}")]
    InvalidModel {
        what: &'static str,
        reason: &'static str,
    },

    #[error("string {index} is empty, but a circular string needs at least one symbol")]
    EmptyCircle { index: usize },

    #[error(
        "rounding hides the blocks of this automaton, whose basis is too ill-conditioned to minimise it"
    )]
    HiddenBlocks,

    #[error("there are {values} values for {inputs} {what}; give at least one, and one for each")]
    ValueCount {
        values: usize,
        inputs: usize,
        what: &'static str,
    },

    #[error("the value of {what} {index} has the magnitude exp({log:.1}), beyond the range of f64")]
    ValueOutOfRange {
        what: &'static str,
        index: usize,
        log: f64,
    },

    #[error("{cells} cells do not form a {height}x{width} picture with at least one cell")]
    PictureShape {
        height: usize,
        width: usize,
        cells: usize,
    },

    #[error("colour {colour} has no tile; the model's {colours} colours count from 0")]
    UnknownColour { colour: u32, colours: usize },

    #[error("a {height}x{width} picture has a state {indices} indices wide, of {states}^{indices} entries, and needs {}; use fewer states or narrower pictures", polyad_tensor_core::memory::Shortfall(*.bytes))]
    PictureTooWide {
        height: usize,
        width: usize,
        states: usize,
        indices: usize,
        bytes: f64,
    },

    #[error("{0}")]
    Unsupported(&'static str),
}

impl From<polyad_decomp::Error> for Error {
    fn from(error: polyad_decomp::Error) -> Self {
        match error {
            polyad_decomp::Error::Tensor(error) => Self::Tensor(error),
            error => Self::Decomposition(error),
        }
    }
}

polyad_tensor_core::define_check_parameter!(Error);

pub(crate) fn check_symbols(string: &[u32], alphabet_size: usize) -> Result<()> {
    match string
        .iter()
        .find(|&&symbol| symbol as usize >= alphabet_size)
    {
        Some(&symbol) => Err(Error::UnknownSymbol {
            symbol,
            alphabet_size,
        }),
        None => Ok(()),
    }
}
