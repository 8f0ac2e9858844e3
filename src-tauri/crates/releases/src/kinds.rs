//! The backends that come as packs, and the cards that each suits.

use plimsoll_core::{Failure, Result};

/// Turing, of the GTX 16 and RTX 20 series, is the oldest that CUDA 13 compiles for.
const LEAST_COMPUTE_CAPABILITY: u32 = 75;
/// Parts of the names of the cards in `ROCM_TARGETS` of scripts/package/packs.js: RDNA 2 to 4, the 780M and Strix Halo.
const ROCM_CARDS: [&str; 15] = [
    "RX 67", "RX 68", "RX 69", "RX 76", "RX 77", "RX 78", "RX 79", "RX 90", "PRO W68", "PRO W7", "PRO R97",
    "760M", "780M", "8050S", "8060S",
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

    pub(crate) fn suits(self, card: &Card) -> bool {
        match self.name {
            // Without NVIDIA's own driver there is no capability, and no CUDA either.
            "cuda" => {
                card.compute_capability.is_some_and(|capability| capability >= LEAST_COMPUTE_CAPABILITY)
            }
            "rocm" => card.name.contains("Radeon") && ROCM_CARDS.iter().any(|part| card.name.contains(part)),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pack_suits_only_the_cards_that_it_is_built_for() {
        let suited = |name, compute_capability| {
            PackKind::ALL
                .into_iter()
                .find(|kind| kind.suits(&Card { name, compute_capability }))
                .map(|kind| kind.name)
        };
        assert_eq!(suited("NVIDIA GeForce RTX 4060", Some(89)), Some("cuda"));
        assert_eq!(suited("NVIDIA GeForce GTX 1080", Some(61)), None);
        for name in ["AMD Radeon RX 7900 XTX", "AMD Radeon RX 6700 XT", "AMD Radeon 780M Graphics"] {
            assert_eq!(suited(name, None), Some("rocm"));
        }
        assert_eq!([suited("AMD Radeon RX 580", None), suited("Intel Arc A770", None)], [None, None]);
    }
}
