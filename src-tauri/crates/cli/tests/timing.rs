//! The real engine gives up the timing of a kernel when that is cancelled, since a model then needs the cores.

use std::io::BufReader;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use plimsoll_core::Settings;
use plimsoll_core::memory::CPU;
use plimsoll_core::speed::{Kernel, Run};
use plimsoll_protocol::{Answer, Event, Greeting, Message, Query, Request, read, write};

fn timing(side: u32, tokens: u32) -> Request {
    let kernel = Kernel::Matmul { kind: 0, side, tokens, is_routed: false, may_repack: false };
    let run = Run { device: CPU.into(), threads: 1, kernel };
    Request::Query(Query::Time { settings: Settings::default(), run })
}

#[test]
fn a_cancelled_timing_is_given_up_and_the_next_one_is_taken() {
    let name = format!("plimsoll-engine{}", std::env::consts::EXE_SUFFIX);
    let mut command = Command::new(Path::new(env!("CARGO_BIN_EXE_plimsoll")).with_file_name(name));
    let mut engine =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut input, mut output) =
        (engine.stdin.take().unwrap(), BufReader::new(engine.stdout.take().unwrap()));
    let _: Greeting = read(&mut output).unwrap().unwrap();
    let mut send = |id, body: Request| write(&mut input, &Message { id, body }).unwrap();
    let mut gives_a_time = || loop {
        let Message::<Event> { body, .. } = read(&mut output).unwrap().unwrap();
        if body.is_final() {
            return matches!(body, Event::Answer(Ok(Answer::Timed(Some(_)))));
        }
    };

    send(1, timing(1024, 64));
    assert!(gives_a_time());
    // This takes seconds on any core. The pause lets it begin.
    send(2, timing(4096, 2048));
    std::thread::sleep(Duration::from_millis(200));
    send(2, Request::Cancel);
    assert!(!gives_a_time());
    send(3, timing(1024, 64));
    assert!(gives_a_time());
    drop(input);
    assert!(engine.wait().unwrap().success());
}
