//! A chat goes on although the model cannot take all that it holds. Its reply says what was left out.

use plimsoll_core::chat::{Role, Turn};
use plimsoll_core::units::grouped;

use crate::llama::Model;

/// More than a token has on average in any text, so that a huge result need not be tokenized whole.
const BYTES_A_TOKEN: usize = 16;

/// For a model that cannot see. Gives a note if there were any.
pub fn replace_images(turns: &mut [Turn]) -> Option<String> {
    let mut count = 0;
    for turn in turns {
        for image in std::mem::take(&mut turn.images).iter().rev() {
            let place = turn.content.floor_char_boundary(image.offset);
            turn.content.insert_str(place, "[An image was attached here, which you cannot see.]\n");
            count += 1;
        }
    }
    let images = if count == 1 { "the image".into() } else { format!("the {count} images") };
    (count > 0).then(|| format!("The model did not get {images} in this chat, because it cannot see images."))
}

/// Keeps the first `most` tokens of each tool's result. Gives a note for each that had more.
pub fn shorten_results(turns: &mut [Turn], model: &Model, most: usize) -> Vec<String> {
    let calls: Vec<_> = turns
        .iter()
        .flat_map(|turn| &turn.tool_calls)
        .map(|call| (call.id.clone(), call.name.clone()))
        .collect();
    let mut notes = Vec::new();
    for turn in turns.iter_mut().filter(|turn| turn.role == Role::Tool && turn.images.is_empty()) {
        let start = start_of(&turn.content, model, most);
        if start.len() == turn.content.len() {
            continue;
        }
        let [kept, all] = [start, &turn.content].map(|text| grouped(text.chars().count() as u64));
        let tool = calls.iter().find(|(id, _)| *id == turn.call_id).map_or("a tool", |(_, name)| name);
        notes.push(format!(
            "The model got only the first {kept} of the {all} characters of a result from {tool}, because the \
             context has no room for more."
        ));
        turn.content = format!("{start}\n[This result was cut here. It has {all} characters in all.]");
    }
    notes
}

fn start_of<'a>(text: &'a str, model: &Model, most: usize) -> &'a str {
    let mut start = &text[..text.floor_char_boundary(most * BYTES_A_TOKEN)];
    loop {
        let tokens = model.plain_tokens(start, false).map_or(0, |tokens| tokens.len());
        if tokens <= most {
            return start;
        }
        start = &start[..start.floor_char_boundary(start.len() * most / tokens)];
    }
}
