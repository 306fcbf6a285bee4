//! Three real tensors, as distributed with TensorLy. `polyad_io` reads them as they are.

use super::set::github;
use super::{DataFile, DataSet};

/// Serology: 438 samples × 6 antigens × 11 receptors.
pub const COVID: &str = "COVID19_data.npy";
/// Cell responses: 13 ligands × 4 times × 12 doses × 8 cell types, with NaN for gaps.
pub const IL2: &str = "IL2_Response_Tensor.npy";
/// A hyperspectral image: 145 × 145 pixels × 200 bands.
pub const INDIAN_PINES: &str = "Indian_pines_corrected.npy";

/// The three files.
pub const SET: DataSet = DataSet {
    name: "tensors",
    title: "COVID-19 serology, IL-2 responses and Indian Pines",
    credit: "COVID-19 serology: Tan, Murphy, Alpay, Taylor and Meyer, Molecular Systems Biology 17(9), \
        2021, from measurements by Zohar et al., Cell 183(6), 2020. IL-2 responses: Orcutt-Jahns, \
        Emmel, Snyder, Posner, Carlson and Meyer, bioRxiv, 2021. Indian Pines: Baumgardner, Biehl \
        and Landgrebe, Purdue University Research Repository, 2015, doi:10.4231/R7RX991C, in the \
        corrected version of 200 bands. All as distributed with TensorLy 0.10.0.",
    terms: "COVID-19 and IL-2: MIT licence, copyright 2022 and 2021 The Regents of the University of \
        California; keep its notice with any copy. Indian Pines: CC BY 3.0.",
    homepage: "https://github.com/tensorly/tensorly/tree/main/tensorly/datasets/data",
    files,
};

fn files() -> Vec<DataFile> {
    let file = |name, sha256| {
        let path = format!("tensorly/datasets/data/{name}");
        let at = |revision| github("tensorly/tensorly", revision, &path);
        DataFile::fetched(name, sha256, [at("0.10.0"), at("main")])
    };
    vec![
        file(
            COVID,
            "b1e2f72e0211f556c6c32cd66368a9a3c4ee521aed116d195fdadb07bf498aad",
        ),
        file(
            IL2,
            "c8a8df301c943683104345fc4155061c7fc303d6ccdbad18ca1ce472ee82d7d1",
        ),
        file(
            INDIAN_PINES,
            "8f038e4d81569e38ebfc72a15c9984c150de42580ab260be10a13442e912e451",
        ),
    ]
}
