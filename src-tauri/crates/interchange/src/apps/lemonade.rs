//! Lemonade's `recipe_options.json`: an object for each model.

use plimsoll_core::Result;

use crate::draft::Draft;
use crate::limits::Budget;
use crate::node::Node;
use crate::shell::plain::split;
use crate::{Origin, Outcome};

pub fn is_for_llama(options: &Node) -> bool {
    options.entries().iter().any(|(key, _)| key == "ctx_size" || key.starts_with("llamacpp_"))
}

pub fn read<'a>(document: &Node, origin: &'a Origin, budget: &'a Budget) -> Result<Vec<Draft<'a>>> {
    let read_model = |(name, options): &(String, Node)| {
        let name =
            ["user.", "builtin.", "extra."].iter().find_map(|kind| name.strip_prefix(kind)).unwrap_or(name);
        let mut draft = Draft::new(name, origin, budget)?;
        draft.preset.model_name = Some(name.to_owned()).filter(|name| !name.is_empty());
        for (key, value) in options.entries() {
            let (text, input) = (value.to_string(), format!("{key}: {value}"));
            match key.as_str() {
                "ctx_size" => draft.valued(&input, "ctx-size", if text == "-1" { "auto" } else { &text }),
                "llamacpp_backend" if text == "cpu" => draft.valued(&input, "device", "none"),
                "llamacpp_backend" | "llamacpp_device" => {
                    draft.ignore(&input, "Choose the device in the settings, under Devices.")
                }
                "llamacpp_args" => {}
                _ => draft.note(&input, Outcome::Unknown, "Plimsoll does not know this option of Lemonade."),
            }
        }
        draft.arguments(&split(&options.get("llamacpp_args").to_string())?);
        Ok(draft)
    };
    document.entries().iter().filter(|(_, options)| is_for_llama(options)).map(read_model).collect()
}
