//! Templates know different words for `reasoning_effort`, and some fail on any other.

/// From the least to the most. Words of one rank mean the same.
const RANKS: [(&str, u8); 9] = [
    ("none", 0),
    ("no_think", 0),
    ("off", 0),
    ("minimal", 2),
    ("low", 3),
    ("medium", 4),
    ("high", 5),
    ("xhigh", 6),
    ("max", 7),
];

/// The words that one template knows.
#[derive(Default)]
pub struct Efforts(Vec<(&'static str, u8)>);

impl Efforts {
    /// `is_known` also gets whether the word leaves thinking on.
    pub fn new(is_known: impl Fn(&str, bool) -> bool) -> Self {
        Self(RANKS.into_iter().filter(|(word, rank)| is_known(word, *rank > 0)).collect())
    }

    /// The greater of two that are as near. A word that has no rank is the template's to judge.
    pub fn nearest<'a>(&self, asked: &'a str) -> &'a str {
        let Some((_, wanted)) = RANKS.into_iter().find(|(word, _)| *word == asked) else { return asked };
        // A wish for some thinking is never met with none.
        let usable = self.0.iter().filter(|(_, rank)| *rank > 0 || wanted == 0);
        let nearest =
            usable.min_by_key(|(word, rank)| (*word != asked, rank.abs_diff(wanted), *rank < wanted));
        nearest.map_or(asked, |(word, _)| word)
    }
}
