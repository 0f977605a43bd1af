fn main() -> std::process::ExitCode {
    asterix::cc_main()
}
