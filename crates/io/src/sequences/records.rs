//! FASTA and FASTQ, whose sequences become lines of letters.

use crate::text::lines;

/// Letters, with the marks for a gap and a stop.
fn is_sequence(line: &str) -> bool {
    let is_residue = |c: char| c.is_ascii_alphabetic() || matches!(c, '-' | '.' | '*');
    // Some programs part the letters into blocks of ten.
    let mut blocks = line.split_whitespace().rev();
    blocks.clone().all(|block| block.chars().all(is_residue))
        && blocks.by_ref().skip(1).all(|block| block.len() == 10)
}

/// The sequences of `text`, each in capitals on a line of its own, if it is of either format.
pub(super) fn to_lines(text: &str) -> Option<String> {
    let filled = || {
        lines(text)
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with([';', '#']))
    };
    let mut sequences = String::new();
    match filled().next()?.chars().next()? {
        '>' => {
            let (titles, residues): (Vec<_>, Vec<_>) =
                filled().partition(|line| line.starts_with('>'));
            let plain = residues.iter().filter(|line| is_sequence(line)).count();
            if 2 * plain <= residues.len() || 2 * residues.len() < titles.len() {
                return None;
            }
            for line in filled().skip(1) {
                // Where files were joined without a last line end, a title follows the letters.
                let letters = line.split('>').next().unwrap_or_default();
                sequences.extend(letters.split_whitespace());
                if letters.len() < line.len() {
                    sequences.push('\n');
                }
            }
            sequences.push('\n');
        }
        '@' => {
            // A line of qualities may begin with any mark, so only its place tells it.
            let all = Vec::from_iter(lines(text.trim()).map(str::trim));
            for record in all.chunks(4) {
                match record {
                    [title, letters, plus, ..]
                        if title.starts_with('@')
                            && plus.starts_with('+')
                            && is_sequence(letters) =>
                    {
                        sequences.extend([letters, "\n"]);
                    }
                    _ => return None,
                }
            }
        }
        _ => return None,
    }
    // Small letters only mark repeats.
    sequences.make_ascii_uppercase();
    Some(sequences)
}
