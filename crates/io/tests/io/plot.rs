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
