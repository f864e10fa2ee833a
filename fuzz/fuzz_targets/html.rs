#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| pdc_gateway::fuzzing::html(bytes));
