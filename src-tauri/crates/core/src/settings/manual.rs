//! docs/settings.md, written from the schema.

use std::fmt::Write;

use serde::Serialize;

use super::accept::MAX_TEXT_BYTES;
use super::{Group, Spec, keys};

pub fn manual() -> String {
    let mut page = format!(
        "# Settings\n\n\
         <!-- Written by `npm run generate` from src-tauri/crates/core/src/settings/keys.rs. -->\n\n\
         The keys are llama-server's long flags. They are the same in the window's search box, in a preset\n\
         file and in `--set KEY=VALUE`. A setting marked \"reload\" takes effect on Apply; the others take\n\
         effect with the next reply. One marked \"per model\" [stays with its model](models.md#opening-a-model)\n\
         when another is opened. A text may be up to {} KiB. On the command line, a list is one item or a\n\
         JSON array.\n",
        MAX_TEXT_BYTES / 1024
    );
    for group in keys::ALL.chunk_by(|a, b| a.group == b.group) {
        let heading = "| Key | Takes | Default | Reload | Per model | Meaning |\n|---|---|---|---|---|---|";
        let rows: Vec<_> = group.iter().map(|spec| row(spec)).collect();
        let _ = writeln!(page, "\n## {}\n\n{heading}\n{}", group[0].group, rows.join("\n"));
    }
    page
}

fn row(spec: &Spec) -> String {
    let default = match spec.default_value().to_string().as_str() {
        "" | "[]" => "none".to_owned(),
        shown => format!("`{shown}`"),
    };
    let unit = if spec.unit.is_empty() { String::new() } else { format!(" ({})", spec.unit) };
    let [reload, per_model] =
        [spec.needs_reload, spec.belongs_to_model].map(|is_so| if is_so { "yes" } else { "" });
    format!(
        "| `{}` | {}{unit} | {default} | {reload} | {per_model} | {} |",
        spec.key,
        spec.expectation(),
        spec.help
    )
}

impl std::fmt::Display for Group {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
