//! NetCDF, classic and 4, by the CF conventions, and other HDF5 files as far as they are like it.

mod coordinates;

use std::path::Path;

use hdf5_reader::Hdf5File;
use netcdf_reader::masked::MaskParams;
use netcdf_reader::unpack::{SignParams, UnpackParams};
use netcdf_reader::{NcFile, NcFormat, NcGroup, NcMetadataMode, NcOpenOptions, NcType, NcVariable};
use polyad_tensor_core::{Precision, Tensor};

use crate::array::{Content, Loaded, choose_member};
use crate::binary::count_entries;
use crate::hdf5::{self, Storage};
use crate::source::Source;
use crate::{Error, ErrorKind, Result};

const PART: &str = "the NetCDF or HDF5 file";
/// The attributes by which a variable names others that only describe it.
const DESCRIPTIONS: [&str; 7] = [
    "coordinates",
    "bounds",
    "climatology",
    "grid_mapping",
    "cell_measures",
    "formula_terms",
    "ancillary_variables",
];

/// The variable `name` of the file at `path`, or the only one that is data.
pub(crate) fn read(source: Source, path: &Path, name: Option<&str>) -> Result<Loaded> {
    let storage = Storage::open(source, path)?;
    hdf5::guarded(PART, || {
        // The strict mode would refuse HDF5 files without dimensions.
        let options = NcOpenOptions {
            metadata_mode: NcMetadataMode::Lossy,
            ..NcOpenOptions::default()
        };
        let library = NcFile::from_storage_with_options(storage.shared(), options);
        let library = library.map_err(unreadable)?;
        let mut variables = Vec::new();
        list(
            library.root_group().map_err(unreadable)?,
            "",
            &mut variables,
        );
        let file = File {
            storage: &storage,
            library: &library,
            variables,
        };
        file.read(file.choose(name)?)
    })
}

fn unreadable(error: netcdf_reader::Error) -> Error {
    hdf5::unreadable(PART, error)
}

struct File<'a> {
    storage: &'a Storage,
    library: &'a NcFile,
    variables: Vec<Variable<'a>>,
}

struct Variable<'a> {
    /// The groups that it lies in, each followed by a slash.
    folder: String,
    header: &'a NcVariable,
}

fn list<'a>(group: &'a NcGroup, folder: &str, variables: &mut Vec<Variable<'a>>) {
    variables.extend(group.variables.iter().map(|header| Variable {
        folder: folder.to_owned(),
        header,
    }));
    for inner in &group.groups {
        list(inner, &format!("{folder}{}/", inner.name), variables);
    }
}

impl Variable<'_> {
    fn path(&self) -> String {
        format!("{}{}", self.folder, self.header.name)
    }

    fn shape(&self) -> Vec<usize> {
        Vec::from_iter(self.header.shape().into_iter().map(|size| size as usize))
    }

    fn text(&self, attribute: &str) -> Option<String> {
        self.header.attribute(attribute)?.value.as_string()
    }

    fn is_text(&self) -> bool {
        matches!(self.header.dtype, NcType::Char | NcType::String)
    }

    fn is_numeric(&self) -> bool {
        !self.is_text() && self.header.dtype.is_primitive()
    }

    fn precision(&self) -> Precision {
        match self.header.dtype {
            NcType::Float => Precision::Single,
            _ => Precision::Double,
        }
    }

    /// The stored values that stand for gaps.
    fn mask(&self, is_netcdf: bool) -> MaskParams {
        let mut mask = MaskParams::from_variable(self.header).unwrap_or(MaskParams {
            fill_value: None,
            missing_values: Vec::new(),
            valid_min: None,
            valid_max: None,
        });
        // What was never written. The defaults of the narrow integers are too likely to be data.
        let unwritten = match self.header.dtype {
            NcType::Float | NcType::Double => Some(15.0 * 2f64.powi(119)),
            NcType::Int => Some(-f64::from(i32::MAX)),
            NcType::Int64 => Some(-(i64::MAX as f64)),
            _ => None,
        };
        mask.fill_value = mask.fill_value.or(unwritten.filter(|_| is_netcdf));
        // CF wants the valid range in the stored type. Where packed integers have one of floats, as
        // in NCEP's reanalysis, it is in the unpacked units.
        let is_float = |name: &&str| {
            use netcdf_reader::NcAttrValue::{Doubles, Floats};
            let attribute = self.header.attribute(name);
            attribute.is_some_and(|attribute| matches!(attribute.value, Floats(_) | Doubles(_)))
        };
        let is_packed = UnpackParams::from_variable(self.header).is_some()
            && !matches!(self.header.dtype, NcType::Float | NcType::Double);
        if is_packed
            && ["valid_range", "valid_min", "valid_max"]
                .iter()
                .any(is_float)
        {
            mask.valid_min = None;
            mask.valid_max = None;
        }
        mask
    }
}

