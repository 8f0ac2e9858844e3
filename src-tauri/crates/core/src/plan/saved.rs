//! RAM for checkpoints and for the contexts of other chats. A number is planned like any buffer;
//! `auto` takes half of what is left at most, and so costs no context and no layer.

use super::placement::Candidate;
use crate::memory::Allocation;
use crate::units::{GIB, MIB, bytes};
use crate::{Settings, keys};

const MOST_CHECKPOINTS: u64 = 16;
const MOST_RAM_BYTES: u64 = 8 * GIB;
/// Two, so that one can be put away while another is taken out.
const FULL_CONTEXTS: u64 = 2;
const CHECKPOINTS_OF_A_SAVED_CONTEXT: u64 = 3;

/// An `auto` that is not resolved yet takes nothing.
pub(super) fn planned_bytes(settings: &Settings, on_cpu: &Allocation) -> u64 {
    let [checkpoints, mebibytes] =
        [&keys::CTX_CHECKPOINTS, &keys::CACHE_RAM].map(|key| u64::from(settings.get(key).unwrap_or(0)));
    checkpoints * on_cpu.checkpoint_bytes + mebibytes * MIB
}

/// For a load that keeps none. What the user set aside for them still has to fit.
pub fn without_saved_contexts(settings: &Settings) -> Settings {
    let keys = [&keys::CTX_CHECKPOINTS, &keys::CACHE_RAM];
    keys.into_iter().fold(settings.clone(), |all, key| all.with(key, settings.get(key).unwrap_or(0)))
}

pub(super) fn resolve(
    Candidate { mut settings, mut devices }: Candidate,
    notes: &mut Vec<String>,
) -> Candidate {
    let caches: u64 =
        devices.iter().map(|it| it.allocation.cache_bytes + it.allocation.draft_cache_bytes).sum();
    let cpu = &mut devices[0];
    let (each, mut room) = (cpu.allocation.checkpoint_bytes, cpu.excess().min(0).unsigned_abs() / 2);
    if settings.get(&keys::CTX_CHECKPOINTS).is_none() {
        let count = room.checked_div(each).unwrap_or(0).min(MOST_CHECKPOINTS);
        room -= count * each;
        settings = settings.with(&keys::CTX_CHECKPOINTS, count as u32);
        notes.extend((each > 0).then(|| match count {
            0 => String::from(
                "No RAM is left for checkpoints, the saved points that this model can go back to in a chat. \
                 Regenerate therefore reads the whole chat again.",
            ),
            _ => format!(
                "Checkpoints: up to {count}, of {} each. They let the model go back in a chat without \
                 reading all of it again.",
                bytes(each)
            ),
        }));
    }
    if settings.get(&keys::CACHE_RAM).is_none() {
        let wanted = FULL_CONTEXTS * (caches + CHECKPOINTS_OF_A_SAVED_CONTEXT * each);
        let mebibytes = wanted.min(MOST_RAM_BYTES).div_ceil(MIB).min(room / MIB);
        settings = settings.with(&keys::CACHE_RAM, mebibytes as u32);
        notes.push(match mebibytes {
            0 => "No RAM is left for the contexts of other chats, so returning to another chat may take \
                longer."
                .to_owned(),
            _ => format!(
                "The contexts of other chats may take up to {} of RAM, so that you can return to a \
                chat without the model reading it again.",
                bytes(mebibytes * MIB)
            ),
        });
    }
    let added = planned_bytes(&settings, &cpu.allocation) - cpu.saved_bytes;
    for figure in [&mut cpu.saved_bytes, &mut cpu.overhead_bytes, &mut cpu.total_bytes] {
        *figure += added;
    }
    Candidate { settings, devices }
}
