//! The charts that most models draw.

use anyhow::Result;
use polyad_io::plot::{Chart, Series};
use polyad_io::{Labels, Mode};
use polyad_tensor_core::Matrix;
use polyad_tensor_core::parallel::steps;
use serde_json::Value;

use crate::data::Array;
use crate::report::Report;

/// More lines than this in one chart cannot be told apart.
const PLOTTED_COMPONENTS: usize = 6;
/// A mode with at most this many indices has each of them marked.
const MARKED_INDICES: usize = 40;
/// A line has about this many points at most.
const PLOTTED_POINTS: usize = 4000;

/// The leading components of `array` against the labels of its mode, if it is a factor.
pub(crate) fn of_factor(array: Array<'_>) -> Result<Option<Chart>> {
    Ok(of_components(array, PLOTTED_COMPONENTS)?.pop())
}

/// The same for at `most` so many components, in as many charts as they need.
pub(crate) fn of_components(array: Array<'_>, most: usize) -> Result<Vec<Chart>> {
    let Some(component_mode) = array.component_mode else {
        return Ok(Vec::new());
    };
    let factor = array.read::<f64>()?;
    let mode = &factor.modes[1 - component_mode];
    let columns = if component_mode == 1 {
        factor.rows()?
    } else {
        factor.rows()?.t()
    };
    let mut chart = Chart::new(factor.name.replace('_', " "));
    chart = chart.x_label(mode.name.as_deref().unwrap_or("index"));
    let places = places(mode);
    if let (None, Some(labels)) = (&places, &mode.labels) {
        chart = chart.x_ticks(labels.to_strings());
    }
    let places = places.unwrap_or_else(|| counted(columns.rows()));
    let series = |component: usize| {
        let name = component.to_string();
        let points = places.iter().copied().zip(columns.column(component));
        let mut points = thinned(points.collect());
        match &mode.labels {
            _ if places.len() <= MARKED_INDICES => Series::line(name, points).markers(),
            // Names have no order, so they get no line. The one that weighs most is written out.
            Some(Labels::Text(labels)) => {
                points.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
                let heaviest = labels.get(points[0].0 as usize).cloned();
                Series::dots(name, points).named(heaviest)
            }
            _ => Series::line(name, points),
        }
    };
    let groups = steps(0..columns.cols().min(most), PLOTTED_COMPONENTS);
    let charts = groups.map(|group| group.map(series).fold(chart.clone(), Chart::series));
    Ok(charts.collect())
}

/// For each leading component, a line for each of the `slices`: its name, its profiles and the mode
/// of their rows. Of many slices, an evenly spaced few are drawn.
pub(crate) fn of_profiles(slices: &[(String, &Matrix, Mode)]) -> Vec<Chart> {
    let Some((_, first, rows)) = slices.first() else {
        return Vec::new();
    };
    let axis = rows.name.as_deref().filter(|_| places(rows).is_some());
    let chart = |component: usize| {
        let line = |(name, profiles, rows): &(String, &Matrix, Mode)| {
            let places = places(rows).unwrap_or_else(|| counted(profiles.rows()));
            let points = places.into_iter().zip(profiles.view().column(component));
            Series::line(name.clone(), thinned(points.collect()))
        };
        let drawn = slices
            .iter()
            .step_by(slices.len().div_ceil(PLOTTED_COMPONENTS));
        let chart = Chart::new(format!("profiles of component {component}"));
        drawn
            .map(line)
            .fold(chart.x_label(axis.unwrap_or("index")), Chart::series)
    };
    (0..first.cols().min(PLOTTED_COMPONENTS))
        .map(chart)
        .collect()
}

/// The labels of `mode`, if they are numbers that rise or fall.
fn places(mode: &Mode) -> Option<Vec<f64>> {
    let numbers = match mode.labels.as_ref()? {
        Labels::Numbers(numbers) => numbers.clone(),
        Labels::Integers(integers) => integers.iter().map(|&n| n as f64).collect(),
        _ => return None,
    };
    (numbers.is_sorted() || numbers.iter().rev().is_sorted()).then_some(numbers)
}

fn counted(size: usize) -> Vec<f64> {
    (0..size).map(|index| index as f64).collect()
}

/// Of a very long line, the lowest and the highest point of each stretch, which draw the same.
fn thinned(points: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    if points.len() <= PLOTTED_POINTS {
        return points;
    }
    let extremes = |stretch: &[(f64, f64)]| {
        let by_height = |&a: &usize, &b: &usize| stretch[a].1.total_cmp(&stretch[b].1);
        let lowest = (0..stretch.len()).min_by(by_height).unwrap_or(0);
        let highest = (0..stretch.len()).max_by(by_height).unwrap_or(0);
        [stretch[lowest.min(highest)], stretch[lowest.max(highest)]]
    };
    let stretches = points.chunks(points.len().div_ceil(PLOTTED_POINTS / 2));
    stretches.flat_map(extremes).collect()
}

/// Named lists of falling values, on a logarithmic scale.
pub(crate) fn spectra(title: &str, lists: impl IntoIterator<Item = (String, Vec<f64>)>) -> Chart {
    let line = |(name, values): (String, Vec<f64>)| {
        Series::line(name, (0..).map(f64::from).zip(values)).markers()
    };
    let chart = Chart::new(title).x_label("component").log_y();
    lists.into_iter().map(line).fold(chart, Chart::series)
}

/// One list of falling values, on a logarithmic scale.
pub(crate) fn spectrum(title: &str, values: impl Into<Vec<f64>>) -> Chart {
    spectra(title, [(String::new(), values.into())])
}

/// The figure `y` against the figure `x` of the `candidates` in a report, if it has any.
pub(crate) fn of_search(title: &str, report: &Report, x: &str, y: &str) -> Option<Chart> {
    let point = |candidate: &Value| Some((candidate[x].as_f64()?, candidate[y].as_f64()?));
    let candidates = report.get("candidates")?.as_array()?;
    let mut points = Vec::from_iter(candidates.iter().filter_map(point));
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    Some(
        Chart::new(title)
            .x_label(x)
            .series(Series::line("", points).markers()),
    )
}
