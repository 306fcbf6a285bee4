use polyad_tensor_core::ShapeDisplay;

/// The result of a decomposition.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a decomposition was refused.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant and fields")]
pub enum Error {
    #[error(transparent)]
    Tensor(#[from] polyad_tensor_core::Error),

    #[error("{found} ranks were given, but a tensor of shape {} needs {expected}", ShapeDisplay(.shape))]
    RankCount {
        shape: Vec<usize>,
        expected: usize,
        found: usize,
    },

    #[error("a rank of 0 was given; every rank must be at least 1")]
    ZeroRank,

    #[error("rank {rank} is too large for mode {mode}, which has size {size}")]
    RankTooLarge {
        mode: usize,
        rank: usize,
        size: usize,
    },

    #[error("the parts do not form a {model}: {reason}")]
    InvalidModel { model: &'static str, reason: String },
}

/// Checks a rank against the size of its mode.
pub(crate) fn check_rank(mode: usize, rank: usize, size: usize) -> Result<()> {
    match rank {
        0 => Err(Error::ZeroRank),
        _ if rank > size => Err(Error::RankTooLarge { mode, rank, size }),
        _ => Ok(()),
    }
}
