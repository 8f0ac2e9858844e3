//! A repository's files as a choice of quantizations. Until a header is fetched, names are all there is.

use std::collections::BTreeMap;

use plimsoll_core::{Code, Failure, Result};
use serde::Serialize;
use ts_rs::TS;

use super::{Address, HubFile, Order, Placement};
use crate::shards;

/// llama.cpp's own choice where none is named, and then the nearest to it.
const USUAL: [&str; 4] = ["Q4_K_M", "Q4_K_XL", "Q4_0", "Q8_0"];
/// A file with imatrix in its name is a model only if it is larger than this.
const MAX_IMATRIX_BYTES: u64 = 100_000_000;
const COMPANION_PRECISIONS: [&str; 3] = ["Q8_0", "F16", "BF16"];

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct Offer {
    pub repository: String,
    /// The smallest first.
    pub variants: Vec<Variant>,
    /// The place in `variants` of the one that the address named, or else of the usual one.
    pub chosen: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct Variant {
    pub name: String,
    /// Without the companions.
    pub size_bytes: u64,
    pub order: Order,
}

#[derive(PartialEq)]
enum Role {
    Model,
    Projector,
    Drafter,
}

impl Offer {
    pub(super) fn new(address: &Address, revision: &str, mut files: Vec<HubFile>) -> Result<Self> {
        let is_calibration = |file: &HubFile| {
            file.name.to_lowercase().contains("imatrix") && file.size_bytes < MAX_IMATRIX_BYTES
        };
        files.retain(|file| {
            file.name.ends_with(".gguf")
                && (!is_calibration(file) || Some(&file.name) == address.choice.as_ref())
        });
        files.sort_by(|a, b| a.name.cmp(&b.name));
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for file in files {
            groups.entry(shards::stem_by_name(&file.name).to_owned()).or_default().push(file);
        }
        // Some repositories have a model both whole and in shards.
        for files in groups.values_mut() {
            let is_whole = |file: &HubFile| shards::split_name(&file.name).is_none();
            if files.iter().any(is_whole) {
                let wants_shards =
                    files.iter().any(|file| !is_whole(file) && Some(&file.name) == address.choice.as_ref());
                files.retain(|file| is_whole(file) != wants_shards);
            }
        }
        let with_role = |wanted| groups.iter().filter(move |(stem, _)| role(stem) == wanted);
        let has_models = with_role(Role::Model).next().is_some();
        let best = |wanted| {
            with_role(wanted)
                .min_by_key(|(stem, _)| rank(stem, &COMPANION_PRECISIONS))
                .map(|(_, files)| files.clone())
        };
        let companions: Vec<_> =
            [Role::Projector, Role::Drafter].into_iter().filter_map(best).flatten().collect();
        let is_named =
            |files: &[HubFile]| files.iter().any(|file| Some(&file.name) == address.choice.as_ref());
        let offered =
            groups.iter().filter(|(stem, files)| role(stem) == Role::Model || !has_models || is_named(files));
        let mut variants: Vec<_> = offered
            .map(|(stem, files)| Variant {
                name: last_part(stem).to_owned(),
                size_bytes: files.iter().fold(0, |sum, file| file.size_bytes.saturating_add(sum)),
                order: Order {
                    repository: address.repository.clone(),
                    revision: revision.to_owned(),
                    files: files.clone(),
                    companions: if role(stem) == Role::Model { companions.clone() } else { Vec::new() },
                    placement: Placement::default(),
                },
            })
            .collect();
        variants.sort_by_key(|variant| variant.size_bytes);

        let mut places = 0..variants.len();
        let chosen = match &address.choice {
            Some(choice) => places.find(|&at| {
                is_named(&variants[at].order.files) || has_tag(&variants[at].order.files[0].name, choice)
            }),
            None => places.min_by_key(|&at| rank(&variants[at].name, &USUAL)),
        };
        let chosen = chosen.ok_or_else(|| {
            let names: Vec<_> = variants.iter().map(|variant| variant.name.clone()).collect();
            let lack = address
                .choice
                .as_deref()
                .filter(|_| !names.is_empty())
                .unwrap_or("GGUF file. Look for a repository whose name ends in GGUF");
            Failure::new(Code::DownloadFailed, format!("{} has no {lack}.", address.repository))
                .with_evidence(names)
        })?;
        Ok(Self { repository: address.repository.clone(), variants, chosen })
    }
}

fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

fn role(stem: &str) -> Role {
    let name = last_part(stem).to_lowercase();
    if name.contains("mmproj") {
        Role::Projector
    } else if ["mtp-", "dflash-", "dspark-"].iter().any(|start| name.starts_with(start))
        || name.contains("eagle3")
    {
        Role::Drafter
    } else {
        Role::Model
    }
}

/// As a whole word, so that F16 is not found in BF16, nor Q2_K in Q2_K_L.
pub fn has_tag(name: &str, tag: &str) -> bool {
    let spaced = |text: &str| format!("-{}-", text.to_lowercase().replace(['.', '/', ':'], "-"));
    let (name, tag) = (spaced(name), spaced(tag));
    name.contains(&tag) || name.contains(&tag.replacen('-', "_", 1))
}

fn rank(name: &str, tags: &[&str]) -> usize {
    tags.iter().position(|tag| has_tag(name, tag)).unwrap_or(tags.len())
}
