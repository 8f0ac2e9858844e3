//! Images among a prompt's tokens. Each cell of a picture stands there as a negative number made from the
//! file's hash, so that caches and saved contexts compare images as they compare text.

use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use plimsoll_contexts::Slot;
use plimsoll_core::{Code, Failure};

use crate::error::Result;
use crate::llama::{Context, Piece, Pieces, Projector, Token};

/// A cell that takes no position of its own.
const UNPLACED: Token = Token::MIN;

pub fn is_picture(token: Token) -> bool {
    token < 0
}

/// The position of the token that follows `tokens`.
pub fn position_after(tokens: &[Token]) -> usize {
    tokens.iter().filter(|token| **token != UNPLACED).count()
}

/// An image, or one tile of it.
pub struct Picture {
    pub cells: Range<usize>,
    pub needs_one_batch: bool,
    source: Rc<Source>,
    piece: usize,
    is_last_of_source: bool,
}

struct Source {
    projector: Rc<Projector>,
    file: Vec<u8>,
    /// Made when the first of its pictures is read, and freed with the last.
    with_pixels: Cell<Option<Pieces>>,
}

/// Appends an image, given in Base64, to `tokens`.
pub fn lay_out(projector: &Rc<Projector>, data: &str, tokens: &mut Vec<Token>) -> Result<Vec<Picture>> {
    let file = BASE64_STANDARD
        .decode(data)
        .map_err(|_| Failure::new(Code::InvalidRequest, "An image is not Base64."))?;
    let (outline, mut hasher) = (projector.cut_up(&file, false)?, DefaultHasher::new());
    file.hash(&mut hasher);
    let source = Rc::new(Source { projector: Rc::clone(projector), file, with_pixels: Cell::new(None) });
    let mut pictures = Vec::new();
    for (piece, content) in projector.describe(&outline).into_iter().enumerate() {
        match content {
            Piece::Tokens(frame) => tokens.extend(frame),
            Piece::Picture { cells, positions, needs_one_batch } => {
                let cells = tokens.len()..tokens.len() + cells;
                tokens.extend((0..positions).map(|cell| {
                    cell.hash(&mut hasher);
                    -1 - (hasher.finish() >> 34) as Token
                }));
                tokens.resize(cells.end, UNPLACED);
                pictures.push(Picture {
                    cells,
                    needs_one_batch,
                    source: Rc::clone(&source),
                    piece,
                    is_last_of_source: false,
                });
            }
        }
    }
    pictures.last_mut().into_iter().for_each(|last| last.is_last_of_source = true);
    Ok(pictures)
}

/// The last length up to `length` that reading can go on from. A picture is read whole, and only with the token after
/// it can the cache tell positions again.
pub fn outside(pictures: &[Picture], length: usize) -> usize {
    let before = |length: usize, picture: &Picture| {
        if (picture.cells.start + 1..=picture.cells.end).contains(&length) {
            picture.cells.start
        } else {
            length
        }
    };
    pictures.iter().rev().fold(length, before)
}

impl Picture {
    pub fn read(&self, context: &mut Context, slot: Slot, position: usize) -> Result<()> {
        let Source { projector, file, with_pixels } = &*self.source;
        let pieces = with_pixels.take().map_or_else(|| projector.cut_up(file, true), Ok)?;
        projector.read(&pieces, self.piece, context, slot, position)?;
        with_pixels.set((!self.is_last_of_source).then_some(pieces));
        Ok(())
    }
}
