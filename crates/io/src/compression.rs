//! Files that are compressed whole: gzip, bzip2, xz and Zstandard.

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;

use crate::Result;
use crate::limits::FREE_INFLATION;
use crate::source::{Inflating, MAX_INFLATION, Source};

#[derive(Clone, Copy)]
enum Codec {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

impl Codec {
    fn detect(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', b'1'..=b'9', block @ ..] if block.starts_with(b"1AY&SY") => {
                Some(Self::Bzip2)
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // `pzstd` begins with a frame to be skipped.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
            Self::Zstd => "Zstandard",
        }
    }

    fn decoder(self, packed: Source) -> Result<Box<dyn Read + Send>> {
        match self {
            Self::Gzip => Ok(Box::new(MultiGzDecoder::new(packed))),
            #[cfg(feature = "compression")]
            Self::Bzip2 => Ok(Box::new(bzip2::read::MultiBzDecoder::new(packed))),
            #[cfg(feature = "compression")]
            Self::Xz => {
                // The largest preset needs 65 MiB, and a header may ask for 4 GiB.
                let kibibytes = 1 << 20;
                let decoder = lzma_rust2::XzReader::new_mem_limit(packed, true, kibibytes);
                Ok(Box::new(decoder))
            }
            #[cfg(feature = "compression")]
            Self::Zstd => Ok(Box::new(zstd::Frames::new(packed))),
            #[cfg(not(feature = "compression"))]
            _ => Err(crate::ErrorKind::Unsupported {
                found: format!("a {} file", self.name()),
                remedy: "unpack it, or turn on the feature `compression` of polyad-io",
            }
            .into()),
        }
    }
}

impl Source {
    /// The content if this is a compressed file, and the same bytes if not.
    pub(crate) fn decompress(mut self) -> Result<Self> {
        let Some(codec) = Codec::detect(&self.peek(10)?) else {
            return Ok(self);
        };
        let len = self.limit();
        // The others could make terabytes of a kilobyte, so they are held to what gzip can do.
        let limit = match codec {
            Codec::Gzip => len.saturating_mul(MAX_INFLATION),
            _ => len.saturating_mul(MAX_INFLATION).max(FREE_INFLATION as u64),
        };
        let reader = Bounded {
            reader: Inflating(codec.decoder(self)?),
            codec,
            room: limit,
        };
        Ok(Self::Stream {
            reader: Box::new(reader),
            limit,
            packed_len: Some(len),
        })
    }
}

/// A decompressor that names its format in errors, and fails where it would pass its limit.
struct Bounded<R> {
    reader: R,
    codec: Codec,
    room: u64,
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let name = self.codec.name();
        let named = |error: io::Error| io::Error::new(error.kind(), format!("{name}: {error}"));
        let count = self.reader.read(buffer).map_err(named)?;
        self.room = self.room.checked_sub(count as u64).ok_or_else(|| {
            named(io::Error::other(format!(
                "the file unpacks to over {MAX_INFLATION} times its size; if it is meant to, unpack \
                 it first"
            )))
        })?;
        Ok(count)
    }
}

#[cfg(feature = "compression")]
mod zstd {
    use std::io::{self, BufRead, BufReader, Read};

    use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
    use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

    /// All the frames of a file, each held against its checksum. `ruzstd`'s own reader would stop
    /// after the first, and compares none.
    pub(super) struct Frames<R> {
        packed: BufReader<R>,
        frame: FrameDecoder,
    }

    impl<R: Read> Frames<R> {
        pub(super) fn new(packed: R) -> Self {
            Self {
                packed: BufReader::new(packed),
                frame: FrameDecoder::new(),
            }
        }

        /// Ends a frame, and tells whether more bytes follow.
        fn next_frame(&mut self) -> io::Result<bool> {
            let stored = self.frame.get_checksum_from_data();
            if stored.is_some() && stored != self.frame.get_calculated_checksum() {
                return Err(io::Error::other("a frame does not match its checksum"));
            }
            if self.packed.fill_buf()?.is_empty() {
                return Ok(false);
            }
            match self.frame.reset(&mut self.packed) {
                Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                    length,
                    ..
                })) => {
                    io::copy(&mut (&mut self.packed).take(length.into()), &mut io::sink())?;
                }
                started => started.map_err(io::Error::other)?,
            }
            Ok(true)
        }
    }

    impl<R: Read> Read for Frames<R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            while self.frame.can_collect() == 0 {
                if !self.frame.is_finished() {
                    let step = BlockDecodingStrategy::UptoBlocks(1);
                    let decoded = self.frame.decode_blocks(&mut self.packed, step);
                    decoded.map_err(io::Error::other)?;
                } else if !self.next_frame()? {
                    return Ok(0);
                }
            }
            self.frame.read(buffer)
        }
    }
}
