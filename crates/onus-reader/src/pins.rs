//! The commits and digests of the models that Onus is tested with.

use crate::files::{CONFIG, TOKENIZER, WEIGHTS};

/// The reader for sources that come with a request, and the one that the support model is fitted on. Apache-2.0.
pub const DEFAULT_MODEL: &str = "cross-encoder/nli-deberta-v3-small";

/// A larger model. Part of its training data (ANLI) is licensed for non-commercial use only.
pub const BASE_MODEL: &str = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli";

/// A faster model.
pub const SMALL_MODEL: &str = "cross-encoder/nli-deberta-v3-xsmall";

pub(crate) struct Pin {
    model: &'static str,
    pub(crate) commit: &'static str,
    pub(crate) digests: [(&'static str, &'static str); 3],
}

/// The hub ignores letter case in names, so a pin must too.
pub(crate) fn find(model: &str) -> Option<&'static Pin> {
    PINS.iter().find(|pin| pin.model.eq_ignore_ascii_case(model))
}

static PINS: [Pin; 4] = [
    Pin {
        model: DEFAULT_MODEL,
        commit: "fa2804872c3b4bd748f38c0185cc85775361e735",
        digests: [
            (CONFIG, "885d0dceae8fa5c136da9209121ec9eb11160488e840de3bc1f29353674e5712"),
            (WEIGHTS, "ebc79588dd73ccfb6a3f6078519cfbf512c5305384c5ea1845bc71cd32216e86"),
            (TOKENIZER, "5124ef2ead1a10a717703bc436de7f353da76d6340e4587719b42b1693707964"),
        ],
    },
    Pin {
        model: "cross-encoder/nli-deberta-v3-base",
        commit: "6c749ce3425cd33b46d187e45b92bbf96ee12ec7",
        digests: [
            (CONFIG, "897e756eb59d3183adb505952e7910e7cbc7750a43f3b3747a96b688d2b02a47"),
            (WEIGHTS, "d8148c6d49e0a7925134294c56326c71fe0ab1dc390e37355e00c7efbb488afa"),
            (TOKENIZER, "5124ef2ead1a10a717703bc436de7f353da76d6340e4587719b42b1693707964"),
        ],
    },
    Pin {
        model: BASE_MODEL,
        commit: "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
        digests: [
            (CONFIG, "a6c616d6dabeacf90fd0e776c741d3f0f30a05533ccf0bd3b5b62e94cfaa8d57"),
            (WEIGHTS, "06d6fd89edd4f97816831626daafbdb0b029cf63bae8edc0bccab1d64e2e7707"),
            (TOKENIZER, "05402ffae6dd382a8491b1d29bfc139bec5d332662e86a026f433ce54c25c202"),
        ],
    },
    Pin {
        model: SMALL_MODEL,
        commit: "a150876415327c80daeff35ca6f68f5ed8cf5c24",
        digests: [
            (CONFIG, "8d9f07bf7ba54a6fc3b1962483056f94c39dcf188db4cf61843e1c88f94b2342"),
            (WEIGHTS, "4e4fc4977f8d29d2a164255c8f69b9d6c158deeb309bb5e70445b94666ccd9e9"),
            (TOKENIZER, "5124ef2ead1a10a717703bc436de7f353da76d6340e4587719b42b1693707964"),
        ],
    },
];
