//! A scripted model hub on the loopback interface.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use plimsoll_library::Hub;

pub enum Reply {
    Status(u16),
    /// Honours `Range`.
    File(Vec<u8>),
    /// Ignores `Range`.
    Whole(Vec<u8>),
    /// Promises the file, sends this much of it, and hangs up.
    Cut(Vec<u8>, usize),
    /// The same, but stays on the line.
    Stall(Vec<u8>, usize),
}

pub struct Server {
    pub hub: Hub,
    requests: Receiver<(String, usize)>,
}

impl Server {
    /// Gives each reply to one request, in order, and then 404.
    pub fn start(replies: impl IntoIterator<Item = Reply>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let hub = Hub::new(&format!("http://{}/", listener.local_addr().unwrap()));
        let (mut replies, (log, requests)) = (Vec::from_iter(replies).into_iter(), channel());
        std::thread::spawn(move || {
            let mut stalled = Vec::new();
            for mut stream in listener.incoming().map(Result::unwrap) {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let Some(route) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
                let from = head.iter().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-'));
                let from = from.map_or(0, |number| number.parse().unwrap());
                let _ = log.send((route.to_owned(), from));
                let reply = replies.next().unwrap_or(Reply::Status(404));
                let _ = stream.write_all(&response(&reply, from));
                if matches!(reply, Reply::Stall(..)) {
                    stalled.push(stream);
                }
            }
        });
        Self { hub, requests }
    }

    /// The route and first byte of each request since the last call.
    pub fn requests(&self) -> Vec<(String, usize)> {
        self.requests.try_iter().collect()
    }
}

fn response(reply: &Reply, from: usize) -> Vec<u8> {
    let (status, range, promised, body) = match reply {
        Reply::Status(status) => (*status, String::new(), 0, &[][..]),
        Reply::File(file) if from > 0 => {
            let range = format!("Content-Range: bytes {from}-{}/{}\r\n", file.len() - 1, file.len());
            (206, range, file.len() - from, &file[from..])
        }
        Reply::File(file) | Reply::Whole(file) => (200, String::new(), file.len(), &file[..]),
        Reply::Cut(file, sent) | Reply::Stall(file, sent) => (200, String::new(), file.len(), &file[..*sent]),
    };
    let head = format!(
        "HTTP/1.1 {status} Scripted\r\nConnection: close\r\n{range}Content-Length: {promised}\r\n\r\n"
    );
    [head.as_bytes(), body].concat()
}
