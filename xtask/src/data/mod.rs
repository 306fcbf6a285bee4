//! Real data: where it comes from, where it is kept, and how it is read.
//!
//! Each data set has a module with its [`DataSet`] and its readers, and a place in [`ALL`].

pub mod amino;
pub mod ccds;
mod download;
pub mod flights;
pub mod kos;
pub mod meteo_uk;
pub mod mnist;
pub mod mutag;
pub mod parking;
pub mod pautomac;
mod set;
pub mod spice;
mod store;
pub mod tensors;
pub mod treebank;

pub use download::Downloader;
pub use set::{DataFile, DataSet, Derivation, sha256};
pub use store::Store;

/// Every data set.
pub const ALL: &[&DataSet] = &[
    &meteo_uk::SET,
    &ccds::SET,
    &tensors::SET,
    &amino::SET,
    &parking::SET,
    &flights::SET,
    &pautomac::SET,
    &spice::SET,
    &treebank::SET,
    &mnist::SET,
    &kos::SET,
    &mutag::SET,
];

#[cfg(test)]
mod tests {
    use super::set::Origin;
    use super::*;

    #[test]
    fn every_file_has_a_checksum_and_a_way_to_get_it() {
        for set in ALL {
            let files = (set.files)();
            assert!(!files.is_empty(), "{}", set.name);
            for (i, file) in files.iter().enumerate() {
                let is_earlier = |name: &str| files[..i].iter().any(|other| other.name == name);
                let reachable = match &file.origin {
                    Origin::Fetched(addresses) | Origin::Joined(addresses) => !addresses.is_empty(),
                    Origin::Converted { address, .. } => !address.is_empty(),
                    Origin::Derived { original, .. } => is_earlier(original),
                };
                assert!(reachable && !is_earlier(&file.name), "{}", file.name);
                assert_eq!(file.sha256.len(), 64, "{}", file.name);
            }
        }
    }
}
