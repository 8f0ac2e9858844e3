//! A scripted model hub on the loopback interface.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use plimsoll_library::Hub;

#[derive(Clone)]
pub enum Reply {
    Status(u16),
    /// A status, header lines that each end in CRLF, and a body.
    Text(u16, String, String),
    /// Honours `Range`.
    File(Vec<u8>),
    /// The same, but refuses to send more than this at once.
    Limited(Vec<u8>, usize),
    /// Sends no more than this of a range, and says so.
    Short(Vec<u8>, usize),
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
    tokens: Receiver<Option<String>>,
}

impl Server {
    /// Gives each reply to one request, in order, and then 404.
    pub fn start(replies: impl IntoIterator<Item = Reply>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let hub = Hub::new(&format!("http://{}/", listener.local_addr().unwrap()));
        let hub = Hub { first_pause: Duration::from_millis(1), ..hub };
        let (mut replies, (log, requests)) = (Vec::from_iter(replies).into_iter(), channel());
        let (log_token, tokens) = channel();
        std::thread::spawn(move || {
            let mut stalled = Vec::new();
            for mut stream in listener.incoming().map(Result::unwrap) {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let Some(route) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
                let header = |start: &str| head.iter().find_map(|line| line.strip_prefix(start));
                let range = header("range: bytes=").and_then(|range| range.split_once('-'));
                let range = range.map(|(from, to)| (from.parse().unwrap(), to.parse().ok()));
                let _ = log.send((route.to_owned(), range.map_or(0, |(from, _)| from)));
                let _ = log_token.send(header("authorization: Bearer ").map(str::to_owned));
                let reply = replies.next().unwrap_or(Reply::Status(404));
                let _ = stream.write_all(&response(&reply, range));
                if matches!(reply, Reply::Stall(..)) {
                    stalled.push(stream);
                }
            }
        });
        Self { hub, requests, tokens }
    }

    pub fn tokens(&self) -> Vec<Option<String>> {
        self.tokens.try_iter().collect()
    }

    /// The first byte of each request since the last call.
    pub fn starts(&self) -> Vec<usize> {
        self.requests.try_iter().map(|(_, from)| from).collect()
    }

    /// The route and first byte of each request since the last call.
    pub fn requests(&self) -> Vec<(String, usize)> {
        self.requests.try_iter().collect()
    }
}

fn response(reply: &Reply, asked: Option<(usize, Option<usize>)>) -> Vec<u8> {
    let (status, range, promised, body) = match reply {
        Reply::Status(status) => (*status, String::new(), 0, &[][..]),
        Reply::Text(status, headers, body) => (*status, headers.clone(), body.len(), body.as_bytes()),
        Reply::Limited(file, most) => {
            let is_small = asked.is_some_and(|(from, to)| to.is_some_and(|to| to - from < *most));
            return response(&if is_small { Reply::File(file.clone()) } else { Reply::Status(400) }, asked);
        }
        Reply::Short(file, most) => {
            let from = asked.map_or(0, |(from, _)| from);
            return response(&Reply::File(file.clone()), Some((from, Some(file.len().min(from + most) - 1))));
        }
        Reply::File(file) if asked.is_some() => {
            let (from, to) = asked.map(|(from, to)| (from, to.unwrap_or(file.len() - 1))).unwrap();
            let range = format!("Content-Range: bytes {from}-{to}/{}\r\n", file.len());
            (206, range, to + 1 - from, &file[from..=to])
        }
        Reply::File(file) | Reply::Whole(file) => (200, String::new(), file.len(), &file[..]),
        Reply::Cut(file, sent) | Reply::Stall(file, sent) => (200, String::new(), file.len(), &file[..*sent]),
    };
    let head = format!(
        "HTTP/1.1 {status} Scripted\r\nConnection: close\r\n{range}Content-Length: {promised}\r\n\r\n"
    );
    [head.as_bytes(), body].concat()
}
