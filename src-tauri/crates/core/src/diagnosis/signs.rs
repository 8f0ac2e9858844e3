//! Finds many phrases in a line in one pass. Case and spaces do not count, as builds differ in the one
//! and consoles wrap at the other.

/// The parts of a sign, after its first, come within this many bytes.
const REACH: usize = 300;

pub struct Signs<T> {
    signs: Vec<(Vec<Vec<u8>>, T)>,
    /// The signs that start with each pair of bytes.
    by_start: Vec<Vec<usize>>,
}

/// A line as signs are looked for in it.
pub struct Squeezed<'a> {
    pub line: &'a str,
    bytes: Vec<u8>,
}

impl<'a> Squeezed<'a> {
    pub fn new(line: &'a str) -> Self {
        let bytes = line.bytes().filter(u8::is_ascii_graphic).map(|byte| byte.to_ascii_lowercase());
        Self { line, bytes: bytes.collect() }
    }

    /// The line after a sign's end.
    pub fn after(&self, end: usize) -> &'a str {
        let mut kept = self.line.bytes().enumerate().filter(|(_, byte)| byte.is_ascii_graphic());
        kept.nth(end - 1).map_or("", |(index, _)| &self.line[index + 1..])
    }
}

impl<T: Copy> Signs<T> {
    /// Each sign is a line as it is printed, with its stable parts between « and ».
    pub fn new(examples: impl IntoIterator<Item = (&'static str, T)>) -> Self {
        let mut all = Self { signs: Vec::new(), by_start: vec![Vec::new(); 1 << 14] };
        for (example, meaning) in examples {
            let parts: Vec<_> = stable_parts(example).map(|part| Squeezed::new(part).bytes).collect();
            all.by_start[slot(&parts[0])].push(all.signs.len());
            all.signs.push((parts, meaning));
        }
        all
    }

    /// The meaning and the end of the sign that was listed first, among those in the line.
    pub fn find(&self, line: &Squeezed) -> Option<(T, usize)> {
        let mut best: Option<(usize, usize)> = None;
        for (start, pair) in line.bytes.windows(2).enumerate() {
            for &index in &self.by_start[slot(pair)] {
                if best.is_none_or(|(earlier, _)| index < earlier)
                    && let Some(end) = end_of(&self.signs[index].0, &line.bytes, start)
                {
                    best = Some((index, end));
                }
            }
        }
        best.map(|(index, end)| (self.signs[index].1, end))
    }
}

pub fn stable_parts(sign: &str) -> impl Iterator<Item = &str> {
    sign.split(['«', '»']).skip(1).step_by(2)
}

fn slot(ascii: &[u8]) -> usize {
    usize::from(ascii[0]) << 7 | usize::from(ascii[1])
}

fn end_of(parts: &[Vec<u8>], text: &[u8], start: usize) -> Option<usize> {
    let end = text[start..].starts_with(&parts[0]).then(|| start + parts[0].len())?;
    parts[1..].iter().try_fold(end, |end, part| {
        Some(
            end + text[end..].windows(part.len()).take(REACH).position(|window| window == part)? + part.len(),
        )
    })
}
