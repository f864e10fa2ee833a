use std::process::ExitCode;
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // The allocator gives memory back only while it is in use, so an idle gateway would stay at its peak.
    let _ = std::thread::Builder::new().name("trim".into()).spawn(|| {
        loop {
            std::thread::sleep(Duration::from_secs(1));
            mimalloc::collect(true);
        }
    });
    pdc_gateway::run_command_line()
}
