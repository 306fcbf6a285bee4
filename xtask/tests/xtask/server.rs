//! Just enough of an HTTP server, on the loopback interface.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;

pub(crate) enum Reply {
    Whole(Vec<u8>),
    /// Promises all of the content, and hangs up halfway.
    CutShort(Vec<u8>),
    NotFound,
}

pub(crate) struct Server {
    address: SocketAddr,
    paths: Receiver<String>,
}

impl Server {
    /// Answers each request with `reply(path)`, until the tests end.
    pub(crate) fn start(reply: impl Fn(&str) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let (log, paths) = mpsc::channel();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let path = requested_path(&stream);
                log.send(path.clone()).ok();
                // A client may hang up once it has seen the status.
                send(&stream, &reply(&path)).ok();
            }
        });
        Self { address, paths }
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// The paths asked for since the last call.
    pub(crate) fn requests(&self) -> Vec<String> {
        self.paths.try_iter().collect()
    }
}

fn requested_path(stream: &TcpStream) -> String {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head = String::from_iter(lines.take_while(|line| !line.is_empty()));
    head.split(' ').nth(1).unwrap_or_default().to_owned()
}

fn send(mut stream: &TcpStream, reply: &Reply) -> io::Result<()> {
    let (status, length, body) = match reply {
        Reply::Whole(body) => ("200 OK", body.len(), &body[..]),
        Reply::CutShort(body) => ("200 OK", body.len(), &body[..body.len() / 2]),
        Reply::NotFound => ("404 Not Found", 0, &[][..]),
    };
    write!(
        stream,
        "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
    )?;
    stream.write_all(body)
}
