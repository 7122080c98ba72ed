//! The headline comparison, as a bar chart.

use std::error::Error;
use std::path::Path;

use plotters::prelude::*;

/// Draws a bar for each name and its value, from the top down. The extension's own are coloured.
pub fn draw(path: &Path, title: &str, bars: &[(&str, f64)]) -> Result<(), Box<dyn Error>> {
    let bars: Vec<_> = bars.iter().rev().collect();
    let longest = bars.iter().map(|(_, value)| *value).fold(0.0, f64::max);
    let canvas = SVGBackend::new(path, (720, 90 + 36 * bars.len() as u32)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&canvas)
        .caption(title, ("sans-serif", 20))
        .margin(12)
        .y_label_area_size(240)
        .x_label_area_size(24)
        .build_cartesian_2d(0.0..longest * 1.12, (0..bars.len() - 1).into_segmented())?;
    chart
        .configure_mesh()
        .disable_mesh()
        .label_style(("sans-serif", 16))
        .y_label_formatter(&|row| match row {
            SegmentValue::CenterOf(row) => bars[*row].0.to_string(),
            _ => String::new(),
        })
        .draw()?;
    for (row, (name, value)) in bars.into_iter().enumerate() {
        let ours = name.contains("next_id") || name.contains("otid");
        let colour = if ours { RGBColor(51, 103, 145) } else { RGBColor(170, 170, 170) };
        let bar = Histogram::horizontal(&chart).style(colour.filled()).margin(6);
        chart.draw_series(bar.data([(row, *value)]))?;
        let end = EmptyElement::at((*value, SegmentValue::CenterOf(row)));
        chart.draw_series([end + Text::new(format!("{value:.2}"), (6, -6), ("sans-serif", 16))])?;
    }
    Ok(canvas.present()?)
}
