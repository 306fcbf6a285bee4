//! Standard output and standard error. Text from files must not steer a terminal.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use polyad_io::ledger;

/// Runs `write` on standard output. A file or a pipe gets every byte, and a terminal gets no
/// control character but tabs and line ends.
pub(crate) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let stdout = io::stdout().lock();
    if stdout.is_terminal() {
        print_to(Escaping::new(stdout), write)
    } else {
        print_to(stdout, write)
    }
}

/// As [`print()`], for a report. It gives way to an output such as `-o /dev/stdout`.
pub(crate) fn report(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    if ledger::is_output(Path::new("/dev/stdout")) {
        print_to(Escaping::new(io::stderr().lock()), write)
    } else {
        print(write)
    }
}

fn print_to(
    stream: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut stream = BufWriter::new(stream);
    write(&mut stream)?;
    stream.flush()
}

/// `text` with a replacement for each control character that is not `kept`.
pub(crate) fn printable(text: &str, kept: &[char]) -> String {
    text.replace(|c: char| c.is_control() && !kept.contains(&c), "\u{fffd}")
}

/// Passes on whole lines, so that no character is cut in two.
struct Escaping<W> {
    line: Vec<u8>,
    terminal: W,
}

impl<W> Escaping<W> {
    fn new(terminal: W) -> Self {
        let line = Vec::new();
        Self { line, terminal }
    }
}

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                self.flush()?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let text = printable(&String::from_utf8_lossy(&self.line), &['\t', '\n']);
        self.line.clear();
        self.terminal.write_all(text.as_bytes())?;
        self.terminal.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_gets_no_escape_however_the_bytes_are_cut() {
        let text = "é\u{1b}[2J\t\u{9b}1m\r\nend\u{7}";
        for size in 1..text.len() {
            let mut screen = Escaping::new(Vec::new());
            for piece in text.as_bytes().chunks(size) {
                screen.write_all(piece).unwrap();
            }
            screen.flush().unwrap();
            assert_eq!(screen.terminal, "é�[2J\t�1m�\nend�".as_bytes());
        }
    }
}
