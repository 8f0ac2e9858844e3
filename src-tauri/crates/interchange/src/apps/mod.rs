//! The files of the apps that run llama.cpp.

mod compose;
pub mod kobold;
mod lemonade;
mod lm_studio;
pub mod ollama;
mod request;
mod shapes;
mod swap;

use plimsoll_core::Result;

use crate::Origin;
use crate::draft::Draft;
use crate::limits::Budget;
use crate::node::Node;

/// With what the document was taken for.
pub fn read<'a>(
    document: Node,
    origin: &'a Origin,
    budget: &'a Budget,
) -> Result<(&'static str, Vec<Draft<'a>>)> {
    let document = &shapes::completed(document);
    let has = |keys: &[&str]| keys.iter().any(|key| document.has(key));
    Ok(if has(&["services"]) {
        ("a Compose file", compose::read(document, origin, budget)?)
    } else if has(&["models"]) {
        ("a llama-swap file", swap::read(document, origin, budget)?)
    } else if has(&["operation", "load"]) {
        ("an LM Studio preset", vec![lm_studio::read(document, origin, budget)?])
    } else if has(&kobold::TELLING_KEYS) {
        ("a KoboldCpp file", vec![kobold::read(document, origin, budget)?])
    } else if document.entries().iter().any(|(_, options)| lemonade::is_for_llama(options)) {
        ("Lemonade's options", lemonade::read(document, origin, budget)?)
    } else {
        ("JSON or YAML", Vec::new())
    })
}
