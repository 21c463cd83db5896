//! Makes an image file ready for a model. One that is damaged or too large would have its provider refuse the whole
//! conversation from then on.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// The most that Claude takes once a conversation has many images.
const MAX_SIDE: u32 = 2000;
/// Under 5 MB as base64.
const MAX_BYTES: usize = 3 << 20;
const MAX_DECODED_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShownImage {
    pub media_type: String,
    pub base64: String,
    /// Of the file, upright.
    pub width: u32,
    pub height: u32,
    /// The size that is shown, if it had to be encoded anew.
    pub reduced_to: Option<(u32, u32)>,
}

impl ShownImage {
    pub fn notice(&self) -> Option<String> {
        self.reduced_to.map(|(width, height)| format!("It is shown at {width}x{height}."))
    }

    pub fn data(&self) -> Vec<u8> {
        BASE64_STANDARD.decode(&self.base64).unwrap_or_default()
    }
}

/// `None` unless it starts as a PNG, JPEG, GIF or WebP does.
pub fn picture_format(start: &[u8]) -> Option<ImageFormat> {
    image::guess_format(start).ok().filter(ImageFormat::reading_enabled)
}

/// One at a time, since a small file can decode to a large image.
pub fn picture(bytes: &[u8]) -> Option<ImageResult<ShownImage>> {
    static DECODING: Mutex<()> = Mutex::new(());
    let (format, _turn) = (picture_format(bytes)?, DECODING.lock());
    Some(decode(bytes, format).and_then(|image| show(bytes, format, &image)))
}

fn decode(bytes: &[u8], format: ImageFormat) -> ImageResult<DynamicImage> {
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation();
    let mut image = DynamicImage::from_decoder(decoder)?;
    if let Ok(orientation) = orientation {
        image.apply_orientation(orientation);
    }
    Ok(image)
}

fn show(bytes: &[u8], format: ImageFormat, image: &DynamicImage) -> ImageResult<ShownImage> {
    let (width, height) = (image.width(), image.height());
    let shown = |bytes: &[u8], format: ImageFormat, reduced_to| ShownImage {
        media_type: format.to_mime_type().to_owned(),
        base64: BASE64_STANDARD.encode(bytes),
        width,
        height,
        reduced_to,
    };
    if width.max(height) <= MAX_SIDE && bytes.len() <= MAX_BYTES {
        return Ok(shown(bytes, format, None));
    }
    // PNG keeps text sharp, and what is transparent.
    let format = if format == ImageFormat::Jpeg { format } else { ImageFormat::Png };
    let mut side = width.max(height).min(MAX_SIDE);
    loop {
        let (smaller, mut encoded) = (image.thumbnail(side, side), Vec::new());
        smaller.write_to(Cursor::new(&mut encoded), format)?;
        if encoded.len() <= MAX_BYTES {
            return Ok(shown(&encoded, format, Some((smaller.width(), smaller.height()))));
        }
        side = (f64::from(side) * 0.9 * (MAX_BYTES as f64 / encoded.len() as f64).sqrt()) as u32;
    }
}
