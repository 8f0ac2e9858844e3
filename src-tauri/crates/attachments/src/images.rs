//! Images as the engine takes them: PNG or JPEG, upright and opaque, in Base64. An error completes a
//! sentence that starts with the image's name.

use std::io::Cursor;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Rgba, RgbaImage, imageops};

const MAX_PIXELS: u64 = 50_000_000;
const PREVIEW_PIXELS: u32 = 160;

type Outcome<T> = Result<T, String>;

/// A text may start with the two letters that mark a bitmap.
pub fn is_image(bytes: &[u8]) -> bool {
    image::guess_format(bytes).is_ok() && str::from_utf8(bytes).map_or(true, |text| text.contains('\0'))
}

/// Most files need no change, and are then not decoded.
pub fn for_engine(bytes: &[u8]) -> Outcome<String> {
    let (format, mut decoder) = open(bytes)?;
    let is_upright = decoder.orientation().is_ok_and(|turn| turn == Orientation::NoTransforms);
    if matches!(format, ImageFormat::Png | ImageFormat::Jpeg)
        && is_upright
        && !decoder.color_type().has_alpha()
    {
        return Ok(BASE64_STANDARD.encode(bytes));
    }
    encode(&decode(bytes)?, if format == ImageFormat::Jpeg { format } else { ImageFormat::Png })
}

pub(super) fn with_preview(bytes: &[u8]) -> Outcome<(String, String)> {
    let preview = decode(bytes)?.thumbnail(PREVIEW_PIXELS, PREVIEW_PIXELS);
    Ok((for_engine(bytes)?, encode(&preview, ImageFormat::Png)?))
}

fn open(bytes: &[u8]) -> Outcome<(ImageFormat, impl ImageDecoder)> {
    let format = image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled);
    let format = format.ok_or("is not a PNG, JPEG, WebP, GIF or BMP image")?;
    let decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(damaged)?;
    match decoder.dimensions() {
        (width, height) if u64::from(width) * u64::from(height) > MAX_PIXELS => Err(format!(
            "has {width} by {height} pixels, and the limit is {} million",
            MAX_PIXELS / 1_000_000
        )),
        _ => Ok((format, decoder)),
    }
}

fn decode(bytes: &[u8]) -> Outcome<DynamicImage> {
    let (_, mut decoder) = open(bytes)?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut picture = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    picture.apply_orientation(orientation);
    // Dropping the alpha would leave dark writing on black.
    if picture.has_alpha() {
        let mut paper = RgbaImage::from_pixel(picture.width(), picture.height(), Rgba([u8::MAX; 4]));
        imageops::overlay(&mut paper, &picture.into_rgba8(), 0, 0);
        picture = paper.into();
    }
    Ok(picture.into_rgb8().into())
}

fn encode(picture: &DynamicImage, format: ImageFormat) -> Outcome<String> {
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, format).map_err(damaged)?;
    Ok(BASE64_STANDARD.encode(file.into_inner()))
}

fn damaged(error: image::ImageError) -> String {
    format!("cannot be read as an image: {}", error.to_string().trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(format: ImageFormat) -> Vec<u8> {
        let mut file = Cursor::new(Vec::new());
        RgbaImage::from_fn(2, 1, |x, _| Rgba([0, 0, 0, 255 * x as u8])).write_to(&mut file, format).unwrap();
        file.into_inner()
    }

    #[test]
    fn a_clear_background_becomes_white_in_any_format() {
        for format in [ImageFormat::Png, ImageFormat::WebP, ImageFormat::Gif] {
            let sent = BASE64_STANDARD.decode(for_engine(&file(format)).unwrap()).unwrap();
            let picture = image::load_from_memory_with_format(&sent, ImageFormat::Png).unwrap();
            assert_eq!(picture.as_bytes(), [255, 255, 255, 0, 0, 0]);
        }
    }

    #[test]
    fn a_text_is_no_image_and_a_cut_or_huge_one_is_refused() {
        assert!(!is_image(b"BMW parts list"));
        assert!(with_preview(&file(ImageFormat::Png)[..45]).unwrap_err().contains("cannot be read"));
        let mut huge = file(ImageFormat::Gif);
        huge[6..10].fill(0x7F);
        assert!(for_engine(&huge).unwrap_err().contains("limit"));
    }
}
