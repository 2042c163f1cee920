#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // By default freed memory is kept for seconds, which under load is a quarter of the peak.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 20);
    maitred::main()
}
