//! Words that shape a question but say nothing of its subject.
//!
//! Common words already weigh little. These lists are for the ones that are common in questions and rare in
//! answers, which would otherwise look significant. They apply to every query, whose language is unknown,
//! so words that mean something in English (`die`, `war`) are left out.

use std::collections::HashSet;
use std::sync::LazyLock;

const WORDS: &str = "
    a an the of to in on at by for from with as into about and or is are was were be been do does did
    i me my we you it its that this there s can should would
    what which who whom whose when where why how
    wer wen wem wessen wann wo warum wie welche welcher welches welchen welchem der das und ist
    qué que quién quiénes cuál cuáles cuándo dónde cómo cuánto cuánta cuántos cuántas el la los las de
    quel quelle quels quelles quoi où pourquoi combien le les
    qual quais quem onde quale quali perché hoe welke waarom câte câți când
    что кто кого кому чем когда где куда почему зачем как сколько какой какая какое какие каком какого
    какую каких каким каков какова каково ли
    τι ποιος ποια ποιο ποιοι ποιες ποιον ποιου πότε πού πώς γιατί πόσο πόσοι πόσα πόσες
    ne nedir neden nasıl nerede hangi hangisi kaç kimdir
    ما ماذا متى أين كيف لماذا كم هل
    क्या कौन किस किसने किसे किसके कब कहाँ कहां क्यों कैसे कितने कितनी कितना
    gì nào đâu nhiêu";

/// Longer ones come before their beginnings.
const UNSPACED: &str = "
    为什么 為什麼 什么 什麼 怎么样 怎麼樣 怎么 怎麼 怎样 怎樣 如何
    哪些 哪个 哪個 哪里 哪裡 哪裏 多少 请问 請問 哪 谁 誰
    อะไร ใคร อย่างไร ทำไม 무엇";

/// These ask only at the end of a sentence. Before another character they begin a word, such as 吗啡.
const FINAL_PARTICLES: [char; 3] = ['吗', '嗎', '呢'];

pub fn is_stop_word(lower: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| WORDS.split_whitespace().collect());
    SET.contains(lower)
}

/// The length in bytes of the question word that this unspaced text starts with.
pub fn question_word_len(text: &str) -> Option<usize> {
    static LIST: LazyLock<Vec<&str>> = LazyLock::new(|| UNSPACED.split_whitespace().collect());
    if let Some(rest) = text.strip_prefix(FINAL_PARTICLES) {
        return (!rest.starts_with(char::is_alphabetic)).then_some(text.len() - rest.len());
    }
    LIST.iter().find(|word| text.starts_with(**word)).map(|word| word.len())
}

/// Chinese particles and Japanese hiragana: what usually stands between words.
pub fn is_particle(character: &str) -> bool {
    character.starts_with(|c| {
        matches!(c, '的' | '是' | '了' | '和' | '与' | '與' | '或' | '在' | '\u{3041}'..='\u{3096}')
    })
}

/// The one-syllable particles that Korean writes onto a noun.
pub fn is_korean_particle(character: &str) -> bool {
    character.starts_with(['은', '는', '이', '가', '을', '를', '의', '에', '와', '과', '도', '로'])
}

/// Spares most English posts the cost of full language detection.
pub fn is_plainly_english(text: &str) -> bool {
    let is_telltale =
        |word: &&str| matches!(*word, "the" | "and" | "that" | "with" | "this" | "from" | "you");
    let words = || text.split_ascii_whitespace();
    words().filter(is_telltale).count() * 20 > words().count()
}
