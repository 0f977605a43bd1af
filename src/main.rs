fn main() -> std::process::ExitCode {
    asterix::main()
}
