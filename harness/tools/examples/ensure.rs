//! Fills the cache ahead of a run: `cargo run -p upgauge-tools --example ensure -- etcd flux`.

use std::process::ExitCode;

use upgauge_tools::{Error, Options, Toolbox};

#[tokio::main]
async fn main() -> ExitCode {
    match ensure_all().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

async fn ensure_all() -> Result<(), Error> {
    let toolbox = Toolbox::new(Options::default())?;
    for name in std::env::args().skip(1) {
        let tool = toolbox.ensure(name.parse()?, &|line| eprintln!("{line}")).await?;
        println!("{}", tool.path.display());
    }
    Ok(())
}
