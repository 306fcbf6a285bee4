#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    polyad_tests::parsers::run("listing", bytes);
});
