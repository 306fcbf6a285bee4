//! Naming one array of an archive, as in `data.npz:name`.

use std::path::Path;

use crate::{ErrorKind, Result};

/// The file and the member that `path` names. A file with the whole name comes first.
pub(crate) fn split_member(path: &Path) -> (&Path, Option<&str>) {
    let text = path.to_str().filter(|_| !path.exists()).unwrap_or_default();
    text.rmatch_indices(':')
        .map(|(colon, _)| (Path::new(&text[..colon]), Some(&text[colon + 1..])))
        .find(|(file, _)| file.is_file())
        .unwrap_or((path, None))
}

/// The position in `names` of `name`, or of the only one.
pub(crate) fn choose_member(names: Vec<String>, name: Option<&str>) -> Result<usize> {
    let error = match (name, names.len()) {
        (_, 0) => ErrorKind::NoData,
        (None, 1) => return Ok(0),
        (None, _) => ErrorKind::SeveralArrays { names },
        (Some(name), _) => match names.iter().position(|other| other == name) {
            Some(position) => return Ok(position),
            None => ErrorKind::NoSuchArray {
                name: name.to_owned(),
                names,
            },
        },
    };
    Err(error.into())
}
