use polyad_io::plot::{self, Chart, Series};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::fixture::config;

fn texts(chart: &Chart) -> Vec<String> {
    let svg = chart.to_svg().unwrap();
    let content = |before: &str| Some(before.rsplit_once('>')?.1.trim().to_owned());
    svg.split("</text>")
        .filter_map(content)
        .filter(|text| !text.is_empty())
        .collect()
}

fn line(from: (f64, f64), to: (f64, f64)) -> Chart {
    Chart::new("").series(Series::line("", [from, to]))
}

#[test]
fn ticks_are_round() {
    let check = |chart: Chart, labels: &str| assert_eq!(texts(&chart).join(" "), labels);
    check(line((1.0, 0.1), (3.0, 0.5)), "1 2 3 0.1 0.2 0.3 0.4 0.5");
    check(
        line((0.0, 0.0), (1.0, 4e-30)),
        "0 1 0 1e-30 2e-30 3e-30 4e-30",
    );
    check(
        line((1.0, 1e-6), (20.0, 1e-3)).log_x().log_y(),
        "1 2 5 10 20 1e-6 1e-5 1e-4 1e-3",
    );
    check(
        line((0.0, 0.61), (1.0, 0.65)).log_y(),
        "0 1 0.61 0.62 0.63 0.64 0.65",
    );
}

#[test]
fn text_stays_text() {
    let chart = Chart::new("<b>\0&").series(Series::line("</svg>", [(0.0, 0.0)]));
    let texts = texts(&chart);
    assert!(texts.contains(&"&lt;b&gt; &amp;".to_owned()));
    assert!(texts.contains(&"&lt;/svg&gt;".to_owned()));
}

#[test]
fn points_that_a_log_axis_cannot_show_are_counted() {
    let chart = line((1.0, 0.0), (2.0, -1.0)).log_y();
    assert!(texts(&chart).contains(&"2 points are off the scale".to_owned()));
}

fn labelled(labels: &[String]) -> Chart {
    let points = (0..labels.len()).map(|i| (i as f64, 0.25 + i as f64 * 1e-3));
    Chart::new("")
        .x_ticks(labels.to_vec())
        .series(Series::line("", points).markers())
}

fn names(stem: &str, count: usize) -> Vec<String> {
    (0..count).map(|i| format!("{stem}{i}")).collect()
}

#[test]
fn up_to_forty_labels_are_all_shown_and_more_are_thinned_evenly() {
    for stem in ["s", "sample ", "sample of May "] {
        for count in (1..=41).chain([100, 5000]) {
            let labels = names(stem, count);
            let mut shown = texts(&labelled(&labels));
            shown.retain(|text| text.starts_with('s'));
            if count <= 40 {
                assert_eq!(shown, labels);
            } else {
                let stride = labels.iter().position(|label| *label == shown[1]).unwrap();
                assert!((6..=40).contains(&shown.len()));
                assert!(
                    shown
                        .iter()
                        .zip(labels.iter().step_by(stride))
                        .all(|(a, b)| a == b)
                );
            }
        }
    }
}

#[test]
fn a_point_shares_its_place_with_its_label() {
    let svg = labelled(&names("s", 3)).log_x().to_svg().unwrap();
    let places = |tag: &str| {
        let after = svg.split(tag).skip(1).take(3);
        Vec::from_iter(after.map(|after| after.split('"').next().unwrap()))
    };
    assert_eq!(places("<circle cx=\"").len(), 3);
    assert_eq!(places("<circle cx=\""), places("<text x=\""));
}

#[test]
fn long_labels_are_shortened_and_stay_text() {
    let shown = texts(&labelled(&["<b>".to_owned(), "long ".repeat(100)]));
    assert_eq!(shown[0], "&lt;b&gt;");
    assert!(shown[1].ends_with('…') && shown[1].len() < 40);
}

#[test]
fn a_chart_is_serialised_whole() {
    let series = Series::line("one", [(0.0, 2.0), (1.0, f64::NAN)]).dashed();
    let chart = Chart::new("t")
        .x_label("x")
        .log_y()
        .x_ticks(names("s", 2))
        .series(series);
    let expected = serde_json::json!({
        "title": "t", "x_label": "x", "y_label": "",
        "x_scale": "linear", "y_scale": "log", "x_ticks": ["s0", "s1"],
        "series": [
            {"name": "one", "points": [[0.0, 2.0], [1.0, null]], "markers": false, "dashed": true},
        ],
    });
    assert_eq!(serde_json::to_value(chart).unwrap(), expected);
}

#[test]
fn a_grid_is_one_picture() {
    let svg = plot::grid(&vec![Chart::new("empty"); 3], 2).unwrap();
    assert!(svg.starts_with(r#"<svg width="960" height="640""#) && svg.contains("viewBox"));
    assert_eq!(svg.matches("<svg").count(), 1);
}

proptest! {
    #![proptest_config(config())]


    #[test]
    fn any_numbers_stay_inside_the_picture(
        series in vec(vec((proptest::num::f64::ANY, prop_oneof![proptest::num::f64::ANY, Just(f64::MAX), Just(1.0)]), 0..4), 0..12),
        log: bool,
    ) {
        let lines = series
            .into_iter()
            .map(|points| Series::line("a", points).dashed().markers());
        let chart = lines.fold(Chart::new("any"), Chart::series);
        let svg = if log { chart.log_x().log_y() } else { chart }
            .to_svg()
            .unwrap();
        prop_assert!(!svg.contains("NaN") && !svg.contains("inf"));
        for after in svg
            .split(" cx=\"")
            .skip(1)
            .chain(svg.split(" cy=\"").skip(1))
        {
            let place: i32 = after.split('"').next().unwrap().parse().unwrap();
            prop_assert!((1..4800).contains(&place));
        }
    }
}
