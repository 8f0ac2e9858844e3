//! The backends that come as packs, and the cards that each suits.

use plimsoll_core::{Failure, Result};

/// Turing, of the GTX 16 and RTX 20 series, is the oldest that CUDA 13 compiles for.
const USUAL_CUDA_TARGET: &str = "75";
/// AMD's chips, each with parts of its cards' names. The first match counts, as some laptop cards have a smaller chip
/// than their number suggests.
const ROCM_CHIPS: [(&str, &[&str]); 10] = [
    ("gfx1032", &["RX 66", "RX 6700S", "RX 6800S"]),
    ("gfx1031", &["RX 67", "RX 6800M", "RX 6850M"]),
    ("gfx1030", &["RX 68", "RX 69", "PRO W68"]),
    ("gfx1102", &["RX 76", "RX 7700S", "PRO W75", "PRO W76"]),
    ("gfx1101", &["RX 77", "RX 78", "PRO W77"]),
    ("gfx1100", &["RX 79", "PRO W78", "PRO W79"]),
    ("gfx1103", &["760M", "780M"]),
    ("gfx1151", &["8050S", "8060S"]),
    ("gfx1200", &["RX 906"]),
    ("gfx1201", &["RX 907", "PRO R97"]),
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PackKind {
    pub name: &'static str,
    pub label: &'static str,
    /// ggml's name for its module.
    pub backend: &'static str,
}

pub struct Card<'a> {
    pub name: &'a str,
    pub compute_capability: Option<u32>,
}

impl PackKind {
    /// Every installer has Vulkan. Its pack is for a build that was made without, and for trying packs out.
    pub const ALL: [Self; 3] = [
        Self { name: "cuda", label: "CUDA", backend: "cuda" },
        Self { name: "rocm", label: "ROCm", backend: "hip" },
        Self { name: "vulkan", label: "Vulkan", backend: "vulkan" },
    ];

    pub fn named(name: &str) -> Result<Self> {
        let unknown = || {
            Failure::invalid(format!("There is no backend pack named {name:.80?}. There are cuda and rocm."))
        };
        Self::ALL.into_iter().find(|kind| kind.name.eq_ignore_ascii_case(name)).ok_or_else(unknown)
    }

    /// Whether a pack that was built for `targets` can run the card. `None` if that is not known. With no targets,
    /// it is whether a pack could be built for it.
    pub(crate) fn has_kernels(self, targets: &[String], card: &Card) -> Option<bool> {
        match self.name {
            // Without NVIDIA's own driver there is no capability, and no CUDA either.
            "cuda" if targets.is_empty() => cuda_runs(USUAL_CUDA_TARGET, card.compute_capability?),
            "cuda" => {
                let each = targets.iter().map(|target| cuda_runs(target, card.compute_capability?));
                Some(each.collect::<Option<Vec<_>>>()?.contains(&true))
            }
            "rocm" => {
                let is_card = |part: &&str| card.name.contains("Radeon") && card.name.contains(part);
                let is_known = |target: &String| ROCM_CHIPS.iter().any(|(chip, _)| chip == target);
                match ROCM_CHIPS.iter().find(|(_, cards)| cards.iter().any(is_card)) {
                    Some((chip, _)) => {
                        Some(targets.is_empty() || targets.iter().any(|target| target == chip))
                    }
                    // A card that gives only "AMD Radeon Graphics" as its name may be any chip.
                    None => (targets.iter().all(is_known) && card.name.contains("RX ")).then_some(false),
                }
            }
            _ => None,
        }
    }
}

/// `target` is one of CMake's, such as `86-real`, `120a-real` or `90-virtual`. Real code runs on later cards of its
/// own generation, virtual code on all later cards, and code marked `a` on its own card alone.
fn cuda_runs(target: &str, capability: u32) -> Option<bool> {
    let (number, form) = target.split_at(target.find(|c: char| !c.is_ascii_digit()).unwrap_or(target.len()));
    let built: u32 = number.parse().ok()?;
    Some(match form {
        "" | "-virtual" => built <= capability,
        _ if form.starts_with('a') => built == capability,
        _ => built <= capability && built / 10 == capability / 10,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(pack: &str, targets: &str, name: &str, compute_capability: Option<u32>) -> Option<bool> {
        let targets: Vec<_> = targets.split_whitespace().map(String::from).collect();
        PackKind::named(pack).unwrap().has_kernels(&targets, &Card { name, compute_capability })
    }

    #[test]
    fn the_cuda_pack_runs_the_capabilities_that_it_was_built_for() {
        let runs = |targets, capability| runs("cuda", targets, "", capability);
        let released = "75-real 80-real 86-real 89-real 90-virtual 120a-real";
        for (capability, is_run) in
            [(61, false), (70, false), (75, true), (87, true), (100, true), (121, true)]
        {
            assert_eq!([released, ""].map(|targets| runs(targets, Some(capability))), [Some(is_run); 2]);
        }
        assert_eq!([runs("86-real", Some(90)), runs("120a-real", Some(121))], [Some(false); 2]);
        assert_eq!([runs("native", Some(86)), runs(released, None)], [None; 2]);
    }

    #[test]
    fn the_rocm_pack_runs_the_chips_that_it_was_built_for() {
        let runs = |targets, name| runs("rocm", targets, name, None);
        for name in ["AMD Radeon RX 6700 XT", "AMD Radeon RX 6800M", "AMD Radeon 780M Graphics"] {
            assert_eq!([runs("gfx1031 gfx1103", name), runs("gfx1030", name)], [Some(true), Some(false)]);
        }
        assert_eq!(runs("gfx1100", "AMD Radeon RX 580"), Some(false));
        assert_eq!(
            [runs("gfx1010", "AMD Radeon RX 5700"), runs("gfx1151", "AMD Radeon Graphics")],
            [None; 2]
        );
    }
}