impl File<'_> {
    fn choose(&self, name: Option<&str>) -> Result<&Variable<'_>> {
        let mut candidates = Vec::from_iter(&self.variables);
        if name.is_none() {
            let mentions = |variable: &Variable<'_>| DESCRIPTIONS.map(|name| variable.text(name));
            let mut mentioned = Vec::from_iter(self.variables.iter().flat_map(mentions).flatten());
            let global = self.library.global_attribute("coordinates").ok();
            mentioned.extend(global.and_then(|attribute| attribute.value.as_string()));
            let mentioned: std::collections::HashSet<&str> = mentioned
                .iter()
                .flat_map(|names| names.split_whitespace())
                .collect();
            candidates.retain(|variable| variable.is_numeric());
            let is_data = |variable: &&Variable<'_>| {
                let header = variable.header;
                header.ndim() > 0
                    && !header.is_coordinate_variable()
                    && !mentioned.contains(header.name.as_str())
            };
            if candidates.iter().any(is_data) {
                candidates.retain(is_data);
            }
        }
        let names = candidates.iter().map(|variable| variable.path()).collect();
        let name = name.map(|name| name.trim_start_matches('/'));
        Ok(candidates[choose_member(names, name)?])
    }

    fn read(&self, variable: &Variable<'_>) -> Result<Loaded> {
        if !variable.is_numeric() {
            let found = format!(
                "{}, which holds text, records or enumerations",
                variable.path()
            );
            let remedy = "choose a numeric variable";
            return Err(ErrorKind::Unsupported { found, remedy }.into());
        }
        let has_dimensions = self.has_dimensions(variable);
        let x = self.numbers(variable, has_dimensions)?;
        let mut loaded = Loaded::new(Content::Dense(x), variable.precision());
        if has_dimensions {
            let sizes = loaded.content.shape();
            for ((mode, dimension), &size) in loaded
                .modes
                .iter_mut()
                .zip(&variable.header.dimensions)
                .zip(sizes)
            {
                mode.name = Some(dimension.name.clone());
                mode.labels = self
                    .labels(variable, dimension)?
                    .filter(|labels| labels.len() == size);
            }
        }
        Ok(loaded)
    }

    /// Whether the file names the dimensions of `variable`. If not, the library has guessed them.
    fn has_dimensions(&self, variable: &Variable<'_>) -> bool {
        if !matches!(self.library.format(), NcFormat::Nc4 | NcFormat::Nc4Classic) {
            return true;
        }
        // NetCDF renames a variable that has the name of a dimension which it does not label.
        let renamed = format!("{}_nc4_non_coord_{}", variable.folder, variable.header.name);
        let file = Hdf5File::from_storage(self.storage.shared());
        let set = file.and_then(|file| {
            file.dataset(&renamed)
                .or_else(|_| file.dataset(&variable.path()))
        });
        set.is_ok_and(|set| {
            ["DIMENSION_LIST", "CLASS"]
                .iter()
                .any(|name| set.attribute(name).is_ok())
        })
    }

    /// The entries, unpacked and with NaN for gaps.
    fn numbers(&self, variable: &Variable<'_>, is_netcdf: bool) -> Result<Tensor> {
        count_entries(&variable.shape())?;
        self.storage.check_backed(&variable.shape())?;
        let stored = self.library.read_variable_as_f64(&variable.path());
        let mut x = stored.map_err(unreadable)?;
        if let Some(sign) = SignParams::from_variable(variable.header) {
            sign.apply(&mut x);
        }
        variable.mask(is_netcdf).apply(&mut x);
        if let Some(packing) = UnpackParams::from_variable(variable.header) {
            packing.apply(&mut x);
        }
        let shape = x.shape().to_vec();
        let (entries, _) = x.into_raw_vec_and_offset();
        Ok(Tensor::from_vec(&shape, entries)?)
    }
}
