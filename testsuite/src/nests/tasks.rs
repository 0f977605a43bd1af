pub fn generate(seed: u64) -> super::Nest {
    super::generator::generate(seed)
}
