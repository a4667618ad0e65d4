//! Writing PNG files, for the examples that draw.

use std::{error::Error, fs::File, io::BufWriter, path::Path};

pub type Outcome = Result<(), Box<dyn Error>>;

pub fn save(path: &Path, [height, width]: [usize; 2], pixels: &[[u8; 3]]) -> Outcome {
    let file = BufWriter::new(File::create(path)?);
    let mut encoder = png::Encoder::new(file, width.try_into()?, height.try_into()?);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish()?;
    println!("wrote {}", path.display());
    Ok(())
}

/// Has `draw` write a file, and checks that it is a picture of this extent.
#[cfg(test)]
pub fn check(draw: fn(&Path) -> Outcome, extent: [usize; 2]) -> Outcome {
    let file = tempfile::NamedTempFile::new()?;
    draw(file.path())?;
    let (width, height) =
        png::Decoder::new(std::io::BufReader::new(file)).read_info()?.info().size();
    assert_eq!([height as usize, width as usize], extent);
    Ok(())
}
