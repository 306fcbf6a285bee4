//! Python's data as the catalog's, and the catalog's answers as Python's.

use anyhow::{Context as _, Result, bail};
use polyad_automata::Strings;
use polyad_catalog::passes::Chunk;
use polyad_catalog::{
    Array, Call, Classified, Dataset, Documents, Face, Input, Slices, SparseArray, SparseRows,
    in_precision,
};
use polyad_io::sequences::write_dot;
use polyad_io::treebank::parse_treebank;
use polyad_io::{Mode, ModelFile};
use polyad_tensor_core::{Observer, Precision, Repeats, SparseTensor, vector};

use crate::parts::Parts;
use crate::structured;
use crate::value::Value;

/// The call with these `params`, as JSON, and these `inputs`.
pub(crate) fn call<'a>(params: &str, inputs: &[Parts<'a>], observer: Observer) -> Result<Call<'a>> {
    let mut call = Call::new(Face::Python);
    call.params = serde_json::from_str(params).context("a parameter is not a finite number")?;
    call.observer = observer;
    for parts in inputs {
        let port: String = parts.get("port")?;
        let mut input = Input::memory(&port, dataset(parts).context(port.clone())?);
        input.key = parts.get("key")?;
        call.inputs.push(input);
    }
    Ok(call)
}

fn dataset<'a>(parts: &Parts<'a>) -> Result<Dataset<'a>> {
    Ok(match parts.get::<String>("kind")?.as_str() {
        "array" | "slabs" => array(parts)?.into(),
        "sparse" => Dataset::Sparse(sparse(parts)?),
        "slices" => Dataset::Slices(slices(parts)?),
        "positions" => Dataset::Sparse(SparseArray::positions(
            parts.get("modes")?,
            parts.indices("indices")?,
        )?),
        "model" => Dataset::Model(ModelFile::from_bytes(parts.bytes("file")?.to_vec())?),
        "classes" => Dataset::Classes(Classified::new(
            parts.get("classes")?,
            parts.indices("indices")?,
            parts.get("modes")?,
        )?),

        "texts" => Dataset::Documents(Documents::Texts(parts.get("texts")?)),
        "counts" => {
            let columns = parts.indices("columns")?;
            Dataset::Documents(Documents::Counted(SparseRows {
                rows: parts.runs(columns.len())?,
                columns,
                counts: parts.floats("counts")?,
                width: parts.get("width")?,
                modes: parts.get("modes")?,
            }))
        }

        "strings" => {
            let symbols = parts.indices("symbols")?;
            let alphabet = parts.alphabet()?;
            let size = alphabet.size() + usize::from(parts.get::<bool>("is_open")?);
            let runs = parts.runs(symbols.len())?.into_iter();
            Dataset::Strings(
                Strings::from_iter(size, runs.map(|run| &symbols[run]))?,
                alphabet,
            )
        }
        "rankings" => Dataset::Rankings(parts.get("rows")?, parts.alphabet()?),

        "ragged" => structured::ragged(parts)?,
        "trees" => structured::trees(parts)?,
        "treebank" => Dataset::Treebank(parse_treebank(&parts.get::<String>("text")?)?),
        "sentences" => structured::sentences(parts)?,
        "graphs" => structured::graphs(parts)?,
        kind => bail!("there is no data of the kind {kind:?}"),
    })
}

fn array<'a>(parts: &Parts<'a>) -> Result<Array<'a>> {
    let mut array = match parts.pass.clone() {
        Some(pass) => {
            let is_single = parts.get("is_single")?;
            let precision = if is_single {
                Precision::Single
            } else {
                Precision::Double
            };
            Array::remote(&parts.get::<Vec<usize>>("shape")?, precision, pass)
        }
        None => in_precision!(parts.precision("values"), T => {
            Array::lent(parts.tensor::<T>("values")?.shape(), parts.floats::<T>("values")?)?
        }),
    };
    array.has_gaps = parts.get("has_gaps")?;
    array.row_value = parts.get("row_value")?;
    array.entry_bytes = parts.get("entry_bytes")?;
    Ok(array.with_modes(parts.get("modes")?))
}

fn slices<'a>(parts: &Parts<'a>) -> Result<Slices<'a>> {
    let modes: Vec<Vec<Mode>> = parts.get("slice_modes")?;
    let has_gaps: Vec<bool> = parts.get("has_gaps")?;
    let mut arrays = Vec::new();
    for (index, (modes, has_gaps)) in modes.into_iter().zip(has_gaps).enumerate() {
        let name = format!("x{index}");
        let mut array = Array::lent(
            parts.tensor::<f64>(&name)?.shape(),
            parts.floats::<f64>(&name)?,
        )?;
        array.has_gaps = has_gaps;
        arrays.push(array.with_modes(modes));
    }
    let [mode] = parts.get("modes")?;
    Ok(Slices {
        arrays,
        mode,
        row_value: None,
    })
}

/// One chunk of an array that stays in Python.
pub(crate) fn chunk<'a>(parts: &Parts<'a>) -> Result<Chunk<'a>> {
    if parts.get::<String>("kind")? == "array" {
        return Ok(Chunk::Dense(array(parts)?));
    }
    let coordinates = parts.whole("coordinates")?.iter();
    Ok(Chunk::Sparse(SparseTensor::new(
        &parts.get::<Vec<usize>>("shape")?,
        &Vec::from_iter(coordinates.map(|&index| index as usize)),
        parts.floats("values")?,
        Repeats::Sum,
    )?))
}

fn sparse(parts: &Parts<'_>) -> Result<SparseArray> {
    let precision = parts.precision("values");
    let values = in_precision!(precision, T => vector::cast::<T, f64>(parts.floats("values")?));
    let mut sparse = SparseArray::new(parts.get("shape")?, parts.indices("indices")?, values)?;
    sparse.precision = precision;
    sparse.absent_are_gaps = parts.get("has_gaps")?;
    sparse.row_value = parts.get("row_value")?;
    Ok(sparse.with_modes(parts.get("modes")?))
}

/// What a verb answered.
pub(crate) fn answer(dataset: Dataset<'_>) -> Result<Value> {
    match dataset {
        Dataset::Array(array) => Value::array(array),
        Dataset::Sparse(found) => Value::array(found.to_vector()),
        Dataset::Slices(found) => Value::arrays(found.arrays),
        Dataset::Classes(found) => {
            let indices = Vec::from_iter(found.indices.into_iter().map(f64::from));
            Ok(Value::Map(vec![
                ("classes", Value::json(found.classes)?),
                ("modes", Value::json(found.modes)?),
                ("values", Value::Double(vec![indices.len()], indices)),
            ]))
        }

        Dataset::Strings(strings, _) => Value::json(Vec::from_iter(strings.iter())),
        Dataset::Rankings(rows, _) => Value::json(rows),
        Dataset::Charts(charts) => Value::json(charts),
        Dataset::Diagram(graph) => {
            let mut text = Vec::new();
            write_dot(&mut text, &graph.wa, &graph.alphabet, graph.threshold)?;
            Value::json(String::from_utf8(text)?)
        }

        Dataset::Trees(trees, _) => structured::postfix(&trees),
        Dataset::Treebank(trees) => structured::brackets(trees.into_iter().map(Some)),
        Dataset::Sentences { parses, .. } => structured::brackets(parses),
        _ => bail!("this answer has no form in Python"),
    }
}
