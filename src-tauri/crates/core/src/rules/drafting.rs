//! Which drafters a model can use. It goes by the files' headers, never by their names.

use std::path::PathBuf;

use super::{Models, caches};
use crate::model::ModelInfo;
use crate::{Code, Failure, Fix, Result, Settings, keys};

/// A kind of speculation that runs a network of its own, and so takes memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Drafter {
    Simple,
    Mtp,
    Eagle3,
}

impl Drafter {
    pub fn of(settings: &Settings) -> Option<Self> {
        let chosen = settings.get(&keys::SPEC_TYPE);
        [Self::Simple, Self::Mtp, Self::Eagle3].into_iter().find(|kind| kind.word() == chosen)
    }

    fn word(self) -> &'static str {
        match self {
            Self::Simple => "draft-simple",
            Self::Mtp => "draft-mtp",
            Self::Eagle3 => "draft-eagle3",
        }
    }

    pub fn reads_hidden_states(self) -> bool {
        self != Self::Simple
    }

    fn suits(self, file: &ModelInfo) -> bool {
        match self {
            Self::Simple => !file.is_companion(),
            Self::Mtp => file.mtp_layers > 0,
            Self::Eagle3 => file.architecture == "eagle3",
        }
    }
}

pub fn draft_model_path(settings: &Settings) -> Option<PathBuf> {
    Drafter::of(settings).and(settings.get(&keys::SPEC_DRAFT_MODEL))
}

pub fn speculation_off() -> Fix {
    Fix::new("Turn speculation off", &keys::SPEC_TYPE, "none")
}

/// Zero without speculation.
pub(super) fn longest_draft(settings: &Settings) -> u32 {
    if settings.get(&keys::SPEC_TYPE) == "none" {
        return 0;
    }
    let usual = if Drafter::of(settings).is_some() { 3 } else { 16 };
    settings.get(&keys::SPEC_DRAFT_N_MAX).unwrap_or(usual.max(settings.get(&keys::SPEC_DRAFT_N_MIN)))
}

pub(super) fn check(settings: &Settings, models: &Models) -> Result<()> {
    check_lengths(settings)?;
    let Some(kind) = Drafter::of(settings) else { return Ok(()) };
    let refuse = |code, message: String| Err(Failure::new(code, message).with_fix(speculation_off()));
    let drafter = match (&models.drafter, kind) {
        (Some(drafter), _) => check_pair(kind, &models.target, drafter).map(|()| drafter)?,
        (None, Drafter::Mtp) if models.target.mtp_layers > 0 => &models.target,
        (None, Drafter::Mtp) => {
            let name = &models.target.name;
            let advice = "If its publisher has a separate MTP file, choose that as the draft model.";
            return refuse(Code::MtpMissing, format!("{name} has no MTP layers. {advice}"));
        }
        (None, _) => {
            let message = format!("Speculation with {} needs a draft model (spec-draft-model).", kind.word());
            return refuse(Code::InvalidSetting, message);
        }
    };
    caches::check(settings, drafter, &keys::SPEC_DRAFT_TYPE_K, &keys::SPEC_DRAFT_TYPE_V)
}

fn check_pair(kind: Drafter, target: &ModelInfo, drafter: &ModelInfo) -> Result<()> {
    let refusal = |reason: String| {
        Failure::new(
            Code::DraftMismatch,
            format!("{} cannot draft for {}: {reason}.", drafter.name, target.name),
        )
    };
    let fits_target = |kind: Drafter| {
        !kind.reads_hidden_states()
            || (drafter.target_hidden_size == target.hidden_size
                && drafter.target_layers.iter().all(|layer| *layer <= target.layers - target.mtp_layers))
    };
    let failure = if !drafter.vocabulary.matches(&target.vocabulary) {
        refusal("their vocabularies differ. Use a drafter of the same family".into())
    } else if !kind.suits(drafter) {
        let mut failure = refusal(format!("it is not a drafter of the kind {}", kind.word()));
        let kinds = [Drafter::Eagle3, Drafter::Mtp, Drafter::Simple].into_iter();
        let right = kinds.filter(|kind| kind.suits(drafter) && fits_target(*kind)).take(1);
        failure.fixes.extend(
            right.map(|kind| Fix::new(format!("Use {}", kind.word()), &keys::SPEC_TYPE, kind.word())),
        );
        failure
    } else if !fits_target(kind) {
        refusal("it was trained on the hidden states of a model of another size".into())
    } else {
        return Ok(());
    };
    Err(failure.with_fix(speculation_off()))
}

fn check_lengths(settings: &Settings) -> Result<()> {
    let (shortest, longest) = (settings.get(&keys::SPEC_DRAFT_N_MIN), longest_draft(settings));
    if longest > 0 && shortest > longest {
        let message = format!("The shortest draft ({shortest}) is longer than the longest ({longest}).");
        let fix = Fix::new("Check drafts of any length", &keys::SPEC_DRAFT_N_MIN, 0);
        return Err(Failure::new(Code::InvalidSetting, message).with_fix(fix));
    }
    let batch = settings.get(&keys::BATCH_SIZE);
    let micro_batch = settings.get(&keys::UBATCH_SIZE).min(batch);
    if longest >= micro_batch {
        let message = format!("A draft of {longest} tokens needs a micro-batch larger than {micro_batch}.");
        let fix = Fix::new("Use a micro-batch of 512", &keys::UBATCH_SIZE, 512)
            .and(&keys::BATCH_SIZE, batch.max(512));
        return Err(Failure::new(Code::InvalidSetting, message).with_fix(fix));
    }
    Ok(())
}
