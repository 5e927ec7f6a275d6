//! A bar chart of times, as SVG.

pub(super) struct Bar {
    pub label: &'static str,
    pub milliseconds: f64,
    pub is_ours: bool,
}

const WIDTH: f64 = 720.0;
const LABEL_WIDTH: f64 = 120.0;
const LONGEST_BAR: f64 = 510.0;
const ROW_HEIGHT: f64 = 20.0;

/// Each group has its own linear scale, on which its slowest bar fills the width.
pub(super) fn draw(groups: &[(String, Vec<Bar>)]) -> String {
    let mut marks = String::new();
    let mut y = 0.0;
    for (title, bars) in groups {
        y += 1.4 * ROW_HEIGHT;
        marks += &format!("<text x=\"12\" y=\"{y:.0}\" font-weight=\"bold\">{title}</text>\n");
        let slowest = bars.iter().map(|bar| bar.milliseconds).fold(0.0, f64::max);
        for &Bar { label, milliseconds, is_ours } in bars {
            y += ROW_HEIGHT;
            let length = (LONGEST_BAR * milliseconds / slowest).max(1.0);
            let top = y - 12.0;
            let end = LABEL_WIDTH + length + 6.0;
            let colour = if is_ours { "#c2410c" } else { "#94a3b8" };
            marks += &format!(
                "<text x=\"12\" y=\"{y:.0}\">{label}</text>\
                 <rect x=\"{LABEL_WIDTH}\" y=\"{top:.0}\" width=\"{length:.1}\" height=\"15\" fill=\"{colour}\"/>\
                 <text x=\"{end:.0}\" y=\"{y:.0}\">{milliseconds:.0} ms</text>\n"
            );
        }
    }
    let height = y + ROW_HEIGHT;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height:.0}\" font-family=\"sans-serif\" \
         font-size=\"13\">\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{marks}</svg>\n"
    )
}
