//! The GSM 03.38 alphabet. One character outside it cuts a text's segments from 160 characters to 70.

const NOT_ASCII: &str = "£¥èéùìòÇØøÅåΔΦΓΛΩΠΨΣΘΞÆæßÉ¤¡ÄÖÑÜ§¿äöñüà";
/// These take two places each.
const ESCAPED: &str = "^{}\\[~]|€";

/// How many of a segment's places a character takes, if it is in the alphabet.
pub fn places(letter: char) -> Option<usize> {
    match letter {
        '`' => None,
        _ if ESCAPED.contains(letter) => Some(2),
        ' '..='~' | '\n' | '\r' => Some(1),
        _ => NOT_ASCII.contains(letter).then_some(1),
    }
}

/// Respells a name in the alphabet, within so many places: `Zoë’s 🍕` is `Zoe's`. One in another
/// script is left alone, since a guest would not know it transliterated.
pub fn fold(name: &str, room: usize) -> String {
    let is_latin = |letter: char| matches!(letter, '\0'..='\u{36f}' | '\u{1e00}'..='\u{1eff}');
    if name.chars().any(|letter| letter.is_alphabetic() && !is_latin(letter)) {
        return name.into();
    }
    let mut folded = String::new();
    for letter in name.chars() {
        match letter {
            _ if places(letter).is_some() => folded.push(letter),
            '`' => folded.push('\''),
            _ if is_latin(letter) || ('\u{2010}'..='\u{2027}').contains(&letter) => {
                folded.push_str(deunicode::deunicode_char(letter).unwrap_or_default());
            }
            _ => {}
        }
    }
    let (mut taken, folded) = (0, folded.replace('`', "'"));
    let fits = |letter: &char| {
        taken += places(*letter).unwrap_or(1);
        taken <= room
    };
    folded.trim().chars().take_while(fits).collect()
}
