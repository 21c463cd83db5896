//! The `cedarchest` command.

fn main() -> std::process::ExitCode {
    cedarchest::main()
}
