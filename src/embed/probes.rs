//! Measures a model's cosines on fixed texts. One model gives 0.7 to texts that have nothing in common, and another
//! 0, so no constant could weigh meaning against words, or tell a weak hit, for them all.

use crate::search::{Scale, Vector};

/// For a model that cannot tell these texts apart.
const PLAIN_SCALE: Scale = Scale { unrelated: 0.0, answering: 0.7 };
const LEAST_SPREAD: f32 = 0.02;

/// Each passage answers its own question and no other.
pub const PROBES: [(&str, &str); 10] = [
    (
        "why did my bread come out flat?",
        "A loaf fails to rise when the yeast is old or the water was hot enough to kill it. Prove the dough somewhere warm until it has doubled.",
    ),
    (
        "how to undo the last commit",
        "Run git reset with the soft option to move the branch back by one revision while your changes stay staged. Use revert if it was already pushed.",
    ),
    (
        "What causes the tides?",
        "The pull of the Moon, and less so of the Sun, stretches the oceans into two bulges. As the Earth turns, each coast passes through both every day.",
    ),
    (
        "can I take unused holiday into next year",
        "Employees may carry over up to five days of annual leave. They must be used by the end of March, and need a manager's approval.",
    ),
    (
        "knee hurts after running",
        "Pain around the kneecap is common in joggers who add distance too quickly. Rest, ice and stronger hip muscles usually settle it within weeks.",
    ),
    (
        "Who paid for the first voyage of Columbus?",
        "In 1492 Isabella of Castile and Ferdinand of Aragon agreed to sponsor the expedition, and three ships left Palos that August to sail west.",
    ),
    (
        "slow database queries",
        "Look at the execution plan first. A sequential scan of a large table often means that an index is missing on the columns being filtered.",
    ),
    (
        "cheapest way from the airport to the city centre",
        "The local bus leaves the terminal every twenty minutes and costs a fifth of the express train. Taxis into town charge a fixed fare.",
    ),
    (
        "How does inflation affect savings?",
        "When prices rise faster than the interest on a deposit, the same balance buys less each year, so cash slowly loses its real value.",
    ),
    (
        "tuning a guitar without a tuner",
        "Press the fifth fret of each string and match the open string above it by ear. The third string is the exception, where the fourth fret is used.",
    ),
];

/// From the vectors of the questions and of the passages, in order.
pub fn scale(questions: &[Vector], passages: &[Vector]) -> Scale {
    let own: f32 = questions.iter().zip(passages).map(|(question, passage)| question.cosine(passage)).sum();
    let all: f32 =
        questions.iter().flat_map(|question| passages.iter().map(|passage| question.cosine(passage))).sum();
    let count = PROBES.len() as f32;
    let scale = Scale { unrelated: (all - own) / (count * (count - 1.0)), answering: own / count };
    if scale.answering - scale.unrelated >= LEAST_SPREAD { scale } else { PLAIN_SCALE }
}
