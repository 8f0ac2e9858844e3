//! Draws a chart with plotters, as a small SVG that follows the page's theme.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axes::Axes;

/// Unbroken points of one line: seconds from now, and the value.
pub type Run = Vec<(f64, f64)>;

/// plotters knows only RGB, so each CSS colour is drawn as a sentinel and swapped in afterwards.
pub struct ThemeColor {
    sentinel: RGBColor,
    pub css: &'static str,
}

const INK: ThemeColor = ThemeColor { sentinel: RGBColor(0, 0, 1), css: "currentColor" };
const GRID: ThemeColor = ThemeColor { sentinel: RGBColor(0, 0, 2), css: "var(--chart-grid)" };
pub const LINE_COLORS: [ThemeColor; 2] = [
    ThemeColor { sentinel: RGBColor(0, 0, 3), css: "var(--chart-1)" },
    ThemeColor { sentinel: RGBColor(0, 0, 4), css: "var(--chart-2)" },
];

/// The labels need this much room. A smaller chart is drawn at this size, and its `viewBox` can scale it.
const MIN_SIZE: (u32, u32) = (160, 80);
const MAX_SIDE: u32 = 16_384;

pub fn svg((width, height): (u32, u32), axes: &Axes, lines: &[Vec<Run>]) -> String {
    let size = (width.clamp(MIN_SIZE.0, MAX_SIDE), height.clamp(MIN_SIZE.1, MAX_SIDE));
    let mut svg = String::new();
    draw(SVGBackend::with_string(&mut svg, size).into_drawing_area(), axes, lines)
        .expect("drawing into a string does no I/O");
    themed(svg)
}

fn draw(
    canvas: DrawingArea<SVGBackend, Shift>,
    axes: &Axes,
    lines: &[Vec<Run>],
) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
    let mut chart = ChartBuilder::on(&canvas)
        .margin_top(8)
        .margin_right(14)
        .margin_bottom(22)
        .margin_left(62)
        .build_cartesian_2d(-axes.span_seconds..0.0, 0.0..axes.top)?;
    let label = |text: &str, at: (i32, i32), anchor: Pos| {
        canvas.draw_text(text, &("sans-serif", 11).into_font().color(&INK.sentinel).pos(anchor), at)
    };

    for (value, text) in &axes.value_ticks {
        let (left, right) = ((-axes.span_seconds, *value), (0.0, *value));
        let color = if *value == 0.0 { INK.sentinel.mix(0.5) } else { GRID.sentinel.to_rgba() };
        chart.draw_series(LineSeries::new([left, right], color))?;
        let (x, y) = chart.backend_coord(&left);
        label(text, (x - 7, y), Pos::new(HPos::Right, VPos::Center))?;
    }
    for (seconds, text) in &axes.time_ticks {
        chart.draw_series(LineSeries::new([(*seconds, 0.0), (*seconds, axes.top)], GRID.sentinel))?;
        let (x, y) = chart.backend_coord(&(*seconds, 0.0));
        label(text, (x, y + 8), Pos::new(HPos::Center, VPos::Top))?;
    }

    for (runs, color) in lines.iter().zip(LINE_COLORS) {
        for run in runs {
            match corners(run.iter().map(|point| chart.backend_coord(point)))[..] {
                [point] => canvas.draw(&Circle::new(point, 2, color.sentinel.filled()))?,
                ref path => canvas.draw(&PathElement::new(path, color.sentinel.stroke_width(2)))?,
            }
        }
    }
    canvas.present()
}

/// Leaves out the pixels that a level stretch passes through anyway.
fn corners(pixels: impl Iterator<Item = (i32, i32)>) -> Vec<(i32, i32)> {
    let mut corners = Vec::new();
    for pixel in pixels {
        match &mut corners[..] {
            [.., last] if *last == pixel => {}
            [.., (_, before), last] if *before == pixel.1 && last.1 == pixel.1 => *last = pixel,
            _ => corners.push(pixel),
        }
    }
    corners
}

fn themed(mut svg: String) -> String {
    for ThemeColor { sentinel: RGBColor(red, green, blue), css } in [INK, GRID].iter().chain(&LINE_COLORS) {
        svg = svg.replace(&format!("#{red:02X}{green:02X}{blue:02X}"), css);
    }
    without_attribute(&without_attribute(&svg, "font-family"), "font-size")
        .replace(" opacity=\"1\"", "")
        .replace('\n', "")
        .replacen("<svg", "<svg font-size=\"11\" stroke-linejoin=\"round\" stroke-linecap=\"round\"", 1)
}

fn without_attribute(svg: &str, name: &str) -> String {
    let opening = format!(" {name}=\"");
    let mut pieces = svg.split(&opening);
    let start = pieces.next();
    start.into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once('"')?.1))).collect()
}
